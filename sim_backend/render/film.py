"""Films a simulated run with no display: the robot, what it remembers of the ground, and what it sees."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from visloco.runtime.errors import VislocoError
from visloco.runtime.record_types import Floats
from visloco.runtime.records import CONTROL_PERIOD_S, Mode
from visloco.sim_backend.evaluation.episode import Episode
from visloco.sim_backend.render import scene
from visloco.sim_backend.render.canvas import Picture

HEIGHT_SHARE = 0.5
FOLLOW_S = 0.4  # The view lags this much, so that it does not bob with the trunk.
LOOK_AHEAD_M, LOOK_BELOW_M = 0.4, 0.17  # The middle of the picture, from a Laikago's trunk.


class Film:
    """`frames` runs the episode from the moment that the robot stands to its `outcome`."""

    def __init__(
        self, episode: Episode, cameras: Sequence[str], width: int, fps: float, duration_s: float = math.inf
    ) -> None:
        self.outcome: str | None = None
        self.size, self.fps = (width // 2 * 2, round(width * HEIGHT_SHARE / 2) * 2), fps
        self._episode, self._cameras, self._duration_s = episode, cameras, duration_s

    def frames(self) -> Iterator[Picture]:
        episode, count = self._episode, 0
        while self.outcome is None and episode.state.mode not in (Mode.STANDING, Mode.WALKING):
            self.outcome = episode.tick()
        start_s, centre_m = episode.time_s, self._focus_m()
        while True:
            centre_m += (self._focus_m() - centre_m) * min(1 / self.fps / FOLLOW_S, 1.0)
            picture = scene.paint_scene(episode, self.size, centre_m)
            scene.paint_images(picture, self._cameras, episode.images)
            scene.paint_command(picture, episode)
            yield picture
            count += 1
            if self.outcome or count / self.fps >= self._duration_s:
                return
            while self.outcome is None and episode.time_s < start_s + count / self.fps - CONTROL_PERIOD_S / 2:
                self.outcome = episode.tick()

    def _focus_m(self) -> Floats:
        truth, scale = self._episode.world.truth, self._episode.world.robot.length_scale
        ahead_x, ahead_y, _ = LOOK_AHEAD_M * truth.rotation[:, 0]
        return np.asarray(truth.position_m + scale * np.array([ahead_x, ahead_y, -LOOK_BELOW_M]))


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

    palette = Image.new("P", (1, 1))
    palette.putpalette(_palette().tobytes())
    pictures = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames
    )
    next(pictures).save(path, "GIF", save_all=True, append_images=pictures, duration=1000 / fps, loop=0)


def _palette() -> Picture:
    solids = [
        np.multiply(colour, share)
        for colour, count in ((scene.STONE, 16), (scene.TRUNK, 6), (scene.THIGH, 6), (scene.CALF, 6))
        for share in np.linspace(0.6, 1, count)
    ]
    flat = [scene.SKY, scene.SEEN, scene.CHOICE, scene.INK]
    glasses = scene.GLASS_OPACITY * 0.8 * np.array([[scene.GLASS], [scene.CLEAR_GLASS]])
    tinted = (glasses + (1 - scene.GLASS_OPACITY) * np.array([*flat, *solids[::2]])).reshape(-1, 3)
    return np.array([*flat, *solids, *tinted, *([grey] * 3 for grey in range(0, 240, 20))], np.uint8)
