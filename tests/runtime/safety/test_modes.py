"""The table and the mode machine, with no robot."""

import math
import re
import subprocess
import sys
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st

from visloco.runtime.faults import REFUSALS, TABLE, Fault, Response, bits_with, explain, fault_names
from visloco.runtime.record_types import blank
from visloco.runtime.records import Command, Mode, Verb
from visloco.runtime.safety.modes import Modes, update_mode

MANUAL = Path(__file__).parents[3] / "docs" / "safety.md"
BRAKED = (Mode.PASSIVE, Mode.FAULT)


def test_the_manual_shows_the_table():
    shown = re.findall(r"^\| `\w+` \|.*", MANUAL.read_text().split("## Faults")[1].split("\n## ")[0], re.M)
    assert shown == [
        f"| `{fault.name.lower()}` | {row.detection} | "
        f"{row.response.value.capitalize()} | {row.clears.value} |"
        for fault, row in TABLE.items()
    ]


def test_every_fault_has_a_row_and_bits_of_its_own():
    assert set(TABLE) == set(Fault)
    assert len(fault_names(-1)) == sum(len(row.parts) for row in TABLE.values()) == len(set(explain(-1)))
    assert fault_names(Fault.TILT | Fault.SLIP << 2) == ["tilt", "slip:RR"]
    assert REFUSALS[Fault.LENS_COVERED << 1].startswith("the rear camera")


def test_the_table_needs_no_numba():
    code = "import sys, visloco.runtime.faults; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


QUIET = st.sampled_from([0] * 60 + list(REFUSALS))
UP = [(Verb.STAND, 0, False), (None, 0, True), (Verb.WALK, 0, False)]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.none() | st.sampled_from(Verb), QUIET, st.booleans()), max_size=40), st.booleans()
)
@example([(None, Fault.POLICY_STALE, True), *[(None, 0, True)] * 300], True)
def test_nothing_moves_unasked_and_nothing_outlasts_a_fault(ticks, begin_walking):
    modes, command = blank(Modes), blank(Command)
    command["expires_s"] = math.inf
    may_rise = may_walk = False
    for verb, present, done in UP * begin_walking + ticks:
        before = modes["mode"]
        if verb is not None:
            command["number"], command["verb"] = command["number"] + 1, verb
        update_mode(modes, command, int(present), done, 0.0)
        mode, obeyed = modes["mode"], verb if modes["refusal"] == 0 else None
        assert modes["refusal"] in REFUSALS

        may_rise = (may_rise or obeyed == Verb.STAND) and mode not in BRAKED
        may_walk = obeyed == Verb.WALK or (may_walk and obeyed in (None, Verb.NONE, Verb.RESET))
        may_walk = may_walk and not present & ~bits_with(Response.REFUSE)
        assert may_rise or mode in BRAKED
        assert may_walk or modes["goal"] != Mode.WALKING
        if verb == Verb.ESTOP or present == Fault.ESTOP:
            assert mode == Mode.FAULT
        if present & bits_with(Response.BRAKE):
            assert mode == Mode.FAULT or (mode == Mode.PASSIVE and before in BRAKED)
        if present & bits_with(Response.SIT):
            assert modes["goal"] == Mode.PASSIVE
        if before == Mode.FAULT:
            assert mode == (Mode.PASSIVE if obeyed == Verb.RESET else Mode.FAULT)
