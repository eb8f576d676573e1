from contextlib import closing

from visloco.client import Client
from visloco.client.ros import relay
from visloco.client.ros.bridge import WATCHING
from visloco.client.ros.cdr import decode


def test_a_silent_daemon_is_reported_as_stale_once_a_second(tmp_path, monkeypatch):
    with Client(tmp_path) as client, closing(relay.Relay(client, lambda: WATCHING)) as silent:
        now_s = relay.time.monotonic() + 2
        monkeypatch.setattr(relay.time, "monotonic", lambda: now_s)
        ((_, topic, cdr),) = silent.take()
        robot = decode(cdr, topic.kind).status[0]
        assert (robot.level, "does not answer" in robot.message) == (robot.STALE, True)
        assert silent.take() == []
        now_s += 1.1
        assert len(silent.take()) == 1
