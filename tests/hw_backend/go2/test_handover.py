import pytest

from visloco.hw_backend.go2 import services
from visloco.hw_backend.go2.handover import Handover
from visloco.runtime.errors import VislocoError
from visloco.runtime.records import Mode, Verb


@pytest.fixture
def powered_up(make_bench):
    """The built-in controller has stood the robot up, and the daemon runs beside each command."""
    bench = make_bench(built_in=True)
    control = bench.control().wait(2.0)
    handover = Handover(bench.participant(), print)

    def run(command, *arguments):
        bench.meanwhile = control.answer
        try:
            getattr(handover, command)(*arguments)
        finally:
            bench.meanwhile = lambda: None

    assert bench.height_m > 0.25
    return bench, control, run


def test_nothing_is_sent_until_the_robot_lies_and_is_released_nor_after_handing_back(powered_up):
    bench, control, run = powered_up
    assert control.order(Verb.STAND) == "other_controller"
    assert "visloco take-over" in control.link.blocker()
    assert control.link.port.counters["commands"] == 0
    heights_m, release = [], bench.board._controller._obey

    def note(service, api, parameter):
        heights_m.extend([bench.height_m] * (api == services.RELEASE_MODE))
        return release(service, api, parameter)

    bench.board._controller._obey = note
    run("take_over")
    assert max(heights_m) < 0.15
    assert control.link.blocker() is None
    control.stand()
    with pytest.raises(VislocoError, match="visloco sit"):
        run("hand_back")
    control.order(Verb.SIT)
    control.reach(Mode.PASSIVE).wait(0.5)
    with pytest.raises(VislocoError, match=r"no mode dance.*7004"):
        run("hand_back", "dance")
    assert control.wait(0.6).link.blocker() is None
    run("hand_back")
    assert control.wait(2.0).faults == ["other_controller"]
    assert bench.height_m > 0.25
    assert bench.board.counters["conflicts"] == 0


def test_a_robot_that_does_not_lie_down_is_never_released(powered_up, monkeypatch):
    bench, _, run = powered_up
    monkeypatch.setattr("visloco.hw_backend.go2.handover.LIE_DOWN_S", 2.0)
    del bench.board._controller._services[services.SPORT]
    with pytest.raises(VislocoError, match="did not lie down"):
        run("take_over")
    assert bench.board.autonomous


@pytest.mark.parametrize("simulated", [True, False])
def test_only_a_simulator_may_do_without_a_motion_switcher(make_bench, simulated):
    bench = make_bench()
    bench.board._controller._services.clear()
    control = bench.control()
    control.link.port.session.others._simulated = simulated
    assert (control.wait(2.5).link.port.counters["commands"] > 0) == simulated
