"""What the hardware backend refuses, and what it waits for."""

import resource
import socket
from contextlib import closing
from ipaddress import IPv4Address

import pytest

from visloco.hw_backend import network, priority
from visloco.hw_backend.backend import HardwareBackend
from visloco.hw_backend.laikago.identity import identify
from visloco.hw_backend.link.confirmation import confirm
from visloco.hw_backend.link.report import LinkReport, LinkReports
from visloco.runtime.bus.shared import Shared
from visloco.runtime.config import Settings
from visloco.runtime.errors import InputError
from visloco.runtime.plan import Plan
from visloco.runtime.records import Verb

SOUND = LinkReport({"states": 1}, emulated=False, realtime=True, problem=None)


@pytest.fixture
def backend(tmp_path):
    def build(report=SOUND, **tables):
        laikago = {"address": "127.0.0.1", "confirmation": tmp_path / "confirmed.json"}
        settings = Settings(laikago=laikago, **tables)
        confirm(settings.laikago, identify(settings.laikago, emulated=False))
        if report:
            LinkReports(shared).put(report)
        return HardwareBackend(Plan(backend="hw", run_dir=tmp_path, settings=settings), shared)

    with closing(Shared()) as shared:
        yield build


@pytest.mark.parametrize("name", ["rear", "right"])
def test_a_real_robot_never_walks_by_a_recording(backend, tmp_path, name):
    camera = {name: {"recording": tmp_path / "walk.bag", "position_m": (0, 0, 0), "pitch_deg": 60}}
    assert "not answered" in backend(None, camera=camera).refusal(Verb.STAND)
    assert backend(camera=camera).refusal(Verb.STAND) is None
    assert f"camera.{name}" in backend(camera=camera).refusal(Verb.WALK)


def test_a_robot_with_no_link_is_refused_even_with_a_laikagos_address(backend):
    other = Settings().robot.model_copy(update={"name": "a1"})
    with pytest.raises(InputError, match="no link to the robot 'a1', only to laikago, go2"):
        backend(robot=other).check()
    with pytest.raises(InputError, match=r"go2\.interface is required"):
        backend(robot="go2").check()


@pytest.mark.parametrize(
    ("limit", "user", "cure"),
    [(60, 999, "sched_rt_runtime_us=-1"), (0, 999, "rtprio 60"), (0, 0, "SYS_NICE")],
)
def test_it_does_not_stand_without_the_real_time_priority_that_it_asked_for(
    backend, monkeypatch, limit, user, cure
):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (limit, limit))
    monkeypatch.setattr(priority.os, "geteuid", lambda: user)
    refused = SOUND._replace(realtime=False)
    assert cure in backend(refused).refusal(Verb.STAND)
    assert backend(refused, daemon={"realtime": False}).refusal(Verb.STAND) is None


def test_the_service_waits_for_its_address_and_keeps_systemd_from_timing_out(backend, monkeypatch, tmp_path):
    answers = [False, False, False, True]
    monkeypatch.setattr(network, "has_address", lambda _: answers.pop(0))
    monkeypatch.setattr(network, "POLL_S", 0)
    monkeypatch.delenv("NOTIFY_SOCKET", raising=False)
    listening = backend(daemon={"tcp": {"address": "127.0.0.1"}})
    listening.check()
    assert len(answers) == 4  # Started by hand, it does not wait.
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{tmp_path.name}-{id(systemd)}")
        monkeypatch.setenv("NOTIFY_SOCKET", f"@{tmp_path.name}-{id(systemd)}")
        listening.check()
        assert answers == []
        assert b"EXTEND_TIMEOUT_USEC=" in systemd.recv(4096, socket.MSG_DONTWAIT)


def test_the_loopback_address_is_always_there():
    assert network.has_address(IPv4Address("127.0.0.1"))
