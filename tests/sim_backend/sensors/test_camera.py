import numpy as np
import pytest
from camera_scenes import FLOOR, ROBOT, piles, pose, random_pose

from visloco.runtime.camera.stage import CameraStage
from visloco.runtime.config import Settings
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.sensors.camera import SimCamera

FRONT, REAR = Settings().camera.mounted().values()
NATIVE = 480, 270


def images(mount, seed, native, truths, terrain):
    camera, stage = SimCamera(mount, 0, seed, ROBOT, native=native), CameraStage()
    return np.array([stage.step(camera.render(truth, terrain)).copy() for truth in truths])


def test_the_seed_and_the_index_decide_everything():
    def run(index, seed):
        camera = SimCamera(FRONT, index, seed, ROBOT)
        frame = camera.render(pose(), FLOOR)
        return frame.time_s, frame.depth.tobytes(), camera.latency_s(), camera.true_mount

    assert run(0, 7) == run(0, 7)
    for other in run(1, 7), run(0, 8):
        assert all(a != b for a, b in zip(run(0, 7), other, strict=True))


def test_errors_of_mount_and_time_fill_the_benchmarks_ranges():
    cameras = [SimCamera(FRONT, 0, seed, ROBOT) for seed in range(200)]
    for values, low, high in [
        ([camera.true_mount.pitch_deg for camera in cameras], 60.5, 61.5),
        ([camera.true_mount.roll_deg for camera in cameras], -0.5, 0.5),
        ([camera.true_mount.position_m[2] for camera in cameras], 0.017, 0.023),
        ([cameras[0].render(pose(), FLOOR).time_s for _ in cameras], -0.005, 0.005),
        ([cameras[0].latency_s() for _ in cameras], 0.030, 0.060),
    ]:
        assert low <= min(values) < low + 0.05 * (high - low)
        assert high >= max(values) > high - 0.05 * (high - low)


def test_the_conditions_bound_those_errors():
    conditions = Conditions(mount_error_deg=1.5, mount_error_m=0.005, stamp_error_s=0.015)
    cameras = [SimCamera(FRONT, 0, seed, ROBOT, conditions) for seed in range(60)]
    for errors, bound in [
        ([camera.true_mount.yaw_deg for camera in cameras], 1.5),
        ([camera.true_mount.position_m[2] - FRONT.position_m[2] for camera in cameras], 0.005),
        ([camera.render(pose(), FLOOR).time_s for camera in cameras], 0.015),
    ]:
        assert 0.85 * bound < np.abs(errors).max() <= bound


def test_a_frame_outlives_the_next():
    camera = SimCamera(FRONT, 0, 0, ROBOT)
    first = camera.render(pose(), FLOOR)
    kept = first.depth.copy()
    assert (camera.render(pose((0, 0, 0.6)), FLOOR).depth != kept).any()
    np.testing.assert_array_equal(first.depth, kept)


@pytest.mark.parametrize("mount", [FRONT, REAR])
def test_coarse_and_native_rays_see_the_same_piles(mount):
    rng = np.random.default_rng(0)
    terrain, truths = piles(rng), [[random_pose(rng) for _ in range(5)] for _ in range(20)]
    coarse, native = (
        np.concatenate([images(mount, seed, size, truths[seed], terrain) for seed in range(20)])
        for size in (None, NATIVE)
    )
    difference_m = (coarse["depth_m"] - native["depth_m"])[(coarse["valid"] & native["valid"]) == 1]
    assert abs(coarse["valid"].mean() - native["valid"].mean()) < 0.01
    assert np.mean(coarse["valid"] == native["valid"]) > 0.96
    assert abs(difference_m.mean()) < 0.003
    assert np.median(np.abs(coarse["depth_m"] / native["depth_m"] - 1)) < 0.01  # each has its own noise


def test_coarse_and_native_rays_are_equally_noisy():
    def flicker_m(native):
        stack = images(FRONT, 3, native, [pose((0, 0, 1.0))] * 60, FLOOR)["depth_m"]
        return np.median(stack.std(axis=0))

    assert flicker_m(None) == pytest.approx(flicker_m(NATIVE), rel=0.1)
