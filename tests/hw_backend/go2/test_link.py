"""The link and the watchdog, with the real controller, against the emulator."""

import numpy as np
import pytest

from visloco.hw_backend.emulator.cable import Cable
from visloco.hw_backend.go2 import messages, packets
from visloco.hw_backend.go2.port import Port
from visloco.hw_backend.link.datagram import Packet
from visloco.runtime.config.go2 import Go2
from visloco.runtime.control.sit_down import SETTLING_S
from visloco.runtime.records import Mode, Verb
from visloco.sim_backend.injection import robot_faults


def contact_from(control):
    return control.link.details()["feet"]["contact_from"]


def test_it_rises_trots_and_sits_by_its_joints_alone_over_a_bad_cable(make_bench):
    bench = make_bench(cable=Cable(loss=0.02, corruption=0.01))
    control = bench.control().stand()
    assert not control.order(Verb.WALK, 0.375)
    sent = control.link.port.counters["commands"]
    assert (control.wait(3.0).mode, control.faults) == (Mode.WALKING, [])
    assert control.link.port.counters["commands"] - sent == pytest.approx(1500, abs=3)
    assert bench.world.truth.position_m[0] > 0.7
    assert contact_from(control) == ["joints"] * 4
    control.order(Verb.SIT)
    assert (control.reach(Mode.PASSIVE).wait(0.02).faults, bench.damped) == ([], True)
    assert control.link.port.counters["bad_crc"] > 0 < bench.board.counters["bad_commands"]


def test_calibrated_sensors_are_used_until_one_sticks(make_bench):
    scale = [0.5, 0.9, 1.3, 2.0]
    bench = make_bench(foot_force_scale=scale)
    control = bench.control().stand()
    assert "mean_counts" not in control.link.details()["feet"]
    control.order(Verb.WALK, 0.2)
    control.wait(2.0)
    assert contact_from(control) == ["sensor"] * 4
    control.order(Verb.STOP)
    feet = control.reach(Mode.STANDING).wait(3.0).link.details()["feet"]
    assert np.divide(feet["mean_force_n"], feet["mean_counts"]) == pytest.approx(scale, rel=0.25)
    control.order(Verb.WALK, 0.2)
    robot_faults.stick_foot_sensor(bench.world, 1, 80.0)
    assert (control.wait(2.0).mode, control.faults) == (Mode.WALKING, [])
    assert contact_from(control) == ["sensor", "joints", "sensor", "sensor"]


def test_the_joints_tell_the_force_on_each_foot(make_bench):
    bench = make_bench()
    control = bench.control().stand()
    control.order(Verb.WALK, 0.375)
    pairs = [
        (control.wait(0.001).sensors.foot_force_n.copy(), bench.world.truth.foot_load_n.copy())
        for _ in range(400)
    ]
    estimated_n, true_n = np.array(pairs).swapaxes(0, 1)
    assert np.median(np.abs(estimated_n - true_n)) < 5
    assert np.mean((estimated_n > 12) == (true_n > 12)) > 0.9


def test_the_remote_a_motor_and_the_battery_are_heard(make_bench):
    bench = make_bench(estop_button="L2")
    control = bench.control().stand()
    bench.board.state.fields.battery.percent = 9
    assert control.reach(Mode.PASSIVE).faults == ["low_battery"]
    bench.board.state.fields.battery.percent = 80
    control.stand()
    bench.world.sensors.motor_fault[3, 2] = 0x40
    assert (control.wait(0.01).faults, bench.damped) == (["motor_dropout:RL"], True)
    assert control.link.details()["motors"]["RL_calf_fault"] == "0x40"
    bench.world.sensors.estop = True
    assert bench.board.state.fields.remote.tobytes()[2] == 0
    assert control.wait(0.01).order(Verb.RESET) == "estop"
    assert bench.board.state.fields.remote.tobytes()[2] == 0x20


@pytest.mark.parametrize("ending", ["hangs", "gives up"])
def test_the_watchdog_damps_in_time_and_keeps_control_out_until_reset(make_bench, ending):
    bench = make_bench()
    control = bench.control().stand()
    if ending == "gives up":
        control.link.close()
        control = bench.control()
    bench.sleep(0.03)
    assert bench.damped
    assert bench.board.counters["longest_hold_us"] < 30_000
    for _ in range(750):
        assert control.wait(0.001).state.brake
        assert bench.damped
    assert control.order(Verb.STAND) in ("latched", "watchdog")
    assert "visloco reset" in control.link.blocker()
    assert not control.order(Verb.RESET)
    assert control.link.blocker() is None
    control.stand()


def test_a_passive_daemon_may_stall_or_restart_without_a_reset(make_bench):
    bench = make_bench()
    control = bench.control().stand()
    control.order(Verb.SIT)
    control.reach(Mode.PASSIVE).link.close()
    control = bench.control().wait(1.0)
    bench.sleep(0.1)
    assert (control.wait(0.1).link.blocker(), control.faults) == (None, [])


@pytest.mark.parametrize("ending", ["dies", "hangs"])
def test_without_its_watchdog_the_robot_sits_and_stays_down(make_bench, ending):
    bench = make_bench()
    control = bench.control().stand()
    watchdog, bench.watchdog = bench.watchdog, None
    if ending == "dies":
        watchdog.close()
    assert control.wait(0.2).faults == ["watchdog"]
    control.reach(Mode.SITTING, SETTLING_S)
    assert control.reach(Mode.PASSIVE).wait(0.5).order(Verb.STAND) == "watchdog"
    assert "visloco-watchdog" in control.link.blocker()
    watchdog.close()
    bench.start_watchdog()
    control.stand()


def test_a_stranger_s_command_is_a_fault_and_we_do_not_fight_it(make_bench):
    bench = make_bench()
    writer = bench.participant().writer(packets.COMMAND_TOPIC, messages.LowCmd)
    control = bench.control().stand()
    bench.meanwhile = lambda: writer.write(packets.COMMAND_CDR.pack(packets.new_command(3.0).data))
    assert (control.wait(0.05).mode, control.faults) == (Mode.FAULT, ["other_controller"])
    sent = control.link.port.counters["commands"]
    assert control.wait(0.5).link.port.counters["commands"] == sent
    assert "another program" in control.link.blocker()
    bench.meanwhile = lambda: None
    assert control.wait(0.05).link.port.counters["commands"] > sent


def test_a_lost_cable_leaves_the_last_torque_and_is_damped_when_it_returns(make_bench):
    bench = make_bench()
    control = bench.control().stand()
    bench.board.inbound.cable = bench.board.outbound.cable = Cable(loss=1.0)
    assert (control.wait(0.2).mode, bench.damped) == (Mode.FAULT, False)
    assert "silent" in control.link.problem()
    bench.board.inbound.cable = bench.board.outbound.cable = Cable()
    assert (control.wait(0.01).mode, bench.damped) == (Mode.FAULT, True)


def test_a_second_robot_in_the_domain_is_named(make_bench):
    bench = make_bench()
    control = bench.control().wait(0.1)
    writer = bench.participant().writer(packets.STATE_TOPIC, messages.LowState)
    bench.meanwhile = lambda: writer.write(packets.STATE_CDR.pack(bench.board.state.data))
    assert "two robots" in control.wait(0.05).link.problem()


def test_an_absent_interface_is_named_and_waited_for():
    port = Port(Go2(interface="absent0"), None)
    port.reopen()
    assert "absent0 is absent" in port.problem()
    assert not port.drain()
    assert not port.may_send(0.0)


def test_a_frozen_tick_is_dropped_but_a_simulator_may_send_neither_tick_nor_crc(make_bench):
    bench = make_bench()
    bench.board.outbound.cable = Cable(loss=1.0)
    control, state = bench.control(), Packet(packets.LowState)
    writer = bench.participant().writer(packets.STATE_TOPIC, messages.LowState)
    bench.meanwhile = lambda: writer.write(packets.STATE_CDR.pack(state.data))
    assert control.wait(0.2).link.problem() is None
    state.fields.tick = 1 << 31
    assert "tick frozen" in control.wait(0.2).link.problem()


def test_readings_are_spaced_by_the_robot_s_tick_and_not_by_their_arrival(make_bench):
    bench = make_bench()
    port = bench.control().wait(0.1).link.port
    steps_s = []
    for pause_s in (0.0027, 0.0052, 0.0021, 0.004):
        bench.sleep(pause_s)
        assert port.drain()
        assert bench.now_s - 0.007 < port.state_s <= bench.now_s
        steps_s.append(port.states.step_s)
    assert steps_s == pytest.approx([0.002, 0.004, 0.004, 0.004])
