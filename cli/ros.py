"""`visloco ros`: the bridge to ROS 2."""

import re
from contextlib import closing
from typing import Annotated

import typer

from visloco.cli.connection import with_client
from visloco.cli.steering import GaitOption, tell, until_interrupted
from visloco.client import Client
from visloco.client.ros.topics import DEFAULT_RATE_HZ, ticks_between_messages
from visloco.client.velocity_follower import VelocityFollower
from visloco.hw_backend.network import interface_address
from visloco.runtime.config.go2 import LOOPBACK_INTERFACE
from visloco.runtime.errors import InputError, check_name
from visloco.runtime.extras import needs_extra
from visloco.runtime.records import CONTROL_PERIOD_S, GAIT_CHOICES

MAX_DOMAIN = 232  # A higher one would need a UDP port that does not exist.


@with_client
def ros(
    client: Client,
    allow_commands: Annotated[
        bool,
        typer.Option("--allow-commands", help="Obey cmd_vel, stand, sit and stop, from anyone who can send."),
    ] = False,
    interface: Annotated[
        str, typer.Option(help="The network interface, such as wlan0. With lo, only this computer sees it.")
    ] = LOOPBACK_INTERFACE,
    domain: Annotated[int, typer.Option(help="ROS 2's domain.", envvar="ROS_DOMAIN_ID")] = 0,
    namespace: Annotated[str, typer.Option(help="Put every topic under this name.")] = "",
    rate: Annotated[float, typer.Option(help="Of odom, tf, joint_states and imu, in Hz.")] = DEFAULT_RATE_HZ,
    gait: GaitOption = None,
) -> None:
    """Publish the robot to ROS 2, with no ROS installed. It only watches, unless allowed to command."""
    period_s, namespace = ticks_between_messages(rate) * CONTROL_PERIOD_S, namespace.strip("/")
    gait = gait and check_name("gait", gait, GAIT_CHOICES)
    _check_network(interface, domain, namespace)
    with needs_extra("ros"):
        from visloco.client.ros.bridge import run_bridge
        from visloco.client.ros.commands import Commands
        from visloco.client.ros.node import Node
    client.status()  # This says at once if there is no daemon.
    with (
        until_interrupted(),
        closing(Node(interface, domain, namespace)) as node,
        closing(VelocityFollower(client, gait, tell)) as follower,
    ):
        commands = Commands(node, follower, tell) if allow_commands else None
        who = "this computer" if interface == LOOPBACK_INTERFACE else f"the network of {interface}"
        may = "watch and COMMAND the robot" if commands else "watch; --allow-commands lets it drive too"
        tell(f"publishing in ROS domain {domain}. Any program on {who} can {may}")
        run_bridge(client, node, commands, period_s)


def _check_network(interface: str, domain: int, namespace: str) -> None:
    if not 0 <= domain <= MAX_DOMAIN:
        raise InputError(f"the domain must be from 0 to {MAX_DOMAIN}, not {domain}")
    if namespace and not re.fullmatch(r"[A-Za-z]\w{0,63}(/[A-Za-z]\w{0,63}){0,2}", namespace, re.ASCII):
        raise InputError("--namespace takes letters, digits and _, with a letter first, such as dog1")
    if not interface.isascii() or interface_address(interface) is None:
        raise InputError(
            f"--interface {interface}: it is absent, is down or has no IPv4 address; see `ip addr`"
        )
