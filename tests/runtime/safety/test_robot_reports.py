"""The faults that come from what a robot or its link reports."""

from rigs import Rig

from visloco.runtime.records import Mode, Verb


def test_a_low_battery_halts_and_sits_and_bars_standing_until_it_is_charged():
    rig = Rig()
    sensors = rig.world.sensors
    rig.wait(0.3).stand().walk().wait(0.5)
    sensors.battery_percent = 11
    assert rig.wait(0.2).mode == Mode.WALKING
    sensors.battery_percent = 10
    rig.reach(Mode.PASSIVE, 10).wait(1.0)
    assert rig.unharmed
    for sensors.battery_percent in (14, 0):
        assert rig.order(Verb.STAND) == "low_battery"
    sensors.battery_percent = 15
    assert not rig.order(Verb.STAND)


def test_a_motor_s_own_fault_names_its_leg_and_latches():
    rig = Rig().wait(0.3).stand()
    rig.world.sensors.motor_fault[2, 1] = 0x10
    assert (rig.wait(0.02).mode, rig.faults) == (Mode.FAULT, ["motor_dropout:RR"])


def test_another_controller_brakes_and_a_missing_watchdog_sits():
    rig = Rig().wait(0.3).stand()
    rig.world.sensors.unguarded = True
    assert rig.reach(Mode.PASSIVE, 10).wait(1.0).order(Verb.STAND) == "watchdog"
    rig.world.sensors.unguarded = False
    rig.stand().world.sensors.other_controller = True
    assert (rig.wait(0.02).mode, rig.faults) == (Mode.FAULT, ["other_controller"])
