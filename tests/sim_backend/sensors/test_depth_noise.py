"""The artefacts, held against figures measured on real D435 frames at 640 × 480."""

import cv2
import numpy as np
import pytest

from visloco.runtime.config.d435 import DEFAULT_MODE, MODES
from visloco.sim_backend.sensors.depth_noise import DepthNoise

MODE = MODES[640, 480]
FOCAL_BASELINE = 381 * 0.05


def frames_m(depth_m, seed=0, count=1, mode=MODE):
    noise = DepthNoise(mode, mode.intrinsics(), mode.intrinsics(), np.random.default_rng(seed))
    inverse_depth = np.full((mode.height, mode.width), 1 / np.asarray(depth_m), np.float32)
    return np.array([noise.measure(inverse_depth) for _ in range(count)]) / 1000


def test_the_band_is_on_the_left_wider_than_geometry_and_ragged():
    widths_px = (frames_m(1.7)[0] > 0).argmax(axis=1)
    assert 18 <= np.median(widths_px) <= 26
    assert 1 < np.subtract(*np.percentile(widths_px, [84, 16])) / 2 < 3
    near_px = np.median((frames_m(0.3)[0] > 0).argmax(axis=1))
    assert near_px - np.median(widths_px) == pytest.approx(FOCAL_BASELINE * (1 / 0.3 - 1 / 1.7), abs=1)


@pytest.mark.parametrize("seed", range(3))
def test_shadows_fall_to_the_left_of_the_nearer_object(seed):
    depth_m = np.full(640, 1.0)
    depth_m[300:400] = 0.4
    lost = np.flatnonzero((frames_m(depth_m, seed)[0] == 0).mean(axis=0)[100:] > 0.9) + 100
    assert lost[-1] == 299
    assert 1.15 < len(lost) / (FOCAL_BASELINE * (1 / 0.4 - 1 / 1.0)) < 1.5


def test_nothing_is_seen_inside_the_minimum_range_or_in_the_sky():
    assert not frames_m(0.118, mode=DEFAULT_MODE).any()
    assert np.mean(frames_m(0.122, mode=DEFAULT_MODE) > 0) > 0.6
    assert not frames_m(np.inf).any()


@pytest.mark.parametrize(("depth_m", "low_mm", "high_mm"), [(0.5, 1.0, 2.6), (1.0, 4.5, 10), (1.8, 15, 33)])
def test_noise_grows_with_the_square_of_depth(depth_m, low_mm, high_mm):
    frame = frames_m(depth_m)[0]
    assert low_mm < 1000 * frame[frame > 0].std() < high_mm
    assert frame[frame > 0].mean() == pytest.approx(depth_m, rel=0.005)


def test_noise_is_correlated_and_survives_downsampling():
    first, second = (np.ma.masked_equal(frame[:, 64:], 0) for frame in frames_m(1.5, count=2))
    change = first - second
    for lag_px, low, high in (1, 0.93, 0.97), (4, 0.7, 0.8), (8, 0.2, 0.6):
        assert low < (change[:, lag_px:] * change[:, :-lag_px]).mean() / change.var() < high
    assert 0.5 < change.reshape(24, 20, 32, 18).mean(axis=(1, 3)).std() / change.std() < 0.8


def test_disparity_comes_in_steps_of_a_thirty_second():
    steps = 32 * FOCAL_BASELINE / np.unique(frames_m(2.5))[1:]
    assert np.abs(steps - np.rint(steps)).max() < 0.06


def test_holes_are_mostly_specks_and_mostly_persist():
    holes = np.array([frames_m(1.0, seed, count=2)[..., 64:] == 0 for seed in range(20)])
    first, second = holes[:, 0], holes[:, 1]
    areas_px = [cv2.connectedComponentsWithStats(hole.astype(np.uint8))[2][1:, 4] for hole in first]
    assert 0.003 < np.median(first.mean(axis=(1, 2))) < 0.02
    assert 0.53 < (first & second).sum() / first.sum() < 0.85
    assert 50 < np.median([len(areas) for areas in areas_px]) < 600
    assert 2 <= np.median(np.concatenate(areas_px)) <= 6


def test_a_floor_at_a_grazing_angle_loses_more():
    grazing_m = 0.1 / np.maximum((np.arange(480)[:, None] - 239.5) / 381, 1e-9)
    assert np.mean(frames_m(grazing_m)[0, 255:280, 100:] == 0) > 5 * np.mean(frames_m(1.0)[0, :, 100:] == 0)
