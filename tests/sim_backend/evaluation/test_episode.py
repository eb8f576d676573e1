from dataclasses import replace

import numpy as np
import pytest
from constant_policy import Constant

from visloco.runtime.config import Settings
from visloco.runtime.policy.stage import PolicyStage
from visloco.runtime.records import Mode, Verb
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.evaluation import Trial
from visloco.sim_backend.evaluation.episode import Episode
from visloco.sim_backend.terrain.boxes import tops_m
from visloco.sim_backend.terrain.generators import make_course


class Spy(PolicyStage):
    def __init__(self):
        super().__init__(Settings(), Constant())
        self.calls = []

    def step(self, states, images):
        self.calls.append((states.copy(), images.copy()))
        return super().step(states, images)


def test_the_pilot_gets_what_the_daemon_would_give_it():
    spy = Spy()
    with Episode(make_course("flat", 1), 1, Settings(), spy) as episode:
        for step in range(1, 101):
            assert episode.advance() is None
            assert (len(spy.calls), episode.state["action_number"]) == (step, step - 1)
        episode.tick()
        assert episode.state["action_number"] == 100
    now_s = np.array([states["time_s"][-1] for states, _ in spy.calls])
    assert now_s == pytest.approx(0.05 * np.arange(100) + 0.001, abs=0.0011)
    for states, _ in spy.calls:
        assert len(states) == min(round(states["time_s"][-1] / 0.004) + 1, 64)
        assert np.diff(states["time_s"]) == pytest.approx(0.004)
    ages_s = now_s[3:, None] - [images["time_s"] for _, images in spy.calls[3:]]
    assert 0.030 - 0.005 <= ages_s.min() < 0.040  # the latency, give or take the stamp's error
    assert 0.075 < ages_s.max() <= 0.060 + 0.036 + 0.005  # and a frame's period


def test_can_be_stopped_and_sent_on():
    with Episode(make_course("flat", 2), 2, Settings(), Spy(), speed_mps=0.3) as episode:
        while episode.judge.distance_m < 0.5:
            assert episode.advance() is None
        episode.send(Verb.STOP)
        assert episode.run() == "halted"
        episode.ignore = ["halted"]
        episode.send(Verb.WALK)
        assert episode.run() == "finished"
        assert episode.judge.distance_m > episode.judge.course.finish_x


def test_stays_standing_if_told_not_to_walk():
    with Episode(make_course("flat", 1), 1, Settings(), Spy(), walk=False) as episode:
        assert [episode.advance() for _ in range(400)] == [None] * 400
        assert episode.state["mode"] == Mode.STANDING


def test_a_trial_can_replace_part_of_its_conditions():
    trial = Trial("flat", 7, Settings(), conditions={"delay_s": 0.02})
    with trial.episode() as episode:
        assert episode.world.conditions == replace(Conditions.draw(7), delay_s=0.02)


def test_the_papers_terrains_are_scaled_to_the_robot():
    laikago, go2 = (Trial("step", 7, Settings(robot=name)).course() for name in ("laikago", "go2"))
    assert (tops_m(laikago.boxes).max(), tops_m(go2.boxes).max()) == pytest.approx((0.18, 0.85 * 0.18))


def test_ends_even_if_the_robot_never_walks():
    with Episode(make_course("flat", 1), 1, Settings(), None, vision=False) as episode:
        assert episode.run() == "timeout"
        assert episode.judge.touchdowns == []
