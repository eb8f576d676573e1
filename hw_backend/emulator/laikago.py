"""A Laikago and its two D435s, as the daemon meets them on a real robot, over the simulator's world."""

import json
from collections import deque
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from visloco.hw_backend.doctor.gestures import from_lights
from visloco.hw_backend.emulator.board import LOOPBACK, Board, Cable, free_port
from visloco.hw_backend.emulator.judge_adapter import Referee
from visloco.hw_backend.emulator.scripted_operator import Hands
from visloco.hw_backend.laikago import confirmation
from visloco.hw_backend.laikago.packets import SEND_PERIOD_S
from visloco.hw_backend.realsense.depth_feed import DepthPublisher
from visloco.runtime.config import Settings
from visloco.runtime.config.camera import Camera
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.legacy_records import CAMERAS
from visloco.runtime.pinhole import DepthFrame
from visloco.runtime.records import CAMERA_PERIOD_S
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.sensors.camera import SimCamera
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.world import World

SERIALS = ("000000000001", "000000000002")


class Emulator:
    """`build` describes the robot. `settings` is the same, pointed at this emulator and its `folder`."""

    def __init__(
        self,
        course: Course,
        seed: int,
        build: Settings,
        folder: Path,
        cable: Cable,
        *,
        suspended: bool = False,
        gui: bool = False,
        port: int = 0,
    ) -> None:
        conditions = replace(Conditions.draw(seed), delay_s=0.0)  # the real link brings its own
        with ExitStack() as stack:
            board = Board(build.laikago or Laikago(address=LOOPBACK), cable, seed, port)
            self.board = stack.enter_context(closing(board))
            self.settings = _pointed_here(build, board.port, folder)
            world = World(course, seed, build, gui=gui, conditions=conditions, suspended=suspended)
            self.world = stack.enter_context(world)
            self._cameras = [
                stack.enter_context(closing(_Camera(mount, index, seed)))
                for index, mount in enumerate(self.settings.camera.mounted().values())
            ]
            self.referee = Referee(course)
            self._hands = Hands(world) if suspended else None
            self.step(0.0)  # compiles
            self.close = stack.pop_all().close

    def confirm(self) -> None:
        """Its build is known, so it needs no doctor. This says nothing of any real robot."""
        assert self.settings.laikago
        confirmation.confirm(self.settings.laikago, confirmation.identify(self.settings.laikago, True))

    def step(self, now_s: float) -> None:
        """Send the state of this instant, then run one period on what had arrived before it."""
        world, torque_nm = self.world, self.board.torque_nm(now_s)
        self.board.report(world.sensors, now_s)
        for camera in self._cameras:
            camera.step(world, now_s)
        if self._hands:
            self._hands.step(from_lights(self.board.command.fields["led"]), torque_nm, SEND_PERIOD_S)
        else:
            world.step(torque_nm, SEND_PERIOD_S)
            self.referee.update(world.truth, world.boxes, torque_nm is None)


class _Camera:
    def __init__(self, mount: Camera, index: int, seed: int) -> None:
        assert mount.feed
        self._camera = SimCamera(mount, index, seed, native=mount.depth_mode.size)
        self._publisher = DepthPublisher(mount.feed, SERIALS[index])
        self._due_s = index * CAMERA_PERIOD_S / 2  # so that no step renders both
        self._in_flight: deque[tuple[float, DepthFrame]] = deque()

    def step(self, world: World, now_s: float) -> None:
        world_s = float(world.truth["time_s"])
        if world_s >= self._due_s:
            self._due_s += CAMERA_PERIOD_S
            frame = self._camera.render(world.truth, world.boxes)
            frame = frame._replace(time_s=frame.time_s - world_s + now_s)
            self._in_flight.append((now_s + self._camera.latency_s(), frame))
        elif self._in_flight and self._in_flight[0][0] <= now_s:
            self._publisher.publish(self._in_flight.popleft()[1])

    def close(self) -> None:
        self._publisher.close()


def _pointed_here(build: Settings, port: int, folder: Path) -> Settings:
    table: dict[str, Any] = build.model_dump(exclude_unset=True, exclude_none=True) | {
        "version": build.version
    }
    link = {"address": LOOPBACK, "port": port, "local_port": free_port()}
    table["laikago"] = table.get("laikago", {}) | link | {"confirmation": folder / "confirmed.json"}
    for role, serial in zip(CAMERAS, SERIALS, strict=True):
        camera = table.setdefault("camera", {}).setdefault(role, {})
        camera.update(serial=serial, feed=folder / f"{role}.depth", recording=None)
    return Settings.model_validate(table)


def as_toml(settings: Settings) -> str:
    return _table_text(settings.model_dump(mode="json", exclude_unset=True, exclude_none=True), "")


def _table_text(table: dict[str, Any], name: str) -> str:
    """JSON's strings, numbers and lists are TOML's too."""
    inner = {key: value for key, value in table.items() if isinstance(value, dict)}
    text = "".join(
        f"{key} = {json.dumps(value, ensure_ascii=False)}\n"
        for key, value in table.items()
        if key not in inner
    )
    heading = f"\n[{name}]\n" if name and text else ""
    return heading + text + "".join(_table_text(inner[key], f"{name}.{key}".lstrip(".")) for key in inner)
