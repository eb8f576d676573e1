"""Tries a robot with no policy and no cameras: it must rise, trot on level ground, and sit."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from visloco.runtime.config import Settings
from visloco.runtime.errors import VislocoError
from visloco.runtime.faults import fault_names
from visloco.runtime.record_types import Floats, Records, blank
from visloco.runtime.records import Action, Image, Mode, State, Verb
from visloco.runtime.robot.kinematics import standing_height_m
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import turn_z, vec
from visloco.sim_backend.evaluation.episode import BENCHMARK_SPEED_MPS, Episode
from visloco.sim_backend.evaluation.player import ENDS_A_WALK
from visloco.sim_backend.simulation import Simulation
from visloco.sim_backend.terrain.boxes import make_boxes
from visloco.sim_backend.terrain.course import Course, with_floor

DISTANCE_M = 3.0
SETTLING_S = 2.0  # The velocity is measured from this long after the walk begins.
STAGE_LIMIT_S = 15.0
LOWEST_STAND, HIGHEST_SIT = 0.85, 0.6  # These are shares of the standing height.


class Findings(NamedTuple):
    rise_s: float
    mean_speed_mps: float
    forward_error_rms_mps: float
    sideways_rms_mps: float
    torque_shares: list[float]  # The largest torque of the trot at hip, thigh and knee, over its limit.
    sit_s: float


class NeutralPilot:
    """It asks for the standing height, the gait's own timing, and the controller's neutral footholds."""

    def __init__(self, robot: Robot) -> None:
        self._action = action = blank(Action)
        action.height_m, action.swing_scale, action.dwell_scale = standing_height_m(robot), 1.0, 1.0
        action.foothold_seen[:] = True

    def step(self, states: Records[State], images: Records[Image]) -> Action:
        action, state = self._action, states[-1]
        action.time_s, action.number = state.time_s, action.number + 1
        action.step_number, action.foothold_odom_m = state.step_number, state.neutral_odom_m
        return action


def check_robot(settings: Settings, simulation: Simulation, seed: int = 0) -> Findings:
    """Raise a VislocoError that says what went wrong, if the robot does not get through."""
    ground = with_floor(make_boxes([((0.0, 0.0, -0.5), (40.0, 40.0, 1.0))]), -1.0)
    course, pilot = Course("level", ground, None, judge="field"), NeutralPilot(settings.robot.record())
    with Episode(course, seed, settings, pilot, simulation=simulation, vision=False, walk=False) as episode:
        rise_s = _run(episode, "rise", lambda: episode.state.mode == Mode.STANDING)
        if (share := _height_share(episode)) < LOWEST_STAND:
            raise VislocoError(f"it did not rise: its trunk got to only {share:.0%} of the standing height")
        episode.advance()  # The player sees that the robot stands, and gives no more commands.
        velocities_mps, torque_shares = _trot(episode)
        episode.send(Verb.STOP)
        _run(episode, "stop", lambda: episode.state.mode == Mode.STANDING)
        episode.send(Verb.SIT)
        sit_s = _run(episode, "sit", lambda: episode.state.mode == Mode.PASSIVE)
        if (share := _height_share(episode)) > HIGHEST_SIT:
            raise VislocoError(f"it did not sit: the motors let go at {share:.0%} of the standing height")
    errors_mps = velocities_mps - (BENCHMARK_SPEED_MPS, 0)
    forward_rms_mps, sideways_rms_mps = np.sqrt(np.mean(errors_mps**2, axis=0)).tolist()
    mean_speed_mps = float(velocities_mps[:, 0].mean())
    return Findings(rise_s, mean_speed_mps, forward_rms_mps, sideways_rms_mps, torque_shares, sit_s)


def _height_share(episode: Episode) -> float:
    robot = episode.world.robot
    return float(episode.world.truth.position_m[2] / (standing_height_m(robot) + robot.foot_radius_m))


def _trot(episode: Episode) -> tuple[Floats, list[float]]:
    """The true forward and sideways velocity at each tick, and the shares of the torque limits."""
    truth, began_s = episode.world.truth, episode.time_s
    start_x, velocities_mps, peaks_nm = float(truth.position_m[0]), [], np.zeros(3)

    def has_arrived() -> bool:
        np.maximum(peaks_nm, np.abs(episode.state.torque_nm).max(axis=0), out=peaks_nm)
        if episode.time_s > began_s + SETTLING_S:
            yaw_rad = math.atan2(truth.rotation[1, 0], truth.rotation[0, 0])
            velocities_mps.append(turn_z(vec(truth.velocity_mps), -yaw_rad)[:2])
        return bool(velocities_mps and truth.position_m[0] - start_x >= DISTANCE_M)

    episode.send(Verb.WALK)
    _run(episode, f"trot {DISTANCE_M:g} m", has_arrived)
    return np.array(velocities_mps), (peaks_nm / episode.world.robot.torque_limit_nm).tolist()


def _run(episode: Episode, task: str, is_done: Callable[[], bool]) -> float:
    """Tick until the task is done, and return how long that took."""
    began_s = episode.time_s
    while not is_done():
        episode.tick()
        if problem := _problem(episode, episode.time_s - began_s):
            raise VislocoError(f"it did not {task}: {problem}")
    return episode.time_s - began_s


def _problem(episode: Episode, elapsed_s: float) -> str | None:
    state, harms = episode.state, episode.judge.harms
    if state.mode == Mode.FAULT or state.faults & ENDS_A_WALK:
        return f"after {elapsed_s:.1f} s the controller reported {', '.join(fault_names(int(state.faults)))}"
    if harms:
        return f"after {elapsed_s:.1f} s the judge found {harms[0].outcome} ({harms[0].part})"
    if elapsed_s > STAGE_LIMIT_S:
        refusal = ", ".join(fault_names(int(state.refusal)))
        return f"the controller refused, for {refusal}" if refusal else f"it took over {STAGE_LIMIT_S:g} s"
    return None
