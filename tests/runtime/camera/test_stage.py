from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from visloco.runtime.camera.stage import CameraStage
from visloco.runtime.config.d435 import DEFAULT_MODE, MODES
from visloco.runtime.pinhole import MAX_DEPTH_M, MODEL, DepthFrame, Intrinsics

REAL_FRAMES = sorted((Path(__file__).parents[4] / "shared/data/d435").glob("*.png"))


def tangents(lens):
    v, u = np.indices((lens.height, lens.width))
    return (u - lens.cx) / lens.fx, (v - lens.cy) / lens.fy


def slope_m(lens):
    x, y = tangents(lens)
    return 0.4 / (1 + 0.2 * x + 0.4 * y)


def slope_frame(lens, scale_m=0.001):
    return DepthFrame(1.5, np.rint(slope_m(lens) / scale_m).astype(np.uint16), scale_m, lens)


def mean_by_binning(frame):
    """Each pixel's ray is projected into the model, and the valid ones of a cell are averaged."""
    x, y = tangents(frame.intrinsics)
    column, row = np.floor(x * MODEL.fx + MODEL.cx + 0.5), np.floor(y * MODEL.fy + MODEL.cy + 0.5)
    used = (column >= 0) & (column < 32) & (row >= 0) & (row < 24) & (frame.depth > 0)
    cell = (row * 32 + column)[used].astype(int)
    count = np.bincount(cell, minlength=768)
    total = np.bincount(cell, np.minimum(frame.depth[used] * frame.scale_m, MAX_DEPTH_M), 768)
    return (total / count.clip(1)).reshape(24, 32), count.reshape(24, 32)


def assert_is_mean_of_valid_pixels(frame):
    image = CameraStage().step(frame)
    mean_m, count = mean_by_binning(frame)
    valid, depth_m = image["valid"] == 1, image["depth_m"]
    side_px = frame.intrinsics.fx / MODEL.fx, frame.intrinsics.fy / MODEL.fy
    assert valid[count > 0.1 * np.prod(np.ceil(side_px))].all()
    assert not valid[count <= 0.1 * np.prod(np.floor(side_px))].any()
    np.testing.assert_allclose(depth_m[valid], mean_m[valid], atol=2e-4)
    if valid.any():
        assert depth_m[valid].min() - 1e-5 <= depth_m.min() <= depth_m.max() <= depth_m[valid].max() + 1e-5


@pytest.mark.parametrize("scale_m", [0.001, 0.0001])
@pytest.mark.parametrize("mode", MODES.values(), ids=lambda mode: mode.name)
def test_every_mode_gives_the_same_image(mode, scale_m):
    lens = mode.intrinsics()
    image = CameraStage().step(slope_frame(lens._replace(cx=lens.cx + 5.2, cy=lens.cy - 3.1), scale_m))
    assert image["valid"].all()
    np.testing.assert_allclose(image["depth_m"], slope_m(MODEL), atol=0.001)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 300), st.integers(1, 200), st.floats(0, 1))
def test_any_frame_gives_the_mean_of_valid_pixels_and_fills_holes_from_them(seed, width, height, lost):
    rng = np.random.default_rng(seed)
    lens = Intrinsics(width, height, *rng.uniform(30, 200, 2), *rng.uniform(-0.5, 1.5, 2) * (width, height))
    depth = rng.choice(np.array([300, 800, 2500, 65535], np.uint16), (height, width))
    depth[cv2.resize(rng.random((9, 9)), (width, height)) < lost] = 0
    assert_is_mean_of_valid_pixels(DepthFrame(0.0, depth, rng.choice([0.001, 0.00025]), lens))


@pytest.mark.parametrize("path", REAL_FRAMES, ids=lambda path: path.stem)
def test_real_frames_give_the_mean_of_valid_pixels(path):
    depth = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    height, width = depth.shape
    lens = Intrinsics(width, height, 400.3, 400.3, width / 2 + 0.2, height / 2 - 0.3)
    assert_is_mean_of_valid_pixels(DepthFrame(0.0, depth, 0.001, lens))


def test_whatever_lies_in_the_band_is_dropped():
    frame = slope_frame(DEFAULT_MODE.intrinsics())
    clean = CameraStage().step(frame)
    frame.depth[:, :48] = 7
    assert CameraStage().step(frame).tobytes() == clean.tobytes()


def test_a_hole_is_filled_from_its_rim_and_stays_marked():
    frame = slope_frame(DEFAULT_MODE.intrinsics())
    frame.depth[110:160, 210:270] = 0
    image = CameraStage().step(frame)
    assert not image["valid"][10:14, 14:18].any()
    np.testing.assert_allclose(image["depth_m"], slope_m(MODEL), atol=0.02)


def test_a_blank_frame_keeps_nothing_of_the_frame_before():
    stage, frame = CameraStage(), slope_frame(DEFAULT_MODE.intrinsics())
    stage.step(slope_frame(MODES[848, 480].intrinsics()))
    image = stage.step(frame._replace(depth=np.zeros_like(frame.depth)))
    assert (image["time_s"], image["number"]) == (1.5, 2)
    assert not image["valid"].any()
    assert (image["depth_m"] == MAX_DEPTH_M).all()
