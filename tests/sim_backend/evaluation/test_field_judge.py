"""The field judge on made-up truth, just short of each limit and just past it."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from visloco.runtime.config import Settings
from visloco.runtime.record_types import blank
from visloco.runtime.records import Command, Mode, Verb
from visloco.runtime.waypoint import Pose, Velocity
from visloco.sim_backend.evaluation.field_judge import FieldJudge
from visloco.sim_backend.evaluation.paths import off_path_m
from visloco.sim_backend.terrain import script
from visloco.sim_backend.terrain.boxes import make_boxes
from visloco.sim_backend.terrain.course import Course, with_floor
from visloco.sim_backend.truth import Truth

TICK_S = 0.004
WEIGHT_N = 25.433 * 9.81
BOXES = with_floor(make_boxes([((0, 0, -0.5), (20, 20, 1))]), -2.0)
WALK = (script.Command(verb="walk", seconds=60),)


class Scene:
    def __init__(self, finish_x=None, commands=WALK, robot="laikago"):
        self.course = Course("test", BOXES, finish_x, commands=commands, judge="field")
        self.judge = FieldJudge(self.course, Settings(robot=robot).robot.record(), 0.375)
        self.truth, self.command = blank(Truth), blank(Command)
        self.truth.position_m[:], self.truth.rotation = (0, 0, 0.4), np.eye(3)
        self.feet_m = self.truth.leg_points_m[:, 2]
        self.feet_m[:] = [(x, y, 0.0) for x in (0.2, -0.2) for y in (-0.1, 0.1)]
        self.mode, self.is_goto, self.pushed_s = Mode.WALKING, False, -math.inf
        self.ticks, self.ending = 0, None
        self.load(slice(None), 60)
        self.wait(0.2)

    @property
    def outcome(self):
        return self.judge.conclude("safe")

    def load(self, leg, force_n):
        self.truth.foot_load_n[leg] = self.truth.foot_contact_n[leg] = force_n

    def wait(self, seconds, velocity_mps=(0, 0, 0)):
        for _ in range(round(seconds / TICK_S)):
            self.truth.time_s = self.ticks * TICK_S
            self.truth.position_m += np.multiply(velocity_mps, TICK_S)
            self.ending = self.judge.update(self.truth, self.course.terrain, self.mode)
            if self.ticks % 25 in (0, 13):
                self.judge.follow(self.truth, self.command, self.is_goto, self.pushed_s)
            self.ticks += 1
        return self

    def swing(self, *heights_m, leg=1, lands=True):
        """Unload a foot, take it through these heights, and load it at the last."""
        self.load(leg, 0)
        for height_m in heights_m:
            self.feet_m[leg, 2] = height_m
            self.wait(0.04)
        self.load(leg, 60 if lands else 0)
        return self.wait(0.1)

    def walk(self, forward_mps, sideways_mps=0.0, turn_radps=0.0):
        self.command.number += 1
        self.command.verb, self.command.expires_s = Verb.WALK, math.inf
        self.command.velocity_heading_mps[:] = forward_mps, sideways_mps
        self.command.yaw_rate_radps = turn_radps
        return self

    def tread(self, seconds, speed_mps=0.0, press_n=50.0, steps=True):
        """Step every 0.4 s, and press a calf on something in each swing."""
        for _ in range(round(seconds / 0.4)):
            self.load(0, 0 if steps else 60)
            self.truth.calf_contact_n[2] = press_n
            self.wait(0.2, (speed_mps, 0, 0))
            self.load(0, 60)
            self.truth.calf_contact_n[2] = 0
            self.wait(0.2, (speed_mps, 0, 0))
        return self


@pytest.mark.parametrize("axis", ["x", "y"])
@pytest.mark.parametrize("mode", [Mode.WALKING, Mode.SITTING])
def test_a_tilt_of_over_a_radian_is_a_fall_and_ends_the_run_a_second_later(axis, mode):
    scene = Scene()
    scene.mode, scene.truth.rotation = mode, Rotation.from_euler(axis, 0.99).as_matrix()
    assert scene.wait(0.1).outcome == "safe"
    scene.truth.rotation = Rotation.from_euler(axis, 1.01).as_matrix()
    scene.wait(TICK_S).truth.rotation = np.eye(3)
    assert (scene.wait(1 - TICK_S).ending, scene.wait(TICK_S).ending) == (None, "fell")


def test_a_quick_drop_and_a_latched_fault_are_falls():
    scene = Scene()
    scene.truth.velocity_mps[:] = 3, 0, -1.99
    assert scene.wait(0.1).outcome == "safe"
    scene.truth.velocity_mps[2] = -2.01
    assert scene.wait(TICK_S).outcome == "fell"
    scene = Scene()
    scene.mode = Mode.FAULT
    assert scene.wait(TICK_S).outcome == "fell"


@pytest.mark.parametrize(
    ("heights_m", "outcome"),
    [
        ((0.05, -0.079, 0.0), "safe"),
        ((0.05, -0.081, 0.0), "misstep"),  # It sinks into a gap, and is pulled out.
        ((0.05, -0.081, 0.18), "misstep"),
        ((0.05, -0.25, -0.18), "safe"),  # It is not far enough below the next ground.
        ((0.05, -0.27, -0.18), "misstep"),
        ((0.05, -0.349), "safe"),
        ((0.05, -0.351), "misstep"),
        ((-0.079,), "safe"),
        ((-0.081,), "misstep"),  # It was never lifted, so it has slipped off.
    ],
)
def test_missteps(heights_m, outcome):
    scene = Scene().swing(*heights_m)
    assert (scene.outcome, scene.ending) == (outcome, None)
    if outcome == "misstep":
        [harm] = scene.judge.harms
        assert (harm.part, harm.position_m) == ("FL foot", (0.2, 0.1, min(heights_m)))
        assert harm.time_s == pytest.approx(0.2 + 0.04 * heights_m.index(min(heights_m)))


@pytest.mark.parametrize(("heights_m", "outcome"), [((0.05, -0.2, 0.0), "safe"), ((-0.1,), "misstep")])
def test_only_slipping_off_counts_while_the_robot_rises(heights_m, outcome):
    scene = Scene()
    scene.mode = Mode.RISING
    assert scene.swing(*heights_m).outcome == outcome


def test_a_foot_that_rubs_on_the_wall_of_a_gap_is_not_borne_by_it():
    scene = Scene()
    scene.truth.foot_obstacle_n[1] = 60
    scene.swing(0.05, -0.1)
    scene.truth.foot_obstacle_n[1] = 0
    assert scene.swing(-0.05, 0.05, 0.0).outcome == "misstep"


def test_a_foot_may_ride_a_stone_down():
    scene = Scene()
    for height_m in np.arange(0, -0.15, -0.47 * TICK_S):
        scene.feet_m[0, 2] = height_m
        scene.wait(TICK_S)
    assert scene.outcome == "safe"


def test_a_foot_left_hanging_over_a_brink_has_misstepped_but_one_in_mid_step_has_not():
    scene = Scene().swing(0.05, -0.1, lands=False)
    assert scene.outcome == "safe"
    assert scene.wait(1.0).outcome == "misstep"


@pytest.mark.parametrize(
    ("field", "share", "seconds", "mode", "part"),
    [
        ("trunk_contact_n", 0.21, 0.1, Mode.STANDING, "trunk"),
        ("thigh_contact_n", 0.21, 0.1, Mode.WALKING, "RL thigh"),
        ("thigh_contact_n", 0.19, 1.0, Mode.WALKING, None),
        ("thigh_contact_n", 1.0, 0.092, Mode.WALKING, None),
        ("calf_contact_n", 1.0, 1.0, Mode.WALKING, None),
        ("trunk_contact_n", 1.0, 1.0, Mode.SITTING, None),
    ],
)
def test_hits(field, share, seconds, mode, part):
    scene = Scene()
    scene.mode = mode
    for force_n in (share * WEIGHT_N, 0.0, share * WEIGHT_N):
        scene.truth[field] = force_n if field == "trunk_contact_n" else (0, 0, 0, force_n)
        scene.wait(seconds)
    assert [(harm.outcome, harm.part) for harm in scene.judge.harms] == ([("hit", part)] if part else [])


def test_chatter_does_not_hide_a_hit():
    scene = Scene()
    for force_n, seconds in ((WEIGHT_N, 0.06), (0, 0.02), (WEIGHT_N, 0.04)):
        assert scene.outcome == "safe"
        scene.truth.trunk_contact_n = force_n
        scene.wait(seconds)
    assert scene.outcome == "hit"


def test_a_lighter_robot_is_hit_by_less():
    scene = Scene(robot="go2")
    scene.truth.trunk_contact_n = 0.15 * WEIGHT_N
    assert scene.wait(0.1).outcome == "hit"


def test_stuck_takes_two_seconds_of_one_command_with_steps_and_pressing_and_no_progress():
    assert [harm[:2] for harm in Scene().walk(0.3).tread(2.4, 0.02).judge.harms] == [("stuck", "RR calf")]
    assert Scene().walk(0.3).tread(4, 0.03).outcome == "safe"
    assert Scene().walk(0.3).tread(4, press_n=0).outcome == "safe"
    assert Scene().walk(0.3).tread(4, steps=False).outcome == "safe"
    assert Scene().walk(0.3).tread(1.6).walk(0.3).tread(1.6).outcome == "safe"
    scene = Scene().walk(0.3)
    scene.is_goto = True
    assert scene.tread(2.4).outcome == "stuck"


@pytest.mark.parametrize(("aside_m", "outcome"), [(0.39, "safe"), (0.41, "strayed"), (-0.41, "strayed")])
def test_straying_is_measured_to_the_side_of_the_path(aside_m, outcome):
    assert Scene().walk(0.5).wait(1.1).wait(2, (2, aside_m / 2, 0)).wait(0.1).outcome == outcome
    assert Scene().walk(0, 0.2).wait(1.1).wait(2, (aside_m / 2, 1, 0)).wait(0.1).outcome == outcome


def test_the_first_second_a_push_a_goto_and_a_new_walk_excuse_straying():
    assert Scene().walk(0.5).wait(1, (0, 0.6, 0)).wait(3, (0.5, 0, 0)).outcome == "safe"
    assert Scene().walk(0.5).wait(3, (0, 0.15, 0)).walk(0.5).wait(3, (0, 0.15, 0)).outcome == "safe"
    scene = Scene().walk(0.5).wait(2)
    scene.pushed_s = scene.truth.time_s
    assert scene.wait(1.9, (0, 0.5, 0)).wait(2, (0.5, 0, 0)).outcome == "safe"
    assert scene.wait(1, (0, 0.5, 0)).outcome == "strayed"
    scene = Scene().walk(0.5)
    scene.is_goto = True
    assert scene.wait(4, (0, 0.5, 0)).outcome == "safe"


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.floats(0.05, 1),
    st.floats(-0.3, 0.3),
    st.sampled_from([-1.0, -0.2, 0.0, 0.5]),
    st.floats(-3, 3),
    st.floats(-0.04, 0.04),
)
def test_the_asked_path_is_the_integral_of_the_velocity(
    forward_mps, sideways_mps, turn_radps, yaw_rad, aside_m
):
    yaws_rad = yaw_rad + turn_radps * np.linspace(0, 5, 5001)
    velocities_mps = complex(forward_mps, sideways_mps) * np.exp(1j * yaws_rad)
    end_m = 1 + 2j + 0.001 * (velocities_mps[1:] + velocities_mps[:-1]).sum() / 2
    end_m += aside_m * 1j * velocities_mps[-1] / abs(velocities_mps[-1])
    velocity = Velocity(forward_mps, sideways_mps, turn_radps)
    off_m = off_path_m(Pose(1, 2, yaw_rad), velocity, Pose(end_m.real, end_m.imag, 0))
    assert off_m == pytest.approx(abs(aside_m), abs=1e-5)


def test_the_worst_harm_counts_even_at_the_finish():
    scene = Scene(finish_x=1.0)
    scene.truth.trunk_contact_n = WEIGHT_N
    scene.wait(0.2).swing(0.05, -0.2, 0.0)
    scene.feet_m[:, 0] = 1.1
    assert scene.swing(0.05, 0.0, leg=slice(None)).ending == "misstep"
    assert [harm.outcome for harm in scene.judge.harms] == ["misstep", "hit"]


def test_a_halt_or_the_time_limit_ends_only_a_run_without_commands():
    plain, scripted = Scene(0.1, commands=()), Scene(0.1)
    assert (plain.wait(3.1).ending, plain.wait(0.2).ending, scripted.wait(4).ending) == (
        None,
        "timeout",
        None,
    )
    plain.mode = scripted.mode = Mode.STANDING
    assert (plain.wait(TICK_S).ending, scripted.wait(TICK_S).ending) == ("halted", None)
