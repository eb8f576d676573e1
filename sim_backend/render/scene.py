"""Paints one instant of an episode: the ground, the robot, and what the robot knows."""

import math
from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from visloco.runtime.perception.elevation_map import remembered_points
from visloco.runtime.policy.stage import PolicyStage
from visloco.runtime.record_types import Floats, Records
from visloco.runtime.records import Image, State
from visloco.runtime.robot.model import Robot
from visloco.sim_backend.evaluation.episode import Episode
from visloco.sim_backend.render.canvas import Canvas, Picture
from visloco.sim_backend.render.captions import describe_command, describe_setback
from visloco.sim_backend.render.overhead import hangs_overhead
from visloco.sim_backend.terrain.boxes import FLOOR, corners_m, tops_m
from visloco.sim_backend.terrain.height_field import HeightField
from visloco.sim_backend.truth import Truth
from visloco.sim_backend.world import World

SKY, STONE, GLASS = (246, 247, 249), (232, 224, 208), (140, 110, 190)
SEEN, CHOICE, INK = (20, 130, 175), (235, 90, 30), (40, 44, 54)
TRUNK, THIGH, CALF = (84, 96, 120), (120, 134, 160), (60, 66, 80)
CLEAR_GLASS = (255, 255, 255)
GLASS_OPACITY, HIDDEN_ROBOT_OPACITY = 0.3, 0.55

# These lengths are for a Laikago, and scale with the robot's legs.
WIDTH_M, HIP_SIZE_M = 3.2, np.array([0.1, 0.06, 0.1])
THICKEST_M = 0.5  # The ground is drawn no thicker than this.
BESIDE_M = 0.3  # A wall that stands this far to the viewer's side of the robot is drawn as glass.
WALL_M = 1.0  # A box that is taller than this is a wall, even if it hangs.
FIELD_REACH = 0.8  # A height field is drawn this many picture widths around the robot.
DOT_GRID_M, DOT_EVERY, DOTS_BELOW_M = 0.02, 3, 0.8
DEPTH_RANGE_M = (0.15, 1.3)


def paint_scene(episode: Episode, size: tuple[int, int], centre_m: Floats) -> Picture:
    world = episode.world
    width_m = WIDTH_M * world.robot.length_scale
    canvas = Canvas(size, width_m, centre_m, SKY)
    robot, glass = canvas.layer(), canvas.layer()
    _paint_boxes(canvas, glass, world)
    for field in world.course.height_fields:
        if part := field.window(centre_m, FIELD_REACH * width_m):
            _paint_field(canvas, glass, part, world)
    _paint_robot(robot, world.robot, world.truth)
    canvas.overlay(robot, 1.0, HIDDEN_ROBOT_OPACITY)
    canvas.dots(world.truth.leg_points_m[:, -1], world.robot.foot_radius_m, INK)
    if isinstance(episode.pilot, PolicyStage):
        _paint_beliefs(canvas, episode.pilot, episode.state, world.truth)
    canvas.overlay(glass, GLASS_OPACITY, 0.0)
    return canvas.picture()


def _paint_boxes(canvas: Canvas, glass: Canvas, world: World) -> None:
    """What hangs overhead is tinted glass. A wall between the viewer and the robot is clear glass."""
    boxes = world.terrain.boxes[FLOOR + 1 :]
    corners, tops = corners_m(boxes), tops_m(boxes)
    in_the_way = _is_in_the_way(boxes["centre_m"][:, 1], tops, world)
    overhead = hangs_overhead(boxes, world.terrain) & ~(in_the_way & (boxes["size_m"][:, 2] > WALL_M))
    is_level = (boxes["pitch_rad"] == 0) & (boxes["roll_rad"] == 0)
    feet_m = world.truth.leg_points_m[:, -1, 2].mean()
    cuts_m = np.where(is_level, np.minimum(tops, feet_m - world.robot.foot_radius_m) - THICKEST_M, -np.inf)
    corners[..., 2] = np.maximum(corners[..., 2], cuts_m[:, None])
    canvas.boxes(corners[~in_the_way & ~overhead], STONE)
    glass.boxes(corners[in_the_way & ~overhead], CLEAR_GLASS)
    glass.boxes(corners[overhead], GLASS)


def _paint_field(canvas: Canvas, glass: Canvas, field: HeightField, world: World) -> None:
    vertices_m, triangles = field.mesh()
    in_the_way = _is_in_the_way(vertices_m[:, 1], vertices_m[:, 2], world)[triangles].any(axis=1)
    canvas.triangles(vertices_m, triangles[~in_the_way], STONE)
    glass.triangles(vertices_m, triangles[in_the_way], CLEAR_GLASS)


def _is_in_the_way(y_m: Floats, top_m: Floats, world: World) -> NDArray[np.bool_]:
    _, trunk_y_m, trunk_z_m = world.truth.position_m
    return np.asarray((top_m > trunk_z_m) & (y_m < trunk_y_m - BESIDE_M * world.robot.length_scale))


def _paint_robot(canvas: Canvas, robot: Robot, truth: Truth) -> None:
    rotation = truth.rotation
    canvas.box(truth.position_m + rotation @ robot.trunk_centre_body_m, rotation, robot.trunk_size_m, TRUNK)
    for hip_body_m, (thigh_m, knee_m, foot_m) in zip(robot.hip_body_m, truth.leg_points_m, strict=True):
        hip_m = truth.position_m + rotation @ hip_body_m
        hip_size_m = HIP_SIZE_M * robot.length_scale + (0, robot.thigh_offset_m, 0)
        canvas.box((hip_m + thigh_m) / 2, rotation, hip_size_m, THIGH)
        links = (thigh_m, knee_m, robot.thigh_radius_m, THIGH), (knee_m, foot_m, robot.calf_radius_m, CALF)
        for top_m, end_m, radius_m, colour in links:
            along = (end_m - top_m) / (length_m := np.linalg.norm(end_m - top_m))
            across = np.cross(rotation[:, 1], along)
            across /= np.linalg.norm(across)
            axes = np.column_stack([across, np.cross(along, across), along])
            canvas.box((top_m + end_m) / 2, axes, np.array([2 * radius_m, 2 * radius_m, length_m]), colour)


def _paint_beliefs(canvas: Canvas, stage: PolicyStage, state: State, truth: Truth) -> None:
    """Some of the remembered points, and the footholds."""
    points_m = remembered_points(stage.memory.elevation).astype(np.float64)
    sparse = (np.floor(points_m[:, :2] / DOT_GRID_M) % DOT_EVERY == 0).all(axis=1)
    near = points_m[:, 2] > state.position_odom_m[2] - DOTS_BELOW_M
    scale = stage.robot.length_scale
    canvas.dots(_in_course(points_m[sparse & near], state, truth), 0.006 * scale, SEEN)
    footholds_m = state.foothold_odom_m - (0, 0, stage.robot.foot_radius_m)
    canvas.dots(_in_course(footholds_m, state, truth), 0.018 * scale, CHOICE)


def _in_course(points_odom_m: Floats, state: State, truth: Truth) -> Floats:
    """Where the robot believes them to be, as seen from where it really is."""
    yaw_rad = math.atan2(truth.rotation[1, 0], truth.rotation[0, 0]) - state.rpy_rad[2]
    turn = Rotation.from_euler("z", yaw_rad).as_matrix()
    return np.asarray((points_odom_m - state.position_odom_m) @ turn.T + truth.position_m)


def paint_images(picture: Picture, names: Iterable[str], images: Records[Image]) -> None:
    """Each camera's depth image goes along the top. Near is light, and what was not measured is black."""
    zoom = _zoom(picture)
    left = margin = 4 * zoom
    for name, image in zip(names, images, strict=True):
        shades = np.rint(np.interp(image.depth_m, DEPTH_RANGE_M, (11, 2))) * 20 * image.valid
        inset = np.kron(shades, np.ones((zoom, zoom)))
        picture[margin : margin + len(inset), left : left + inset.shape[1]] = inset[..., None]
        _write(picture, name, left, margin + len(inset) + 6 * zoom)
        left += inset.shape[1] + margin


def paint_command(picture: Picture, episode: Episode) -> None:
    """The command that is being played goes at the bottom, on a course that has commands."""
    if episode.world.course.commands and (command := episode.player.current):
        text = f"{describe_command(command)}   {describe_setback(command)}"
        _write(picture, text, 4 * _zoom(picture), len(picture) - 4 * _zoom(picture))


def _zoom(picture: Picture) -> int:
    return max(int(picture.shape[1]) // 300, 1)


def _write(picture: Picture, text: str, left: int, baseline: int) -> None:
    size = 0.19 * _zoom(picture)
    cv2.putText(picture, text, (left, baseline), cv2.FONT_HERSHEY_SIMPLEX, size, INK, 1, cv2.LINE_AA)
