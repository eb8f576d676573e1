"""The operator's commands. Each returns when it has been carried out."""

from typing import Annotated

import typer

from visloco.cli.connection import Host, KeyFile, RobotKey, RunDir, connect, with_client
from visloco.cli.steering import GaitOption, tell
from visloco.client import Client, State, VislocoError
from visloco.client.client import GOAL_SPEED_MPS
from visloco.client.endpoint import find_daemons
from visloco.client.local_map import Line


@with_client
def stand(
    client: Client,
    height: Annotated[float | None, typer.Option(help="Of the hips, in m; else the robot chooses.")] = None,
) -> None:
    """Rise and stand. A height holds on level ground until the next `stand`."""
    client.stand(height)
    print("standing")


@with_client
def walk(
    client: Client,
    speed: Annotated[float | None, typer.Option(help="Forward, m/s; else the daemon's --speed.")] = None,
    duration: Annotated[float | None, typer.Option(help="Seconds; else until Ctrl-C or `stop`.")] = None,
    sideways: Annotated[float, typer.Option(help="To the left, m/s.")] = 0.0,
    turn: Annotated[float, typer.Option(help="To the left, rad/s.")] = 0.0,
    gait: GaitOption = None,
) -> None:
    """Walk, for as long as this command runs. With --sideways or --turn, --speed is 0 unless given."""
    speed = 0.0 if speed is None and (sideways or turn) else speed
    client.walk(speed, duration, sideways_mps=sideways, turn_radps=turn, gait=gait, on_guard=_mention)
    print("stopped")


@with_client
def goto(
    client: Client,
    x: Annotated[float, typer.Argument(help="Metres ahead of where the robot stands.")],
    y: Annotated[float, typer.Argument(help="Metres to its left.")],
    yaw: Annotated[
        float | None, typer.Option(help="The last heading, in rad to the left of the present one.")
    ] = None,
    speed: Annotated[float, typer.Option(help="In m/s.")] = GOAL_SPEED_MPS,
    gait: GaitOption = None,
) -> None:
    """Walk to a point, for as long as this command runs."""
    state = client.latest(State)
    (x_m, y_m, _), yaw_rad = state.position_odom_m, state.rpy_rad[2]
    goal_m = Line((x_m, y_m), yaw_rad).point(x, y)
    client.go_to(*goal_m, None if yaw is None else yaw_rad + yaw, speed_mps=speed, gait=gait)
    print("arrived")


def _mention(sentence: str) -> None:
    tell(f"the guard has {sentence}")


@with_client
def stop(client: Client) -> None:
    """End the step and stand, whoever is driving."""
    client.stop()
    print("stopped")


@with_client
def sit(client: Client) -> None:
    """Lie down and release the motors."""
    client.sit()
    print("passive")


@with_client
def reset(client: Client) -> None:
    """Clear a latched fault. It moves nothing."""
    client.reset()
    print("cleared")


def estop(
    run_dir: RunDir = None, host: Host = None, key_file: KeyFile = None, robot_key: RobotKey = None
) -> None:
    """Brake every motor now: a standing robot sinks to the ground. It goes to every daemon that it finds."""
    failures = []
    for folder in [run_dir] if run_dir or host else [daemon.run_dir for daemon in find_daemons()[::-1]]:
        with connect(folder, host, key_file, robot_key) as client:
            try:
                client.estop()
                print(f"braked: {client.endpoint}")
            except VislocoError as error:
                failures.append(str(error))
    if failures:
        raise VislocoError("; ".join(failures))
