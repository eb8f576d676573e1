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


def told_to_sit(verb=Verb.SIT):
    """The modes of a standing robot, and a function that runs ticks on which its place is not safe."""
    modes, command = blank(Modes), blank(Command)
    modes.mode = modes.goal = Mode.STANDING
    command.number, command.verb = 1, verb

    def run(ticks, present=Fault.NO_RESTING_PLACE, verb=None):
        if verb:
            command.number, command.verb = command.number + 1, verb
        for _ in range(ticks):
            done = modes.mode == Mode.STANDING or (modes.mode == Mode.WALKING and not modes.seeks_rest)
            update_mode(modes, command, int(present), done, 0.0)
        return modes.mode, modes.refusal

    return run


def test_a_sit_at_an_unsafe_place_steps_on_for_a_while_and_is_then_refused():
    run = told_to_sit()
    assert run(700) == (Mode.WALKING, 0)
    assert run(100) == (Mode.STANDING, Fault.NO_RESTING_PLACE)
    assert run(10, present=0)[0] == Mode.STANDING  # A refused sit does not happen later.


def test_a_stop_or_a_halting_fault_ends_the_steps_to_a_resting_place():
    for options in ({"verb": Verb.STOP}, {"present": Fault.NO_RESTING_PLACE | Fault.DROP}):
        run = told_to_sit()
        assert run(10)[0] == Mode.WALKING
        assert run(3, **options) == (Mode.STANDING, Fault.NO_RESTING_PLACE)


def test_no_ground_refuses_a_forced_sit():
    assert told_to_sit(Verb.SHUTDOWN)(800) == (Mode.SITTING, 0)
    assert told_to_sit(Verb.NONE)(800, Fault.NO_RESTING_PLACE | Fault.HOT_MOTOR) == (Mode.SITTING, 0)
    assert told_to_sit()(2, Fault.NO_RESTING_PLACE | Fault.POWER) == (Mode.SITTING, 0)
