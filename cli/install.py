"""`visloco install`."""

from pathlib import Path
from typing import Annotated

import typer

from visloco.runtime.errors import InputError, VislocoError, check_name
from visloco.systemd import installer

NEXT = f"""
Nothing has been started. Next:
  sudoedit /{installer.SETTINGS}
{{take_over}}  sudo visloco doctor --suspended
  sudo usermod -aG visloco-watch,visloco-command USER   # visloco-watch alone for those who only watch
  sudo systemctl enable --now visloco"""
TAKE_OVER = "  sudo systemctl start visloco-watchdog\n  visloco take-over\n"


def install(
    root: Annotated[
        Path, typer.Option(help="Write under this folder, and leave the running system alone.")
    ] = installer.SYSTEM,
    robot: Annotated[str, typer.Option(help="Whose settings to write: laikago or go2.")] = "laikago",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the steps and take none.")] = False,
    undo: Annotated[bool, typer.Option("--undo", "--uninstall", help="Remove the service.")] = False,
) -> None:
    """Install the systemd service, its user and groups, the udev rule and a settings file.

    It never overwrites edited settings and starts nothing.
    """
    root, robot = root.resolve(), check_name("robot", robot, installer.SETTINGS_TEMPLATES)
    if root.exists() and not root.is_dir():
        raise InputError(f"--root {root} is not a folder")
    try:
        for step in list(installer.removal(root) if undo else installer.installation(root, robot)):
            print(f"would {step.text}" if dry_run else step.text)
            if not dry_run:
                step.take()
    except OSError as error:
        advice = "; run it with sudo" if isinstance(error, PermissionError) else ""
        raise VislocoError(f"{error.filename}: {error.strerror}{advice}") from None
    if root == installer.SYSTEM and not (dry_run or undo):
        print(NEXT.format(take_over=TAKE_OVER if robot == "go2" else ""))
