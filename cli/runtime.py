"""`visloco-runtime`: the daemon."""

import logging
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from visloco.cli.files import check_report, write_report
from visloco.cli.main import new_app, one_line_errors
from visloco.cli.options import StrictCommand
from visloco.cli.simulation_options import PANEL, ConditionsOption, PhysicsOption, RobotOption
from visloco.runtime.errors import InputError


def _option(summary: str, *names: str) -> Any:
    return typer.Option(*names, help=summary)


def _simulated(summary: str, *names: str) -> Any:
    return typer.Option(*names, help=summary, rich_help_panel=PANEL)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def runtime(
    backend: Annotated[str, _option("sim, or hw for a real robot.")],
    config: Annotated[Path | None, _option("Settings, as TOML.")] = None,
    policy: Annotated[str, _option("A shipped policy's name, or an ONNX file.")] = "stock",
    gait: Annotated[str, _option("trot, pace, walk or auto, for any walk that names none.")] = "trot",
    speed: Annotated[float, _option("In m/s, for any walk that names none.")] = 0.375,
    duration: Annotated[float | None, _option("Seconds to play the course, or to wait for commands.")] = None,
    record: Annotated[Path | None, _option("Record the run to a new MCAP file.")] = None,
    report: Annotated[Path | None, _option("Write a JSON report, however the run ends.")] = None,
    run_dir: Annotated[Path | None, _option("The folder for its sockets.")] = None,
    terrain: Annotated[str | None, _simulated("A benchmark terrain; stones unless given.")] = None,
    course: Annotated[Path | None, _simulated("A course file, in place of --terrain.")] = None,
    seed: Annotated[int | None, _simulated("Of the course and the noise; 0 unless given.")] = None,
    robot: RobotOption = None,
    physics: PhysicsOption = None,
    conditions: ConditionsOption = None,
    gui: Annotated[bool, _simulated("Show the run in a window.", "--gui")] = False,
    idle: Annotated[bool, _simulated("Obey operator commands until ended.", "--idle")] = False,
    lockstep: Annotated[bool, _simulated("Deterministic, and as fast as it can go.", "--lockstep")] = False,
    stepped: Annotated[bool, _simulated("Idle, and time waits for a client.", "--stepped")] = False,
) -> None:
    """Run the daemon. A simulated robot plays its course, and a real one moves only when told to."""
    # These are not at the top, since they take half a second, in which Ctrl-C would print a traceback.
    from visloco.runtime.bus.run_dir import default_run_dir
    from visloco.runtime.config.load import load_settings
    from visloco.runtime.daemon.requests import Walk
    from visloco.runtime.daemon.supervisor import Supervisor
    from visloco.runtime.plan import Plan
    from visloco.runtime.recording.durable import check_new_file
    from visloco.runtime.toml_file import validate

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    simulated = backend.lower() == "sim"
    options = _given(terrain=terrain, course=course, seed=seed, gui=gui or None)
    for_simulator = options | _given(
        robot=robot,
        physics=physics,
        conditions=conditions,
        lockstep=lockstep or None,
        stepped=stepped or None,
    )
    if for_simulator and not simulated:
        raise InputError(f"--{next(iter(for_simulator))} needs --backend sim")
    if terrain and course:
        raise InputError("give --terrain or --course, not both")
    walk = validate({"speed_mps": speed, "duration_s": duration, "gait": gait}, Walk)
    if simulated:
        from visloco.sim_backend.simulation import choose_simulation  # A robot never loads the simulator.

        settings, simulation = choose_simulation(config, robot, physics, conditions)
        options |= asdict(simulation)
    else:
        settings = load_settings(config)
    if record:
        check_new_file(record)
    plan = Plan(
        backend=backend,
        run_dir=(run_dir or default_run_dir()).absolute(),
        settings=settings,
        policy=policy,
        gait=walk.gait or gait,
        speed_mps=speed,
        unattended=simulated and not (idle or stepped),
        duration_s=duration,
        lockstep=lockstep or stepped,
        stepped=stepped,
        record=record,
        flight_directory=settings.recorder.flight_directory(),
        options=options,
    )
    if report:
        check_report(report, [config, course, record, Path(policy)])
    supervisor = Supervisor(plan, _Progress())
    try:
        supervisor.run()
    except InputError:
        report = None  # There was no run.
        raise
    finally:
        results = supervisor.report()
        if report and supervisor.spawned:
            write_report(report, results)
    print(_summary(results))
    lasted = results["outcome"] == "stopped" and not supervisor.signalled
    if plan.unattended and not (results["outcome"] in ("finished", "safe") or lasted):
        raise typer.Exit(1)


@one_line_errors()
def main() -> None:
    app = new_app()
    app.command(no_args_is_help=True, cls=StrictCommand)(runtime)
    app()


class _Progress:
    """On a terminal it shows one line that counts up. In a log it adds a line as each process is done."""

    def __init__(self) -> None:
        self._began_s = time.monotonic()
        self._line = ""

    def __call__(self, waiting: list[str]) -> None:
        elapsed_s = time.monotonic() - self._began_s
        slow = " (compiled once, in about a minute, then cached)" if elapsed_s > 4 else ""
        line = f"preparing kernels: {', '.join(waiting)}{slow}" if waiting else ""
        if sys.stderr.isatty():
            print(f"\r\x1b[K{line and f'{elapsed_s:.0f} s {line}'}", end="", file=sys.stderr, flush=True)
        elif slow and line not in ("", self._line):
            self._line = line
            print(line, file=sys.stderr)


def _summary(results: dict[str, Any]) -> str:
    faults = f" ({', '.join(results['faults'])})" if results["faults"] else ""
    distance_m = round(results["distance_m"], 2) + 0.0  # Adding zero turns -0.00 into 0.00.
    lines = [f"{results['outcome']}{faults}: {distance_m:.2f} m in {results['duration_s']:.1f} s"]
    for harm in results.get("harms", []):
        x_m, y_m, _ = harm["position_m"]
        lines.append(
            f"  {harm['outcome']}: {harm['part']} at {harm['time_s']:.2f} s, x = {x_m:.2f}, y = {y_m:.2f}"
        )
    for name in ("camera", "policy", "control"):
        stage = results[name]
        lines.append(
            f"  {name:<8}{stage['rate_hz']:6.1f} Hz   p50 {stage['step_us']['p50']:4.0f} µs   "
            f"p99 {stage['step_us']['p99']:4.0f} µs   {stage['late_steps']} of {stage['steps']} steps late"
        )
    return "\n".join(lines)


if __name__ == "__main__":
    main()
