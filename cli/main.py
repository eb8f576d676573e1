"""The `visloco` command. It imports only the subcommand that it runs, so that each starts quickly."""

import importlib
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from visloco.cli.options import StrictCommand
from visloco.runtime.errors import VislocoError

INTERRUPTED = 130  # A shell reports Ctrl-C with this status.

# Each command has a module in this package, with a function or a Typer group of its name, and a summary.
COMMANDS = {
    "status": ("watch", "Show the mode, faults and processes"),
    "top": ("top", "Show a live dashboard"),
    "echo": ("watch", "Print a topic as JSON lines"),
    "stand": ("operate", "Rise and stand"),
    "walk": ("operate", "Walk"),
    "goto": ("operate", "Walk to a point"),
    "stop": ("operate", "Stop walking and stand"),
    "sit": ("operate", "Lie down and release the motors"),
    "estop": ("operate", "Brake every motor now"),
    "reset": ("operate", "Clear a latched fault; moves nothing"),
    "teleop": ("teleop", "Drive from the keyboard"),
    "gamepad": ("gamepad", "Drive with a gamepad, or with a Go2's remote"),
    "ros": ("ros", "Bridge to ROS 2"),
    "view": ("view", "Show a live or recorded run in Rerun"),
    "plot": ("plot", "Draw one page from a recording"),
    "replay": ("replay", "Run a recording through the code again"),
    "export": ("export", "Turn a recording into CSV, Parquet or a ROS 2 bag"),
    "video": ("video", "Film a simulated run, with no display"),
    "incident": ("incident", "Explain the last fault and bundle a report"),
    "eval": ("evaluate", "Run the locomotion benchmark"),
    "campaign": ("campaign", "Inject faults into simulated runs"),
    "train": ("train", "Train and export a policy"),
    "policy": ("policy", "Check a policy file"),
    "robot": ("robot", "Make a robot file from a URDF, or try one in the simulator"),
    "course": ("course", "Make a course from a scanned mesh or point cloud"),
    "depth": ("depth", "Put a depth image or recording through the camera pipeline"),
    "doctor": ("doctor", "Check the computer, the link and the cameras"),
    "calibrate": ("calibrate", "Measure camera mounts, foot thresholds and payload"),
    "emulate": ("emulate", "Emulate a robot and its cameras"),
    "take-over": ("go2", "Lay a Go2 down, and stop its built-in controller"),
    "hand-back": ("go2", "Start a Go2's built-in controller again"),
    "watchdog": ("go2", "Damp a Go2's motors whenever control falls silent"),
    "keys": ("keys", "Make keys for access over the network"),
    "install": ("install", "Install or remove the systemd service"),
    "check": ("check", "Check settings and policy against this version"),
}
TAKE_SIGNED_ARGUMENTS = ("goto",)  # The -1 of `visloco goto -1 0` is no option.


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Turn whatever a person can bring about into one line and an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A locale may have no µ or ×.
    try:
        try:
            yield
        finally:
            print(end="", flush=True)  # Otherwise a full disk or a closed pipe would show too late.
    except VislocoError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            place = f"{error.filename}: " if error.filename else ""
            print(f"error: {place}{error.strerror or error}", file=sys.stderr)
        sys.stdout = io.StringIO()  # Python then does not try the same write again.
        sys.exit(VislocoError.exit_status)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )


def _print_version(wanted: bool) -> None:
    if wanted:
        from visloco.runtime.daemon.version import release

        print(f"visloco {release()}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the release.")
    ] = False,
) -> None:
    """Watch, drive, train and bring up a visloco robot."""


@one_line_errors()
def main() -> None:
    app = new_app()
    app.callback(no_args_is_help=True)(_root)
    asked = sys.argv[1] if len(sys.argv) > 1 else None
    for name, (module, summary) in COMMANDS.items():
        if name != asked:
            app.command(name, help=summary)(lambda: None)
            continue
        command = getattr(importlib.import_module(f"visloco.cli.{module}"), name.replace("-", "_"))
        if isinstance(command, typer.Typer):
            for subcommand in command.registered_commands:
                subcommand.cls = StrictCommand
            app.add_typer(command, name=name)
        else:
            settings = {"ignore_unknown_options": name in TAKE_SIGNED_ARGUMENTS}
            app.command(name, cls=StrictCommand, context_settings=settings)(command)
    app()
