"""Which foot went wrong first, in ticks that are made up for it."""

import numpy as np
import pytest

from visloco.runtime.bus.rings import GroundMap
from visloco.runtime.bus.topics import UNSEEN_MM
from visloco.runtime.config import Settings
from visloco.runtime.record_types import blank
from visloco.runtime.recording.channels import LAYOUTS, TICKS
from visloco.runtime.recording.missteps import describe_ground, first_misstep
from visloco.runtime.records import LegState, Mode


@pytest.mark.parametrize(
    ("leg_state", "shift_m", "what"),
    [
        (LegState.LANDING, (0, 0, -0.1), "found no ground at its foothold, and reached 0.10 m below it"),
        (LegState.LANDING, (-0.15, 0, 0), "came down 0.15 m from its foothold"),
        (LegState.LOST_CONTACT, (0, 0, -0.08), "slipped off, and dropped 0.08 m"),
        (LegState.STANCE, (0.12, 0.05, 0), "slid 0.13 m"),
        (LegState.STANCE, (0.03, 0, -0.02), None),
        (LegState.SWING, (0.3, 0, 0.2), None),
    ],
)
def test_the_first_foot_is_named(leg_state, shift_m, what):
    ticks = np.zeros(30, LAYOUTS[TICKS])
    state = ticks["state"]
    ticks["tick"], state["mode"] = np.arange(100, 130), Mode.WALKING
    state["leg_state"][10:, 2], state["foot_odom_m"][10:, 2] = leg_state, shift_m
    state["foot_odom_m"][20:, 0, 2] = -0.2
    found = first_misstep(ticks, Settings().robot.record())
    assert found[:3] == ((110, 2, what) if what else (120, 0, "slipped off, and dropped 0.20 m"))


def test_the_map_tells_its_height_its_nearest_step_and_what_it_never_saw():
    ground = blank(GroundMap)
    ground.cell_m, ground.corner_odom_m = 0.02, (0, 0, 1)
    ground.height_mm[50:], ground.height_mm[100:] = -180, UNSEEN_MM
    assert describe_ground(ground, np.array([0.97, 0.51, 1.1])) == (
        "ground at a height of 1.00 m, where the foot was due at 1.10 m; "
        "a step down of 0.18 m lay 0.04 m away"
    )
    assert describe_ground(ground, np.array([0.5, 0.5, 1.0])).endswith("no step within 0.1 m")
    assert describe_ground(ground, np.array([2.2, 0.5, 1.0])).startswith("no measured ground")
