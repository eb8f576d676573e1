import numpy as np
import pybullet
import pytest
from camera_scenes import FLOOR, boxes_of, piles, pose, random_pose
from scipy.spatial.transform import Rotation

from visloco.runtime.config import Settings
from visloco.runtime.config.camera import Camera
from visloco.runtime.robot import laikago
from visloco.sim_backend.sensors.camera import SimCamera

NEAR_M, FAR_M = 0.01, 10.0
BACKWARD = Camera(position_m=(0.45, 0.05, -0.12), pitch_deg=10, yaw_deg=170, roll_deg=20)  # sees the trunk


def limbs(truth):
    for hip, knee, foot in truth["leg_points_m"]:
        yield hip, knee, laikago.THIGH_RADIUS_M
        yield knee, foot, laikago.CALF_RADIUS_M
        yield foot, foot, laikago.FOOT_RADIUS_M


def camera_in_course(camera, truth):
    mount = camera.true_mount
    eye = truth["position_m"] + truth["rotation"] @ mount.position_m
    return eye, truth["rotation"] @ mount.rotation_body_from_optical()


def build_scene(client, truth, boxes):
    def add(position, turn, shape, **size):
        visual = pybullet.createVisualShape(shape, physicsClientId=client, **size)
        pybullet.createMultiBody(0, -1, visual, position, turn.as_quat(), physicsClientId=client)

    for centre, size, yaw in boxes:
        add(centre, Rotation.from_euler("z", yaw), pybullet.GEOM_BOX, halfExtents=size / 2)
    body = Rotation.from_matrix(truth["rotation"])
    trunk = truth["position_m"] + body.apply(laikago.TRUNK_CENTRE_BODY_M)
    add(trunk, body, pybullet.GEOM_BOX, halfExtents=np.divide(laikago.TRUNK_SIZE_M, 2))
    for a, b, radius in limbs(truth):
        add(b, body, pybullet.GEOM_SPHERE, radius=radius)
        if length := np.linalg.norm(b - a):
            turn = Rotation.align_vectors(b - a, (0, 0, 1))[0]
            add((a + b) / 2, turn, pybullet.GEOM_CYLINDER, radius=radius, length=length)


def pybullet_depth_m(camera, truth, boxes):
    width, height, fx, fy, cx, cy = camera.intrinsics
    eye, axes = camera_in_course(camera, truth)
    view = pybullet.computeViewMatrix(eye, eye + axes[:, 2], -axes[:, 1])
    # Its renderer samples each pixel at the lower left corner.
    window = np.array([-cx / fx, (width - cx) / fx, (cy + 1 - height) / fy, (cy + 1) / fy]) * NEAR_M
    projection = pybullet.computeProjectionMatrix(*window, NEAR_M, FAR_M)
    client = pybullet.connect(pybullet.DIRECT)
    try:
        build_scene(client, truth, boxes)
        buffer = pybullet.getCameraImage(width, height, view, projection, physicsClientId=client)[3]
    finally:
        pybullet.disconnect(client)
    return FAR_M * NEAR_M / (FAR_M - (FAR_M - NEAR_M) * np.reshape(buffer, (height, width)).astype(float))


@pytest.mark.parametrize("native", [None, (424, 240)])
@pytest.mark.parametrize(
    ("seed", "mount"),
    list(enumerate([*Settings().camera.mounted().values(), *Settings().camera.mounted().values(), BACKWARD])),
)
def test_it_agrees_with_pybullets_renderer(seed, mount, native):
    rng = np.random.default_rng(seed)
    truth, boxes = random_pose(rng), piles(rng)
    boxes["size_m"][0], boxes["yaw_rad"][1:] = (8, 8, 1), rng.uniform(-3, 3, len(boxes) - 1)
    camera = SimCamera(mount, 0, seed, native)
    ours_m = 1 / camera.inverse_depth(truth, boxes).clip(1 / FAR_M)
    error_m = np.abs(ours_m - pybullet_depth_m(camera, truth, boxes))
    assert np.median(error_m) < 1e-4
    assert np.mean(error_m < 0.002) > 0.98  # its spheres and cylinders are faceted


def distance_to_legs_m(points, truth):
    distances = []
    for a, b, radius in limbs(truth):
        share = ((points - a) @ (b - a) / (np.sum((b - a) ** 2) + 1e-30)).clip(0, 1)
        distances.append(np.linalg.norm(points - a - share[..., None] * (b - a), axis=-1) - radius)
    return np.min(distances, axis=0)


@pytest.mark.parametrize("seed", range(8))
def test_legs_agree_with_marching_along_each_ray(seed):
    rng = np.random.default_rng(seed)
    truth = pose(thigh_rad=rng.uniform(-0.3, 1.5, 4))
    mount = Camera(position_m=(-0.22, rng.uniform(-0.07, 0.07), -0.09), pitch_deg=75, yaw_deg=35 * seed - 105)
    camera = SimCamera(mount, 0, seed)
    lens, (eye, axes) = camera.intrinsics, camera_in_course(camera, truth)
    v, u = np.indices((lens.height, lens.width))
    rays = np.dstack([(u - lens.cx) / lens.fx, (v - lens.cy) / lens.fy, np.ones(u.shape)]) @ axes.T
    marched_m = np.zeros(u.shape)
    for _ in range(200):
        step_m = distance_to_legs_m(eye + marched_m[..., None] * rays, truth) / np.linalg.norm(rays, axis=-1)
        marched_m = np.minimum(marched_m + step_m, FAR_M)
    ours_m = 1 / camera.inverse_depth(truth, FLOOR[:0]).clip(1 / FAR_M)
    assert np.sum(marched_m < 1) > 10
    assert np.sum(np.abs(ours_m - marched_m) > 0.001) <= 4


def test_boxes_out_of_view_change_nothing():
    rng = np.random.default_rng(0)
    truth, long_course = random_pose(rng), piles(rng, rows=1500)
    camera = SimCamera(Settings().camera.front, 0, 0)
    expected = camera.inverse_depth(truth, long_course[:200]).copy()
    behind = boxes_of(((-2, 0, 0.5), (1, 9, 3), 0))
    np.testing.assert_array_equal(camera.inverse_depth(truth, np.append(long_course, behind)), expected)
