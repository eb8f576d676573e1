"""What the controller does with readings, actions and commands that are late, lost or wrong."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rigs import Rig

from visloco.runtime.config import Settings
from visloco.runtime.control.controller import Controller
from visloco.runtime.control.step_timer import slow_computer
from visloco.runtime.faults import fault_names
from visloco.runtime.record_types import blank
from visloco.runtime.records import GAIT_CHOICES, Action, Command, Mode, Sensors, State, Verb
from visloco.runtime.robot.description import load_robot

ROBOT = load_robot("laikago").record()


def float_fields(kind):
    return [name for name in kind.layout.names if kind.layout[name].base == np.float64]


def is_finite(state):
    return all(np.isfinite(state[name]).all() for name in float_fields(State))


def spoil(record, field, value):
    array = np.array(record[field])
    array.flat[-1] = value
    record[field] = array


@pytest.fixture
def rig():
    with Rig() as rig:
        yield rig.stand().walk().wait(0.6)


@pytest.mark.parametrize("field", float_fields(Sensors))
def test_one_nan_is_ridden_out_many_latch_and_reset_recovers(rig, field):
    def heal(sensors):
        """The simulator writes every reading anew but the battery's."""
        sensors["battery_percent"] = sensors["battery_v"] = sensors["battery_a"] = 50.0

    rig.tamper = lambda sensors: spoil(sensors, field, np.nan) if rig.ticks % 20 == 0 else heal(sensors)
    assert rig.wait(0.3).mode == Mode.WALKING
    rig.tamper = lambda sensors: spoil(sensors, field, np.nan)
    assert rig.reach(Mode.FAULT, 0.04).faults == ["state_implausible"]
    assert is_finite(rig.wait(1.0).state)
    assert rig.order(Verb.STAND) == "latched"
    assert not rig.order(Verb.RESET)
    assert rig.order(Verb.STAND) == "state_implausible"
    rig.tamper = heal
    assert rig.wait(0.5).mode == Mode.PASSIVE
    assert rig.stand().walk().wait(0.5).mode == Mode.WALKING


def test_an_estimate_that_turns_nan_brakes_and_recovers(rig):
    rig.controller.memory["estimate"]["covariance"] = np.nan
    assert rig.reach(Mode.FAULT, 0.005).faults == ["state_implausible"]
    assert is_finite(rig.state)
    rig.wait(1.5).order(Verb.RESET)
    assert rig.stand().walk().wait(0.5).mode == Mode.WALKING


def test_lost_packets_and_jittering_stamps_are_ridden_out(rig):
    random, last = np.random.default_rng(0), rig.world.sensors.copy()

    def link(sensors):
        nonlocal last
        sensors["time_s"] += random.uniform(-0.001, 0.001)
        sensors.base[0] = last = last if random.random() < 0.1 else sensors.copy()

    rig.tamper = link
    assert rig.wait(4.0).position_m[0] > 1.3
    assert not rig.seen_faults


@pytest.mark.parametrize("stamped", [False, True], ids=["silent", "frozen"])
def test_a_silent_or_frozen_robot_is_braked(rig, stamped):
    last = rig.world.sensors.copy()

    def link(sensors):
        last["time_s"] = sensors["time_s"] if stamped else last["time_s"]
        sensors.base[0] = last

    rig.tamper = link
    assert rig.reach(Mode.FAULT, 0.04).faults == ["state_stale"]


@pytest.mark.parametrize(("flag", "fault"), [("estop", "estop"), ("brake_latched", "link_gap")])
def test_the_remote_and_the_link_brake_on_the_next_tick(rig, flag, fault):
    rig.world.sensors[flag] = True
    rig.tick()
    assert (rig.mode, rig.faults, rig.state["brake"]) == (Mode.FAULT, [fault], True)
    assert rig.order(Verb.RESET) == ("estop" if flag == "estop" else "")


@pytest.mark.parametrize(("period_s", "fault"), [(0.0, "state_stale"), (0.004, "state_implausible")])
def test_a_state_of_all_zeros_never_arms(period_s, fault):
    controller, sensors, command = Controller(Settings()), blank(Sensors), blank(Command)
    for tick in range(1, 30):
        sensors["time_s"], command["number"], command["verb"] = tick * period_s, tick, Verb.STAND
        state = controller.step(sensors, blank(Action), command)
        assert (state["mode"], state["brake"], fault_names(state["refusal"])) == (Mode.PASSIVE, True, [fault])


def test_a_plan_past_its_age_halts_and_only_a_new_command_resumes(rig):
    pilot, rig.pilot = rig.pilot, None
    assert rig.reach(Mode.STANDING, 0.7).faults == ["policy_stale"]
    assert rig.order(Verb.WALK) == "policy_stale"
    rig.wait(1.0).pilot = pilot
    assert (rig.wait(1.0).mode, rig.faults) == (Mode.STANDING, [])
    assert rig.walk().wait(1.0).unharmed


@pytest.mark.parametrize("value", [np.nan, 30.0])
@pytest.mark.parametrize(
    "field", ["foothold_odom_m", "height_m", "swing_scale", "velocity_offset_heading_mps"]
)
def test_an_action_out_of_range_never_reaches_a_leg(rig, field, value):
    rig.pilot, rig.action = None, rig.action.copy()
    rig.action[field] = value
    rig.tick()
    assert rig.faults == ["policy_output"]
    assert is_finite(rig.reach(Mode.STANDING, 0.6).wait(0.5).state)
    assert rig.unharmed


@pytest.mark.parametrize(
    ("field", "value"),
    [("yaw_rate_radps", np.nan), ("velocity_heading_mps", 9), ("gait", len(GAIT_CHOICES)), ("gait", -1)],
)
def test_a_command_out_of_range_halts(rig, field, value):
    rig.command[field] = value
    assert rig.reach(Mode.STANDING, 0.6).order(Verb.WALK) == "bad_command"
    assert rig.wait(0.5).unharmed


def test_a_few_failed_solves_are_ridden_out_and_many_brake(rig):
    problem = rig.controller.memory["problem"]
    mass_kg, problem["mass_kg"] = problem["mass_kg"], np.nan
    assert rig.wait(0.012).state["solver_failures"] == 3
    problem["mass_kg"] = mass_kg
    assert not rig.wait(1.0).seen_faults
    problem["mass_kg"] = np.nan
    assert rig.reach(Mode.FAULT, 0.05).faults == ["solver"]


@pytest.fixture(scope="module")
def moment():
    with Rig() as rig:
        rig.stand().walk().wait(0.7)
        return rig.controller, rig.controller.memory.copy(), (rig.world.sensors, rig.action, rig.command)


FIELDS = [(i, name) for i, kind in enumerate((Sensors, Action, Command)) for name in float_fields(kind)]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(FIELDS), st.floats() | st.floats(-3, 3)), min_size=1, max_size=12))
def test_no_input_gives_a_torque_out_of_bounds_or_a_state_that_is_not_finite(moment, changes):
    controller, memory, inputs = moment
    controller.memory.base[0], inputs = memory, [record.copy() for record in inputs]
    for (index, field), value in changes:
        inputs[0]["time_s"] += 0.004
        spoil(inputs[index], field, value)
        state = controller.step(*inputs)
        assert is_finite(state)
        assert (np.abs(state["torque_nm"]) <= ROBOT.torque_limit_nm).all()


def test_a_computer_that_is_too_slow_is_refused():
    def clock(step_s):
        readings = iter(np.arange(2000) * step_s)
        return lambda: next(readings)

    assert slow_computer(Settings(), clock(0.001)) is None
    assert "takes 5.0 ms" in slow_computer(Settings(), clock(0.005))
