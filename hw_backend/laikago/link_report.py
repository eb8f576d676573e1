"""What the link, in the control process, tells the supervisor."""

from typing import Annotated

import numpy as np

from visloco.runtime.record_types import Record

# Why a datagram was dropped, and what it means when nothing else arrives.
DROPS = {
    "a1_packets": "sends the 771-byte packets of an A1 or Aliengo; visloco drives only the Laikago",
    "high_level": "is in its high-level mode; hang it up and restart it with no other program talking to it",
    "frozen_tick": "repeats one state, its tick frozen; switch it off and on again",
    "bad_crc": "sends packets that fail their CRC; replace the Ethernet cable",
    "bad_length": "sends packets of a wrong length; check laikago.port, and that it is in its low-level mode",
    "out_of_order": "has a tick that runs backwards; switch it off and on again",
}
SILENT = "is silent; check its power, the cable, and that this computer has an address on its subnet"
# Why the brake was latched while driving: we sent nothing, heard nothing, were not heard, or had a NaN.
LATCHES = ("send_gaps", "state_gaps", "board_brakes", "bad_torques")
COUNTERS = ("commands", "send_errors", "states", *DROPS, *LATCHES)


class LinkReport(Record):
    commands: int
    send_errors: int
    states: int
    a1_packets: int
    high_level: int
    frozen_tick: int
    bad_crc: int
    bad_length: int
    out_of_order: int
    send_gaps: int
    state_gaps: int
    board_brakes: int
    bad_torques: int
    emulated: bool
    problem: Annotated[bytes, np.dtype("S200")]


LINK_REPORT = LinkReport.layout
