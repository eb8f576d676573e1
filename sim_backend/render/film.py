"""Films a simulated run with no display: the robot, what it remembers of the ground, and what it sees."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from visloco.runtime.errors import VislocoError
from visloco.runtime.legacy_records import CAMERAS, AnyRecord, AnyRecords
from visloco.runtime.perception.elevation_map import remembered_points
from visloco.runtime.policy.stage import PolicyStage
from visloco.runtime.record_types import Floats
from visloco.runtime.records import CONTROL_PERIOD_S, Mode
from visloco.runtime.robot import laikago
from visloco.runtime.vectors import Vec, set_rotation
from visloco.sim_backend.evaluation.episode import Episode
from visloco.sim_backend.render.canvas import Canvas, Picture
from visloco.sim_backend.terrain.boxes import FLOOR

WIDTH_M, HEIGHT_SHARE = 3.2, 0.5
FOLLOW_S = 0.4  # the camera lags this much, so that it does not bob with the trunk
THICKEST_M = 0.5  # of a box, as drawn
DEPTH_RANGE_M = (0.15, 1.3)
SKY, STONE, SEEN, CHOICE = (246, 247, 249), (232, 224, 208), (20, 130, 175), (235, 90, 30)
TRUNK, THIGH, CALF, INK = (84, 96, 120), (120, 134, 160), (60, 66, 80), (40, 44, 54)


class Film:
    """`frames` runs the episode from the moment that the robot stands to its `outcome`."""

    def __init__(self, episode: Episode, width: int, fps: float, duration_s: float = math.inf) -> None:
        self.outcome: str | None = None
        self.size, self.fps = (width // 2 * 2, round(width * HEIGHT_SHARE / 2) * 2), fps
        self._episode, self._duration_s = episode, duration_s

    def frames(self) -> Iterator[Picture]:
        episode, count, trunk_m = self._episode, 0, self._episode.world.truth["position_m"]
        while self.outcome is None and episode.state["mode"] not in (Mode.STANDING, Mode.WALKING):
            self.outcome = episode.tick()
        start_s, focus_m = episode.time_s, trunk_m.copy()
        while True:
            focus_m += (trunk_m - focus_m) * min(1 / self.fps / FOLLOW_S, 1.0)
            yield self._frame(focus_m + np.array([0.4, 0.0, -0.17]))
            count += 1
            if self.outcome or count / self.fps >= self._duration_s:
                return
            while self.outcome is None and episode.time_s < start_s + count / self.fps - CONTROL_PERIOD_S / 2:
                self.outcome = episode.tick()

    def _frame(self, centre_m: Floats) -> Picture:
        episode, truth = self._episode, self._episode.world.truth
        canvas = Canvas(self.size, WIDTH_M, centre_m, SKY)
        _draw_course(canvas, episode.world.boxes)
        _draw_robot(canvas, truth)
        if isinstance(episode.pilot, PolicyStage):
            points_m = remembered_points(episode.pilot.memory.elevation)
            sparse = (np.floor(points_m[:, :2] / 0.02) % 3 == 0).all(axis=1)
            near = points_m[:, 2] > episode.state["position_odom_m"][2] - 0.8
            canvas.dots(_in_course(points_m[sparse & near], episode.state, truth), 0.006, SEEN)
            footholds_m = episode.state["foothold_odom_m"] - (0, 0, laikago.FOOT_RADIUS_M)
            canvas.dots(_in_course(footholds_m, episode.state, truth), 0.018, CHOICE)
        picture = canvas.picture()
        _draw_images(picture, episode.images)
        return picture


def _rotation(roll_rad: float, pitch_rad: float, yaw_rad: float) -> Floats:
    set_rotation(rotation := np.empty((3, 3)), Vec(roll_rad, pitch_rad, yaw_rad))
    return rotation


def _in_course(points_odom_m: Floats, state: AnyRecord, truth: AnyRecord) -> Floats:
    """Where the robot believes them to be, as seen from where it really is."""
    yaw_rad = math.atan2(truth["rotation"][1, 0], truth["rotation"][0, 0]) - state["rpy_rad"][2]
    return np.asarray(
        (points_odom_m - state["position_odom_m"]) @ _rotation(0.0, 0.0, yaw_rad).T + truth["position_m"]
    )


def _draw_course(canvas: Canvas, boxes: AnyRecords) -> None:
    for box in boxes[FLOOR + 1 :]:
        cut_m = np.array([0.0, 0.0, max(box["size_m"][2] - THICKEST_M, 0.0)])
        canvas.box(
            box["centre_m"] + cut_m / 2, _rotation(0.0, 0.0, box["yaw_rad"]), box["size_m"] - cut_m, STONE
        )


def _draw_robot(canvas: Canvas, truth: AnyRecord) -> None:
    rotation, position_m = truth["rotation"], truth["position_m"]
    canvas.box(
        position_m + rotation @ laikago.TRUNK_CENTRE_BODY_M, rotation, np.array(laikago.TRUNK_SIZE_M), TRUNK
    )
    for hip_m, knee_m, foot_m in truth["leg_points_m"]:
        canvas.box(hip_m, rotation, np.array([0.1, 0.06, 0.1]), THIGH)
        for top_m, end_m, width_m, colour in ((hip_m, knee_m, 0.045, THIGH), (knee_m, foot_m, 0.024, CALF)):
            along = (end_m - top_m) / (length_m := np.linalg.norm(end_m - top_m))
            across = np.cross(rotation[:, 1], along)
            across /= np.linalg.norm(across)
            axes = np.column_stack([across, np.cross(along, across), along])
            canvas.box((top_m + end_m) / 2, axes, np.array([width_m, width_m, length_m]), colour)
    canvas.dots(truth["leg_points_m"][:, 2], laikago.FOOT_RADIUS_M, INK)


def _draw_images(picture: Picture, images: AnyRecords) -> None:
    """Near is light, and what was not measured is black."""
    zoom, (near_m, far_m) = max(picture.shape[1] // 300, 1), DEPTH_RANGE_M
    left = margin = 4 * zoom
    for name, image in zip(CAMERAS, images, strict=True):
        shades = np.rint(np.interp(image["depth_m"], (near_m, far_m), (11, 2))) * 20 * image["valid"]
        inset = np.kron(shades, np.ones((zoom, zoom)))
        picture[margin : margin + len(inset), left : left + inset.shape[1]] = inset[..., None]
        label_at = left, margin + len(inset) + 6 * zoom
        cv2.putText(picture, name, label_at, cv2.FONT_HERSHEY_SIMPLEX, 0.19 * zoom, INK, 1, cv2.LINE_AA)
        left += inset.shape[1] + margin


def write_mp4(path: Path, frames: Iterable[Picture], size: tuple[int, int], fps: float) -> None:
    writer = cv2.VideoWriter(str(path.absolute()), cv2.VideoWriter.fourcc(*"mp4v"), fps, size)
    if not writer.isOpened():
        raise VislocoError(f"{path}: OpenCV cannot write an MP4 there")
    try:
        for frame in frames:
            writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    finally:
        writer.release()


def write_gif(path: Path, frames: Iterable[Picture], fps: float) -> None:
    """One small palette for the whole film, so that what stays the same is not stored again."""
    from PIL import Image

    shades = [
        np.multiply(colour, share)
        for colour in (STONE, TRUNK, THIGH, CALF)
        for share in np.linspace(0.6, 1, 6)
    ]
    colours = np.array(
        [SKY, SEEN, CHOICE, INK, *shades, *([grey] * 3 for grey in range(0, 240, 20))], np.uint8
    )
    palette = Image.new("P", (1, 1))
    palette.putpalette(colours.tobytes())
    pictures = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames
    )
    next(pictures).save(path, "GIF", save_all=True, append_images=pictures, duration=1000 / fps, loop=0)
