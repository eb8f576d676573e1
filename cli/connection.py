"""The options by which every client command finds its daemon."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from visloco.client import Client


def _option(summary: str, variable: str) -> Any:
    return typer.Option(help=summary, envvar=variable, rich_help_panel="Connection", show_default=False)


RunDir = Annotated[
    Path | None, _option("Its sockets; else your own daemon, or the service.", "VISLOCO_RUN_DIR")
]
Host = Annotated[str | None, _option("NAME or NAME:PORT of a daemon that listens on TCP.", "VISLOCO_HOST")]
KeyFile = Annotated[Path | None, _option("Your key file, from `visloco keys`.", "VISLOCO_KEY_FILE")]
RobotKey = Annotated[str | None, _option("The robot's public key.", "VISLOCO_ROBOT_KEY")]


def connect(
    run_dir: RunDir = None, host: Host = None, key_file: KeyFile = None, robot_key: RobotKey = None
) -> Client:
    return Client(run_dir, host=host, key_file=key_file, robot_key=robot_key)


def with_client(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `connect` in place of its first parameter, a Client."""
    own = list(inspect.signature(command).parameters.values())[1:]
    shared = inspect.signature(connect).parameters

    @functools.wraps(command)
    def connected(**options: Any) -> None:
        with connect(**{name: options.pop(name) for name in shared}) as client:
            command(client, **options)

    parameters = [*own, *shared.values()]
    connected.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    connected.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return connected
