"""Faults on demand: write `NAME` or `NAME NUMBER` to the file `mishap` in a simulator's run directory."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np

from visloco.runtime.config import Settings
from visloco.runtime.pinhole import DepthFrame
from visloco.runtime.record_types import Floats, blank
from visloco.runtime.records import CONTROL_PERIOD_S, Sensors
from visloco.runtime.robot.model import CALF
from visloco.sim_backend.injection import robot_faults
from visloco.sim_backend.world import World

log = logging.getLogger(__name__)

FILE_NAME = "mishap"
MAX_NUMBER_DIGITS = 8
HOT_MOTOR_C, STUCK_FORCE_N, TIP_S = 58.0, 80.0, 0.3
SLOW_TICK_S = 1.5 * CONTROL_PERIOD_S
MIRROR_AHEAD_M = (1.0, 1.7)  # From the trunk, so that it begins beyond the front camera's view.
FRONT_CAMERA = 0


def _tip(world: World, side: int) -> None:
    """Roll the trunk by 74°, to the right or to the left."""
    world.hold(world.truth.position_m.tolist(), (0.8, 0.6 * (-1) ** side, 0, 0), TIP_S)


def _stick_foot_sensor(world: World, number: int) -> None:
    """Numbers from 0 to 3 stick a leg's sensor at zero, and those from 4 to 7 stick it at a load."""
    robot_faults.stick_foot_sensor(world, number % 4, STUCK_FORCE_N if number % 8 >= 4 else 0.0)


# These befall the robot itself. The number picks the leg or the side.
ROBOT_FAULTS: dict[str, Callable[[World, int], None]] = {
    "lift": lambda world, _: robot_faults.lift(world),
    "tip": _tip,
    "dead-motor": lambda world, leg: robot_faults.kill_motor(world, leg % 4, CALF),
    "hot-motor": lambda world, leg: robot_faults.heat_motor(world, leg % 4, CALF, HOT_MOTOR_C),
    "motor-fault": lambda world, leg: robot_faults.flag_motor(world, leg % 4, CALF),
    "low-battery": lambda world, _: robot_faults.drain_battery(world),
    "stuck-foot": _stick_foot_sensor,
    "caught-foot": lambda world, leg: robot_faults.block_leg(world, leg % 4),
    "greasy-foot": lambda world, leg: robot_faults.grease_foot(world, leg % 4),
}
# These spoil what the daemon receives, until the next of them is asked for. The number picks the camera.
SIGNAL_FAULTS = ("none", "silence", "nan", "zeros", "slow-ticks", "cover", "freeze", "mirror")


class FaultInjector:
    """Stands between the world and the daemon."""

    def __init__(self, run_dir: Path, world: World, settings: Settings) -> None:
        self._path, self._world = run_dir / FILE_NAME, world
        self._front, self._camera_count = settings.camera.front, len(settings.camera.mounted())
        self._signal_fault, self._camera, self._since_x_m = "none", FRONT_CAMERA, 0.0
        self._held_sensors = world.sensors.copy()
        self._frozen: DepthFrame | None = None

    def poll(self) -> None:
        if not self._path.is_file() or not (words := self._path.read_text(errors="replace").lower().split()):
            return
        self._path.unlink()
        name, last = words[0], words[-1]
        number = int(last) if last.isdecimal() and len(last) <= MAX_NUMBER_DIGITS else 0
        if name in ROBOT_FAULTS:
            ROBOT_FAULTS[name](self._world, number)
        elif name in SIGNAL_FAULTS:
            self._signal_fault = name
            self._camera = FRONT_CAMERA if name == "mirror" else number % self._camera_count
            self._since_x_m = float(self._world.truth.position_m[0])
            self._held_sensors, self._frozen = self._world.sensors.copy(), None
        else:
            names = ", ".join([*ROBOT_FAULTS, *SIGNAL_FAULTS])
            log.warning("unknown mishap %.40r; choose from %s", name, names)

    def sensors(self) -> Sensors:
        if self._signal_fault == "silence":
            return self._held_sensors
        if self._signal_fault == "zeros":
            zeros = blank(Sensors)
            zeros.time_s = self._world.sensors.time_s
            return zeros
        if self._signal_fault == "nan":
            self._world.sensors.gyro_body_radps[:] = np.nan
        return self._world.sensors

    def frame(self, camera: int, frame: DepthFrame) -> DepthFrame:
        if camera != self._camera:
            return frame
        if self._signal_fault == "freeze":
            self._frozen = self._frozen or frame
            return self._frozen._replace(time_s=frame.time_s)
        if self._signal_fault == "cover":
            frame.depth[:] = 0
        if self._signal_fault == "mirror":
            ahead_m = self._x_m(frame) - self._since_x_m
            frame.depth[(ahead_m > MIRROR_AHEAD_M[0]) & (ahead_m < MIRROR_AHEAD_M[1])] = 0
        return frame

    def step(self, torque_nm: Floats | None) -> None:
        self._world.step(torque_nm, SLOW_TICK_S if self._signal_fault == "slow-ticks" else CONTROL_PERIOD_S)

    def _x_m(self, frame: DepthFrame) -> Floats:
        """Return where along the course each pixel of a front frame lies."""
        truth, lens = self._world.truth, frame.intrinsics
        right, down, ahead = truth.rotation[0] @ self._front.rotation_body_from_optical()
        rows, columns = np.ogrid[: lens.height, : lens.width]
        rays = right * (columns - lens.cx) / lens.fx + down * (rows - lens.cy) / lens.fy + ahead
        camera_x_m = truth.position_m[0] + truth.rotation[0] @ self._front.position_m
        x_m: Floats = camera_x_m + rays * frame.depth * frame.scale_m
        return x_m
