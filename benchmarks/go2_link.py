"""One command written to an emulated Go2 and one state read, at 500 Hz, beside message objects."""

import time
from contextlib import closing

import numpy as np
from figures import Figure
from processes import emulator, private_network

from visloco.hw_backend.go2 import messages, packets, services
from visloco.hw_backend.go2.link import Go2Link
from visloco.hw_backend.link.supervision import SEND_PERIOD_S
from visloco.hw_backend.priority import realtime
from visloco.runtime.config.load import load_settings
from visloco.runtime.daemon.pacer import Pacer
from visloco.runtime.record_types import blank
from visloco.runtime.records import Sensors, State

DISCOVERY_S, REPEATS = 1.5, 1500


def paced_us(call):
    """Return the median time of the calls that got a state. Between calls the caches go cold, as in use."""
    pacer, times_us = Pacer(SEND_PERIOD_S), []
    for _ in range(REPEATS):
        pacer.wait()
        began_ns = time.thread_time_ns()
        if call():
            times_us.append((time.thread_time_ns() - began_ns) / 1000)
    return float(np.median(times_us))


def packet_pair(options):
    with private_network(), emulator("--robot", "go2", "--taken-over") as (_, backend):
        settings, sensors, state = load_settings(backend[-1]), blank(Sensors), blank(State)
        with closing(Go2Link(settings.go2, settings.robot.record())) as link, realtime():
            port, command = link.port, packets.new_command(packets.DAMPING_NMSPRAD)
            message = messages.LowCmd.deserialize(packets.DAMPING_CDR)
            time.sleep(DISCOVERY_S)

            def ours():
                """This includes both CRCs, and the feet's forces from the joints."""
                fresh = port.states.drain()
                link.wiring.decode(port.states.newest.fields, sensors, SEND_PERIOD_S)
                link.wiring.encode(state, command)
                return port.send(packets.COMMAND_CDR.pack(command.data)) and fresh

            def objects():
                """Unitree's SDK does this, and works out a CRC as well."""
                states = [messages.LowState.deserialize(sample.cdr) for sample in reader.take()]
                return port.send(services.to_cdr(message)) and states

            ours_us = paced_us(ours)
            reader = port.session.participant.reader(packets.STATE_TOPIC, messages.LowState)
            beside = (Figure("message objects, with no CRC", paced_us(objects), "µs"),)
    yield Figure("A Go2's command written, and its state read", ours_us, "µs", beside, at_most=80)
