"""Commands, events and the field judge's outcomes, in physics. A blind pilot walks into what it is given."""

import math
import time

import numpy as np
import pytest
from constant_policy import Constant

from visloco.runtime.config import Settings
from visloco.runtime.policy.stage import PolicyStage
from visloco.runtime.records import Mode
from visloco.sim_backend.evaluation.episode import Episode
from visloco.sim_backend.evaluation.trial import play
from visloco.sim_backend.simulation import Simulation
from visloco.sim_backend.terrain.boxes import make_boxes
from visloco.sim_backend.terrain.course import Course, with_floor
from visloco.sim_backend.terrain.script import Command, Event

FLOOR = ((0, 0, -0.5), (12, 12, 1))


def walk(seconds, speed=0.375, **others):
    return Command(verb="walk", seconds=seconds, speed=speed, **others)


def goto(x, y, seconds=10):
    return Command(verb="goto", seconds=seconds, x=x, y=y)


def episode_of(commands, events=(), boxes=(FLOOR,), finish_x=None, vision=False, **course):
    course = {"judge": "field", "commands": tuple(commands), "events": tuple(events)} | course
    ground = Course("test", with_floor(make_boxes(boxes), -2.0), finish_x, **course)
    pilot = PolicyStage(Settings(), Constant(), guard=False)
    return Episode(ground, 0, Settings(), pilot, vision=vision, simulation=Simulation("mujoco"))


def run(*arguments, **options):
    with episode_of(*arguments, **options) as episode:
        return play(episode, 0, time.process_time())


def press_on(episode):
    """Numb the reflex that gives way to an obstacle, so that the judge has a harm to find."""
    tick = episode.tick

    def numb_tick():
        episode.controller.memory.reflexes.pressed_s[:] = -math.inf
        return tick()

    episode.tick = numb_tick


def test_each_command_lasts_its_time_whatever_comes_of_it():
    sit = Command(verb="sit", seconds=0.51)
    commands = [walk(1.0), walk(1.0, 0.0, turn=-0.5), Command(verb="stop", seconds=1), sit, walk(0.3)]
    result = run(commands, vision=True)  # It would not sit at the edge of the ground that it knows.
    began_s = np.array([command.began_s for command in result.commands])
    assert began_s - began_s[0] == pytest.approx([0, 1, 2, 3, 3.51], abs=0.004)
    assert result.simulated_s - began_s[0] == pytest.approx(3.81 + 2, abs=0.009)
    assert [command.refusal for command in result.commands] == [None] * 4 + ["not_standing"]
    assert (result.outcome, result.success) == ("safe", True)
    assert np.diff([each[0] for each in result.touchdowns if each[0] < began_s[2]]).max() < 0.4

    entry = result.as_json()
    assert result.trace[:, 0] == pytest.approx(0.05 * np.arange(len(result.trace)))
    true_x_m, true_yaw_rad = (np.interp(began_s, result.trace[:, 0], result.trace[:, at]) for at in (1, 6))
    assert (true_x_m[3], true_yaw_rad[3]) == pytest.approx((0.375, -0.5), abs=0.08)
    sinking_m = np.interp(began_s[4] + 0.3, result.trace[:, 0], result.trace[:, 1]) - true_x_m[4]
    covered_m = true_x_m[1] - true_x_m[0] + sinking_m  # A trunk moves forward as it sinks.
    assert entry["distance_share"] == pytest.approx(covered_m / (1.3 * 0.375), abs=0.03)
    assert entry["turn_share"] == pytest.approx((true_yaw_rad[1] - true_yaw_rad[2]) / 0.5, abs=0.01)


def test_a_halted_walk_is_not_asked_for_again_and_does_not_end_the_run():
    with episode_of([walk(3), walk(3)], finish_x=0.8) as episode:
        while episode.judge.walked_s < 0.5:
            episode.advance()
        pilot, episode.pilot = episode.pilot, None
        while episode.state.mode == Mode.WALKING:
            episode.advance()
        episode.pilot = pilot
        assert episode.run() == "finished"
    first, second = episode.player.played
    assert (first.halted_by, second.halted_s) == (["policy_stale"], None)
    assert not [each for each in episode.judge.touchdowns if first.halted_s + 1 < each[0] < second.began_s]


@pytest.mark.parametrize("judge", ["paper", "field"])
def test_commands_that_run_out_before_the_finish_are_a_halt(judge):
    result = run([walk(0.5)], finish_x=3.0, judge=judge)
    assert (result.outcome, result.success) == ("halted", False)
    assert result.duration_s == pytest.approx(2.5, abs=0.01)


def test_a_run_that_an_operator_cuts_short_is_not_called_safe():
    with episode_of([Command(verb="stop", seconds=60)]) as episode:
        while not episode.player.played:
            episode.advance()
        episode.player.dismiss(episode.time_s)
        assert (episode.run(), episode.time_s < 5) == ("halted", True)


def test_a_route_is_finished_only_by_arriving_at_each_point():
    result = run([goto(0.6, 0.4), goto(0.7, 0.9)], finish_at_last_goto=True)
    assert (result.outcome, [command.arrived for command in result.commands]) == ("finished", [True, True])
    assert math.dist(result.trace[-1, 1:3], (0.7, 0.9)) < 0.1
    assert result.commands[1].began_s == result.commands[0].ended_s < result.commands[0].began_s + 5
    assert run([goto(3, 0, seconds=0.1), goto(0, 0)], finish_at_last_goto=True).outcome == "timeout"


@pytest.mark.parametrize(
    ("boxes", "command", "harm", "part"),
    [
        ([((-0.2, 0, -0.5), (1.4, 2, 1))], walk(4), "fell", "trunk"),
        ([((-0.2, 0, -0.5), (1.4, 2, 1)), ((1.7, 0, -0.9), (2.4, 2, 1))], walk(4), "misstep", "foot"),
        ([FLOOR, ((0.7, 0, 0.5), (0.2, 2, 0.2))], walk(2, 0.75), "hit", "trunk"),
        ([FLOOR, ((0.5, 0, 0.135), (0.03, 2, 0.03))], walk(5), "stuck", ""),
    ],
)
def test_harm(boxes, command, harm, part):
    with episode_of([command], boxes=boxes) as episode:
        press_on(episode)
        result = play(episode, 0, time.process_time())
    [found] = [each for each in result.harms if each.outcome == harm]
    assert found.part.endswith(part)
    assert 0.2 < found.position_m[0] < 1.2
    assert (result.outcome, result.success) == (result.harms[0].outcome, False)
    if harm == "fell":
        assert result.simulated_s == pytest.approx(found.time_s + 1, abs=0.009)


def test_a_robot_that_is_led_aside_has_strayed():
    with episode_of([walk(6, 0.6)]) as episode:
        while (outcome := episode.advance()) is None:
            episode.action.yaw_rate_offset_radps = 0.1
    assert outcome == "strayed"


def test_a_push_gives_its_impulse_to_the_robots_left():
    with episode_of([walk(3.5, 0, turn=0.5), walk(1, 0)], [Event(kind="push", at=4, size=10)]) as episode:
        while episode.scenario.events.pushed_s < 0:
            episode.tick()
        assert episode.time_s - episode.player.played[0].began_s == pytest.approx(4, abs=0.009)
        for _ in range(25):
            episode.tick()
        ahead_mps, left_mps, _ = episode.world.truth.velocity_mps @ episode.world.truth.rotation
    assert (abs(ahead_mps) < 0.1, 0.2 < left_mps < 0.5) == (True, True)


def test_sensor_events_begin_and_end_on_time():
    events = [
        Event(kind="yaw-jump", at=0.1, size=0.1, seconds=0.2),
        Event(kind="joint-offset", at=0.2, size=0.03),
        Event(kind="intruder", at=0.2, size=1.5, seconds=0.1),
    ]
    rows = []
    with episode_of([Command(verb="stop", seconds=1)], events) as episode:
        while not episode.player.played:
            episode.advance()
        truth, sensors = episode.world.truth, episode.world.sensors
        for _ in range(4):
            episode.advance()
            heading_rad = 2 * (sensors.quaternion[3] - truth.quaternion[3])
            offsets_rad = sensors.joint_rad - truth.joint_rad
            rows.append((round(heading_rad, 1), round(offsets_rad[0, 1], 3), len(episode.world.boxes)))
            assert np.count_nonzero(offsets_rad.round(3)) <= 1
            if len(episode.world.boxes) == 3:
                post = episode.world.boxes[-1]
                assert post.centre_m == pytest.approx((truth.position_m[0] + 1.5, 0, 0.5), abs=0.03)
                assert post.size_m.tolist() == [0.15, 0.3, 1.0]
            episode.advance()
    assert rows == [(0, 0, 2), (0.1, 0, 2), (0.1, 0.03, 3), (0, 0.03, 2)]


def test_camera_events_spoil_only_their_frames():
    events = [
        Event(kind="ghost-depth", at=0, size=0.2, seconds=2),
        Event(kind="old-stamps", at=2.2, size=0.2, seconds=0.2),
    ]
    ghosts, old = [], 0
    with episode_of([Command(verb="stop", seconds=1)], events, vision=True) as episode:
        while not episode.player.played:
            episode.advance()
        rig, spoil = episode.camera_rig, episode.scenario.events.distort
        rig.images = lambda time_s: episode.images  # The test takes every frame for itself.
        while episode.advance() is None:
            for exposure in (each for arrived in rig.arrivals(episode.time_s) for each in arrived):
                clean = rig.cameras[exposure.camera].render(exposure.truth, exposure.terrain)
                clean.depth[:] = 1000
                frame = spoil(exposure, clean._replace(depth=clean.depth.copy()))
                old += clean.time_s - frame.time_s == pytest.approx(0.2)
                if (frame.depth != clean.depth).any():
                    ghosts.append((exposure.camera, round((frame.depth == 500).mean(), 2)))
    assert ghosts == [(0, 0.2)] * 10
    assert old == 2 * 6
