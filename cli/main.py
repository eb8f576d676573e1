"""The `visloco` command. It imports only the subcommand that it runs, so that each starts quickly."""

import importlib
import sys

import typer

from visloco.runtime.errors import VislocoError

# Name: the module in this package that has a function, or a Typer group, of that name; and its summary.
COMMANDS = {
    "status": ("watch", "Show the mode, faults and processes"),
    "top": ("top", "Show a live dashboard"),
    "echo": ("watch", "Print a topic as JSON lines"),
    "stand": ("operate", "Rise and stand"),
    "walk": ("operate", "Walk"),
    "stop": ("operate", "Stop walking and stand"),
    "sit": ("operate", "Lie down and release the motors"),
    "estop": ("operate", "Brake every motor now"),
    "reset": ("operate", "Clear a latched fault; moves nothing"),
    "teleop": ("teleop", "Drive from the keyboard"),
    "view": ("view", "Show a live or recorded run in Rerun"),
    "plot": ("plot", "Draw one page from a recording"),
    "replay": ("replay", "Run a recording through the code again"),
    "video": ("video", "Film a simulated run, with no display"),
    "incident": ("incident", "Explain the last fault and bundle a report"),
    "eval": ("evaluate", "Run the locomotion benchmark"),
    "campaign": ("campaign", "Inject faults into simulated runs"),
    "train": ("train", "Train and export a policy"),
    "policy": ("policy", "Check a policy file"),
    "depth": ("depth", "Put a depth image or recording through the camera pipeline"),
    "doctor": ("doctor", "Check the computer, the link and the cameras"),
    "calibrate": ("calibrate", "Measure camera mounts, foot thresholds and payload"),
    "emulate": ("emulate", "Emulate the control board and cameras"),
    "keys": ("keys", "Make keys for access over the network"),
    "install": ("install", "Install or remove the systemd service"),
    "check": ("check", "Check settings and policy against this version"),
}


def run(app: typer.Typer) -> None:
    """Run a command line, and turn our own errors into one line and an exit status."""
    try:
        app()
    except VislocoError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)


def new_app(summary: str | None = None) -> typer.Typer:
    return typer.Typer(help=summary, add_completion=False, pretty_exceptions_enable=False)


def main() -> None:
    app = new_app("Watch, drive, train and bring up a visloco robot.")
    app.callback()(lambda: None)
    asked = sys.argv[1] if len(sys.argv) > 1 else None
    for name, (module, summary) in COMMANDS.items():
        if name != asked:
            app.command(name, help=summary)(lambda: None)
            continue
        command = getattr(importlib.import_module(f"visloco.cli.{module}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    run(app)
