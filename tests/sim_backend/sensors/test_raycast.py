import numpy as np
import pybullet
import pytest
from camera_scenes import FLOOR, ROBOT, piles, pose, random_pose, terrain_of
from scipy.spatial.transform import Rotation

from visloco.runtime.config import Settings
from visloco.runtime.config.camera import Camera
from visloco.runtime.robot.description import load_robot
from visloco.sim_backend.sensors.camera import SimCamera
from visloco.sim_backend.terrain.boxes import join_boxes, make_boxes
from visloco.sim_backend.terrain.ground import make_terrain
from visloco.sim_backend.terrain.height_field import HeightField

NEAR_M, FAR_M = 0.01, 10.0
BACKWARD = Camera(position_m=(0.45, 0.05, -0.12), pitch_deg=10, yaw_deg=170, roll_deg=20)  # sees the trunk


def limbs(truth, robot=ROBOT):
    for hip, knee, foot in truth["leg_points_m"]:
        yield hip, knee, robot.thigh_radius_m
        yield knee, foot, robot.calf_radius_m
        yield foot, foot, robot.foot_radius_m


def camera_in_course(camera, truth):
    mount = camera.true_mount
    eye = truth["position_m"] + truth["rotation"] @ mount.position_m
    return eye, truth["rotation"] @ mount.rotation_body_from_optical()


def build_scene(client, truth, robot, boxes, fields):
    def add(position, turn, shape, **size):
        visual = pybullet.createVisualShape(shape, physicsClientId=client, **size)
        pybullet.createMultiBody(0, -1, visual, position, turn.as_quat(), physicsClientId=client)

    for box in boxes:
        turn = Rotation.from_euler("ZYX", [box.yaw_rad, box.pitch_rad, box.roll_rad])
        add(box.centre_m, turn, pybullet.GEOM_BOX, halfExtents=box.size_m / 2)
    for vertices, triangles in (field.mesh() for field in fields):
        mesh = {"vertices": vertices.tolist(), "indices": triangles.ravel().tolist()}
        add((0, 0, 0), Rotation.identity(), pybullet.GEOM_MESH, **mesh)
    body = Rotation.from_matrix(truth["rotation"])
    trunk = truth["position_m"] + body.apply(robot.trunk_centre_body_m)
    add(trunk, body, pybullet.GEOM_BOX, halfExtents=np.divide(robot.trunk_size_m, 2))
    for a, b, radius in limbs(truth, robot):
        add(b, body, pybullet.GEOM_SPHERE, radius=radius)
        if length := np.linalg.norm(b - a):
            turn = Rotation.align_vectors(b - a, (0, 0, 1))[0]
            add((a + b) / 2, turn, pybullet.GEOM_CYLINDER, radius=radius, length=length)


def pybullet_depth_m(camera, truth, *scene):
    width, height, fx, fy, cx, cy = camera.intrinsics
    eye, axes = camera_in_course(camera, truth)
    view = pybullet.computeViewMatrix(eye, eye + axes[:, 2], -axes[:, 1])
    # Its renderer samples each pixel at the lower left corner.
    window = np.array([-cx / fx, (width - cx) / fx, (cy + 1 - height) / fy, (cy + 1) / fy]) * NEAR_M
    projection = pybullet.computeProjectionMatrix(*window, NEAR_M, FAR_M)
    client = pybullet.connect(pybullet.DIRECT)
    try:
        build_scene(client, truth, *scene)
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
    robot = load_robot("go2").record() if seed in (2, 3) else ROBOT
    truth, (floor, *posts) = random_pose(rng, robot), piles(rng).boxes
    tilted = [(post.centre_m, post.size_m, rng.uniform(-3, 3), *rng.uniform(-0.1, 0.1, 2)) for post in posts]
    boxes = make_boxes([(floor.centre_m, (8, 8, 1)), *tilted])
    heights_m = rng.uniform(-0.15, 0.05, (50, 27)).astype(np.float32)
    heights_m[[0, -1]] = heights_m[:, [0, -1]] = -1  # A mesh has no sides, so these reach the floor.
    fields = [HeightField(heights_m, (-0.5, -0.2, 0.0), 0.06)]
    camera = SimCamera(mount, 0, seed, robot, native=native)
    ours_m = 1 / camera.inverse_depth(truth, make_terrain(boxes, fields)).clip(1 / FAR_M)
    error_m = np.abs(ours_m - pybullet_depth_m(camera, truth, robot, boxes, fields))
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
    camera = SimCamera(mount, 0, seed, ROBOT)
    lens, (eye, axes) = camera.intrinsics, camera_in_course(camera, truth)
    v, u = np.indices((lens.height, lens.width))
    rays = np.dstack([(u - lens.cx) / lens.fx, (v - lens.cy) / lens.fy, np.ones(u.shape)]) @ axes.T
    marched_m = np.zeros(u.shape)
    for _ in range(200):
        step_m = distance_to_legs_m(eye + marched_m[..., None] * rays, truth) / np.linalg.norm(rays, axis=-1)
        marched_m = np.minimum(marched_m + step_m, FAR_M)
    ours_m = 1 / camera.inverse_depth(truth, FLOOR._replace(boxes=FLOOR.boxes[:0])).clip(1 / FAR_M)
    assert np.sum(marched_m < 1) > 10
    assert np.sum(np.abs(ours_m - marched_m) > 0.001) <= 4


def test_a_camera_that_has_sunk_into_the_floor_does_not_see_the_pit_below():
    slab_and_pit = terrain_of(((0, 0, -0.05), (4, 4, 0.1), 0), ((0, 0, -1.1), (9, 9, 1), 0))
    camera = SimCamera(Settings().camera.rear, 1, 0, ROBOT)
    assert not camera.render(pose((0, 0, 0.08)), slab_and_pit).depth.any()
    assert camera.render(pose((0, 0, 0.4)), slab_and_pit).depth.any()


def test_boxes_out_of_view_change_nothing():
    rng = np.random.default_rng(0)
    truth, long_course = random_pose(rng), piles(rng, rows=1500).boxes
    camera = SimCamera(Settings().camera.front, 0, 0, ROBOT)
    expected = camera.inverse_depth(truth, make_terrain(long_course[:200])).copy()
    behind = make_boxes([((-2, 0, 0.5), (1, 9, 3), 0)])
    np.testing.assert_array_equal(
        camera.inverse_depth(truth, make_terrain(join_boxes(long_course, behind))), expected
    )
