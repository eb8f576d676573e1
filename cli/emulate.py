"""`visloco emulate`."""

import gc
import signal
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from visloco.cli.files import check_report, write_report
from visloco.cli.simulation_options import ConditionsOption, PhysicsOption, RobotOption
from visloco.hw_backend.emulator.cable import Cable
from visloco.hw_backend.emulator.emulator import Board, Emulator
from visloco.hw_backend.emulator.laikago import LaikagoBoard
from visloco.hw_backend.emulator.settings_file import as_toml
from visloco.hw_backend.link.supervision import SEND_PERIOD_S
from visloco.hw_backend.priority import realtime
from visloco.hw_backend.robots import check_dds, check_linked
from visloco.runtime.config import Settings
from visloco.runtime.daemon.linux import CONTROL_PRIORITY
from visloco.runtime.daemon.pacer import Pacer
from visloco.runtime.errors import InputError
from visloco.sim_backend.physics.bullet.window import check_display
from visloco.sim_backend.simulation import choose_simulation
from visloco.sim_backend.terrain.course_file import load_course
from visloco.sim_backend.terrain.generators import make_course


def emulate(
    terrain: Annotated[str | None, typer.Option(help="A benchmark terrain.", show_default="flat")] = None,
    course: Annotated[Path | None, typer.Option(help="A course file, in place of a terrain.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Of the course, the conditions and the noise.")] = 0,
    config: Annotated[Path | None, typer.Option(help="Settings that describe the robot to emulate.")] = None,
    robot: RobotOption = None,
    physics: PhysicsOption = None,
    conditions: ConditionsOption = None,
    loss: Annotated[float, typer.Option(help="Share of packets lost each way, 0 to 1.")] = 0.0,
    corruption: Annotated[float, typer.Option(help="Share of packets damaged each way, 0 to 1.")] = 0.0,
    delay: Annotated[float, typer.Option(help="Seconds added each way, in steps of 0.002.")] = 0.0,
    suspended: Annotated[bool, typer.Option("--suspended", help="Hang the robot up.")] = False,
    unconfirmed: Annotated[
        bool, typer.Option("--unconfirmed", help="Leave the confirmation to `visloco doctor`.")
    ] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="A Laikago's; 0 finds a free one.")] = 0,
    taken_over: Annotated[
        bool, typer.Option("--taken-over", help="Start a Go2 with its built-in controller off.")
    ] = False,
    battery: Annotated[int | None, typer.Option(min=0, max=100, help="A Go2's charge, in percent.")] = None,
    duration: Annotated[float | None, typer.Option(min=0, help="Seconds to run for.")] = None,
    report: Annotated[Path | None, typer.Option(help="Write the judge's outcome here, as JSON.")] = None,
    gui: Annotated[bool, typer.Option("--gui", help="Show the robot in a window.")] = False,
) -> None:
    """Emulate a robot and its cameras on this computer, until Ctrl-C.

    The settings to use with it go to standard output, and the judge's outcome to standard error.
    """
    for name, value in (("loss", loss), ("corruption", corruption), ("delay", delay)):
        if not 0 <= value <= 1:
            hint = "2 ms is 0.002" if name == "delay" else "2% is 0.02"
            raise InputError(f"--{name} must be from 0 to 1, not {value:g}; {hint}")
    if terrain and course:
        raise InputError("give --terrain or --course, not both")
    if report:
        check_report(report, [config, course])
    if gui:
        check_display()
    actual, simulation = choose_simulation(config, robot, physics, conditions)
    check_linked(actual)
    go2 = actual.robot.name == "go2"
    if go2:
        check_dds()
        actual, simulation = choose_simulation(config, robot, physics or "mujoco", conditions)
    if port if go2 else taken_over or battery is not None:
        raise InputError("--port is for a Laikago, and --taken-over and --battery are for a Go2")
    length_scale = float(actual.robot.record().length_scale)
    ground = load_course(course, seed) if course else make_course(terrain or "flat", seed, length_scale)
    if ground.commands or ground.events:
        print(f"{course or terrain}: only its ground is used; give the commands yourself", file=sys.stderr)
    leave = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: leave.set())
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="visloco-emulator-")))
        cable = Cable(loss, corruption, delay)
        if go2:
            from visloco.hw_backend.emulator.go2 import Go2Board  # DDS is an optional extra.

            board: Board = Go2Board(actual.go2, cable, seed, not (taken_over or suspended), battery)
        else:
            board = LaikagoBoard(actual.laikago, cable, seed, port)
        stack.callback(board.close)
        world = stack.enter_context(simulation.world(ground, seed, actual, gui=gui, suspended=suspended))
        emulator = stack.enter_context(closing(Emulator(world, board, actual, seed, folder, suspended)))
        if not unconfirmed:
            board.confirm(emulator.settings)
        path = folder / "settings.toml"
        settings = _with_priority_if_allowed(emulator.settings)
        commands = [
            "visloco-runtime --backend hw",
            *(["visloco watchdog", "visloco take-over"] if go2 else []),
        ]
        text = "".join(f"# {command} --config {path}\n" for command in commands) + as_toml(settings)
        path.write_text(text, encoding="utf-8")
        print(text, flush=True)
        stall_s = _run(emulator, leave, duration)
        if report:
            counters = board.counters | {"longest_stall_s": stall_s}
            write_report(report, emulator.judge.report() | {"board": counters})


def _with_priority_if_allowed(settings: Settings) -> Settings:
    """Let a user who may not have real-time priority try the emulator, where a stall harms nothing."""
    with realtime() as granted:
        if granted:
            return settings
    return settings.model_copy(update={"daemon": settings.daemon.model_copy(update={"realtime": False})})


def _run(emulator: Emulator, leave: threading.Event, duration_s: float | None) -> float:
    """Step in real time, and return how late the latest step began."""
    pacer, start_s, stall_s, told = Pacer(SEND_PERIOD_S), time.monotonic(), 0.0, None
    gc.freeze()
    with realtime(CONTROL_PRIORITY + 1):  # A real board waits for nobody.
        while not leave.is_set() and (duration_s is None or time.monotonic() - start_s < duration_s):
            stall_s = max(stall_s, pacer.wait())
            emulator.step(time.monotonic())
            if (outcome := emulator.judge.outcome) != told and (told := outcome):
                print(f"outcome: {outcome} at {emulator.judge.distance_m:.2f} m", file=sys.stderr)
    return stall_s
