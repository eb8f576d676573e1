"""The live bridge. Commands have a thread of their own, so that they never wait for telemetry."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from visloco.client import Client
from visloco.client.ros.commands import Commands
from visloco.client.ros.diagnostics import Level, Report
from visloco.client.ros.node import Node
from visloco.client.ros.relay import Relay

SWITCH_S = 0.0005  # Python would otherwise let the other thread run on for 5 ms.
WATCHING = Report("cmd_vel", Level.OK, "ignored, since the bridge was started without --allow-commands")


def run_bridge(client: Client, node: Node, commands: Commands | None, period_s: float) -> None:
    """Run until interrupted. Without `commands`, it only publishes."""
    own_report = commands.report if commands else lambda: WATCHING
    done = threading.Event()
    sys.setswitchinterval(SWITCH_S)
    with closing(Relay(client, own_report)) as relay, ThreadPoolExecutor(1) as thread:
        try:
            obeying = thread.submit(commands.run if commands else threading.Event.wait, done)
            while not obeying.done():
                node.publish(relay.take())
                time.sleep(period_s - time.monotonic() % period_s)
            obeying.result()
        finally:
            done.set()
