"""Mishaps on demand: write `NAME` or `NAME NUMBER` to the file `mishap` in a simulator's run directory."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np

from visloco.runtime.config.camera import Camera
from visloco.runtime.legacy_records import SENSORS, AnyRecord, blank
from visloco.runtime.pinhole import DepthFrame
from visloco.runtime.record_types import Floats
from visloco.runtime.records import CONTROL_PERIOD_S
from visloco.sim_backend.injection import robot_faults
from visloco.sim_backend.world import World

log = logging.getLogger(__name__)

FILE_NAME = "mishap"
# The number picks the leg or the camera.
BODILY: dict[str, Callable[[World, int], None]] = {
    "lift": lambda world, _: robot_faults.lift(world),
    "tip": lambda world, side: world.hold(
        world.truth["position_m"].tolist(), (0.8, 0.6 * (-1) ** side, 0, 0), 0.3
    ),
    "dead-motor": lambda world, leg: robot_faults.kill_motor(world, leg % 4, 2),
    "hot-motor": lambda world, leg: robot_faults.heat_motor(world, leg % 4, 2, 58.0),
    "stuck-foot": lambda world, leg: robot_faults.stick_foot_sensor(world, leg % 4, 80.0 * (leg // 4 % 2)),
    "caught-foot": lambda world, leg: robot_faults.block_leg(world, leg % 4),
    "greasy-foot": lambda world, leg: robot_faults.grease_foot(world, leg % 4),
}
# These last until the next mishap, or `none`.
LASTING = ("none", "silence", "nan", "zeros", "slow-ticks", "cover", "freeze", "mirror")
MIRROR_AHEAD_M = (1.0, 1.7)  # of the trunk, so it begins beyond the front camera's view


class Inbox:
    """Stands between the world and the daemon."""

    def __init__(self, run_dir: Path, world: World, front: Camera) -> None:
        self._path, self._world, self._front = run_dir / FILE_NAME, world, front
        self._lasting, self._camera, self._since_x_m = "none", 0, 0.0
        self._sensors = world.sensors.copy()
        self._frozen: DepthFrame | None = None

    def look(self) -> None:
        if not self._path.is_file() or not (words := self._path.read_text(errors="replace").lower().split()):
            return
        self._path.unlink()
        name, number = words[0], int(words[-1]) if words[-1].isdecimal() and len(words[-1]) < 9 else 0
        if name in BODILY:
            BODILY[name](self._world, number)
        elif name in LASTING:
            self._lasting, self._camera = name, number % 2 * (name != "mirror")
            self._since_x_m = float(self._world.truth["position_m"][0])
            self._sensors, self._frozen = self._world.sensors.copy(), None
        else:
            log.warning("unknown mishap %.40r; choose from %s", name, ", ".join([*BODILY, *LASTING]))

    def sensors(self) -> AnyRecord:
        if self._lasting == "nan":
            self._world.sensors["gyro_body_radps"] = np.nan
        if self._lasting == "zeros":
            self._sensors = blank(SENSORS)
            self._sensors["time_s"] = self._world.sensors["time_s"]
        return self._sensors if self._lasting in ("silence", "zeros") else self._world.sensors

    def frame(self, camera: int, frame: DepthFrame) -> DepthFrame:
        if camera != self._camera:
            return frame
        if self._lasting == "freeze":
            self._frozen = self._frozen or frame
            return self._frozen._replace(time_s=frame.time_s)
        if self._lasting == "cover":
            frame.depth[:] = 0
        if self._lasting == "mirror":
            ahead_m = self._x_m(frame) - self._since_x_m
            frame.depth[(ahead_m > MIRROR_AHEAD_M[0]) & (ahead_m < MIRROR_AHEAD_M[1])] = 0
        return frame

    def _x_m(self, frame: DepthFrame) -> Floats:
        """Where along the course each pixel of a front frame lies."""
        truth, lens = self._world.truth, frame.intrinsics
        right, down, ahead = truth["rotation"][0] @ self._front.rotation_body_from_optical()
        rows, columns = np.ogrid[: lens.height, : lens.width]
        rays = right * (columns - lens.cx) / lens.fx + down * (rows - lens.cy) / lens.fy + ahead
        camera_x_m = truth["position_m"][0] + truth["rotation"][0] @ self._front.position_m
        x_m: Floats = camera_x_m + rays * frame.depth * frame.scale_m
        return x_m

    def step(self, torque_nm: Floats | None) -> None:
        self._world.step(torque_nm, CONTROL_PERIOD_S * (1.5 if self._lasting == "slow-ticks" else 1))
