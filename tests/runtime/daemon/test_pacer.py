import pytest

from visloco.runtime.daemon import pacer


class FakeTime:
    now_s = 100.0

    def monotonic(self):
        return self.now_s

    def sleep(self, duration_s):
        self.now_s += duration_s + 0.0001  # a sleeper always wakes a little late


def starts_s(monkeypatch, work_s):
    monkeypatch.setattr(pacer, "time", clock := FakeTime())
    loop, starts = pacer.Pacer(0.004), []
    for duration_s in work_s:
        loop.wait()
        starts.append(clock.now_s - 100)
        clock.now_s += duration_s
    return starts


def test_lateness_does_not_add_up(monkeypatch):
    assert starts_s(monkeypatch, [0.001] * 1001)[-1] == pytest.approx(4.0001)


def test_a_stall_is_skipped_without_a_burst(monkeypatch):
    starts = starts_s(monkeypatch, [0.0, 0.0395, 0.0, 0.0, 0.0])
    assert starts == pytest.approx([0, 0.0041, 0.0436, 0.0481, 0.0521])


def test_the_policy_is_due_twenty_times_a_second():
    due = [index for index in range(250) if pacer.policy_slot(index) != pacer.policy_slot(index - 1)]
    assert (len(due), due[:4]) == (20, [0, 13, 25, 38])
