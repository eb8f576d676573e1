"""A robot and its D435s as the daemon meets them on real hardware, over the simulator's world."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Protocol

from visloco.hw_backend.doctor.prompts import from_lights
from visloco.hw_backend.emulator.camera import EmulatedCamera
from visloco.hw_backend.emulator.judge_adapter import JudgeAdapter
from visloco.hw_backend.emulator.scripted_operator import ScriptedOperator
from visloco.hw_backend.link.supervision import SEND_PERIOD_S
from visloco.runtime.config import Settings
from visloco.runtime.record_types import Flags, Floats
from visloco.runtime.records import CAMERA_PERIOD_S, Sensors
from visloco.sim_backend.sensors.camera import SimCamera
from visloco.sim_backend.world import World

# The real link stands for this much of the delay that the conditions draw, and the motors add the rest.
LINK_DELAY_S = 0.005


class Board(Protocol):
    """The robot's side of its protocol."""

    counters: dict[str, int]

    @property
    def autonomous(self) -> bool:
        """Say whether the robot's own controller has the motors. The judge ignores what that does."""

    def link_tables(self, folder: Path) -> dict[str, dict[str, Any]]:
        """Return the settings, by table and key, that lead a link to this board."""

    def confirm(self, settings: Settings) -> None:
        """Do without the doctor, since the board is known to match. This says nothing of a real robot."""

    def torque_nm(self, now_s: float) -> Floats | None:
        """Take the commands that have arrived, and return what the motors are to do. None is their brake."""

    def lights(self) -> Flags:
        """Return the colours that the last command gave the feet's lights."""

    def report(self, sensors: Sensors, now_s: float) -> None: ...

    def close(self) -> None: ...


class Emulator:
    """`actual` describes the robot. `settings` is the same, but pointed at this emulator and its `folder`."""

    def __init__(
        self, world: World, board: Board, actual: Settings, seed: int, folder: Path, suspended: bool = False
    ) -> None:
        self.world, self.board = world, board
        motor_delay_s = max(world.conditions.delay_s - LINK_DELAY_S, 0.0)
        world.set_delay(motor_delay_s)
        self.settings = _pointed_here(actual, board, folder)
        self.judge = JudgeAdapter(world.course, world.robot)
        self._operator = ScriptedOperator(world, motor_delay_s) if suspended else None
        with ExitStack() as stack:
            mounts, self._cameras = self.settings.camera.mounted().values(), []
            for index, mount in enumerate(mounts):
                assert mount.feed
                camera = SimCamera(mount, index, seed, world.robot, world.conditions, mount.depth_mode.size)
                offset_s = index * CAMERA_PERIOD_S / len(mounts)  # No step renders two cameras.
                emulated = EmulatedCamera(camera, mount.feed, _serial(index), offset_s)
                self._cameras.append(stack.enter_context(closing(emulated)))
            self.step(0.0)  # This compiles the kernels.
            self.close = stack.pop_all().close

    def step(self, now_s: float) -> None:
        """Send the state of this instant, then run one period on what had arrived before it."""
        world, torque_nm = self.world, self.board.torque_nm(now_s)
        self.board.report(world.sensors, now_s)
        for camera in self._cameras:
            camera.step(world, now_s)
        if self._operator:
            self._operator.step(from_lights(self.board.lights()), torque_nm, SEND_PERIOD_S)
        else:
            world.step(torque_nm, SEND_PERIOD_S)
            if not self.board.autonomous:
                self.judge.update(world.truth, world.terrain, braked=torque_nm is None)


def _serial(index: int) -> str:
    return f"{index + 1:012d}"


def _pointed_here(actual: Settings, board: Board, folder: Path) -> Settings:
    table = actual.model_dump(exclude_unset=True, exclude_none=True)
    for name, keys in board.link_tables(folder).items():
        table[name] = table.get(name, {}) | keys
    for index, name in enumerate(actual.camera.mounted()):
        table["camera"][name].update(serial=_serial(index), feed=folder / f"{name}.depth", recording=None)
    return Settings.model_validate(table)
