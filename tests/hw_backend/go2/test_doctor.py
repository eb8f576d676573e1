from contextlib import closing

import pytest

from visloco.hw_backend.doctor.bring_up import check_suspended
from visloco.hw_backend.doctor.go2.under_test import Go2UnderTest
from visloco.hw_backend.link.confirmation import why_unconfirmed
from visloco.runtime.config.go2 import Go2


class Operator:
    def tell(self, text):
        pass

    def agrees(self, question):
        return True

    def is_ready(self):
        return True


def examine(bench, check, **settings):
    settings = bench.settings.go2.model_copy(update=settings)
    with closing(Go2UnderTest(settings, bench.world.robot, Operator())) as robot:
        return {finding.name: finding for finding in [*robot.check_link(), *check(robot)]}


def test_a_sound_robot_is_confirmed_and_found_to_keep_its_last_torque(make_bench):
    bench = make_bench(suspended=True)
    found = examine(bench, check_suspended)
    assert [finding for finding in found.values() if not finding.ok] == []
    assert {"battery", "IMU", "joint signs", "remote", "delay", "foot forces", "trot"} <= set(found)
    assert "let go" in found["watchdog"].text
    assert "kept its last torque" in found["timeout"].text
    assert why_unconfirmed(bench.settings.go2, "the emulated Go2") is None
    changed = bench.settings.go2.model_copy(update={"estop_button": "A"})
    assert "go2.estop_button has changed" in why_unconfirmed(changed, "the emulated Go2")


def test_a_robot_with_a_timeout_of_its_own_has_it_measured(make_bench):
    bench = make_bench(suspended=True)

    def time_out():
        if bench.board._driven_s and bench.now_s > bench.board._driven_s + 0.2:
            bench.board.command.fields.motors["tau"] = 0

    bench.meanwhile = time_out
    text = examine(bench, lambda robot: robot.check_silence())["timeout"].text
    assert int(text.split("by itself ")[1].split()[0]) == pytest.approx(205, abs=6)


def test_no_motor_is_powered_beside_the_built_in_controller_or_without_the_watchdog(make_bench):
    bench = make_bench(built_in=True)
    bench.watchdog = None
    found = examine(bench, check_suspended)
    assert [name for name in found if not found[name].ok] == ["other controllers", "watchdog", "confirmation"]
    assert bench.board.counters["conflicts"] == 0


def test_another_button_gives_its_setting(make_bench):
    bench = make_bench(suspended=True, estop_button="select")
    found = examine(bench, lambda robot: [robot.check_remote()], estop_button="B")
    assert 'estop_button = "select"' in found["remote"].text


def test_a_real_robot_always_needs_its_confirmation():
    assert Go2(interface="eth0").confirmation_file
    assert why_unconfirmed(Go2(interface="lo"), "a simulator") is None
