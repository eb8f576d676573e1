"""The flat-ground figures: velocity error, touchdown error, standing drift and side pushes.

python benchmarks/flat.py [walk] [stand] [push] [--policy stock] [--robot go2] [--physics mujoco] [--json]

The benchmark's conditions hold, but for a friction of 1.0 and a delay of 2 ms.
With `--policy none` the robot walks blind, on its neutral footholds.
"""

import argparse
import json
from dataclasses import replace

import numpy as np

from visloco.runtime.records import CONTROL_PERIOD_S, LegState, Mode
from visloco.runtime.vectors import PITCH, ROLL, YAW, Z, euler_angles
from visloco.sim_backend.evaluation.episode import Episode
from visloco.sim_backend.evaluation.paper_judge import OUTCOMES
from visloco.sim_backend.evaluation.robot_check import NeutralPilot
from visloco.sim_backend.evaluation.trial import Trial
from visloco.sim_backend.simulation import choose_simulation

SPEEDS_MPS = (0.375, 0.8)
RAMP_S, MEASURE_FROM_S, MEASURE_TO_S = 1.0, 3.0, 13.0
PUSH_AT_S, PUSH_S, RECOVERY_S = 2.0, 0.1, 3.5
PHASES = (0.0, 0.25, 0.5, 0.75)
SETTLE_S = 1.0
LARGEST_PUSH_NS = 200
CONDITIONS = {"friction": 1.0, "delay_s": 0.002}
FALLEN_M, FALLEN_ROLL_RAD, FALLEN_PITCH_RAD = 0.2, 0.8, 1.0


class FellError(Exception):
    pass


def angles_rad(truth):
    return euler_angles(truth.quaternion)


def has_fallen(world):
    rpy_rad = angles_rad(world.truth)
    tilted = abs(rpy_rad[ROLL]) > FALLEN_ROLL_RAD or abs(rpy_rad[PITCH]) > FALLEN_PITCH_RAD
    return tilted or world.truth.position_m[Z] < FALLEN_M * world.robot.length_scale


def make_episode(trial, **options):
    if trial.policy != "none":
        return trial.episode(**options)
    pilot = NeutralPilot(trial.settings.robot.record())
    return Episode(
        trial.course(), trial.seed, trial.settings, pilot, vision=False, **trial.options(), **options
    )


def ticks(trial, duration_s, walk=True):
    """Yields the time since walking (or standing) began, and the episode. Raises if the robot falls."""
    with make_episode(trial, ignore=OUTCOMES, walk=walk) as episode:
        velocity_mps = episode.command.velocity_heading_mps
        velocity_mps[0] = 0.0
        while episode.state.mode != (Mode.WALKING if walk else Mode.STANDING):
            episode.tick()
            if episode.time_s > 15:
                raise FellError("the robot did not get going")
        for tick in range(round(duration_s / CONTROL_PERIOD_S)):
            time_s = tick * CONTROL_PERIOD_S
            velocity_mps[0] = trial.speed_mps * min(time_s / RAMP_S, 1.0)
            yield time_s, episode
            episode.tick()
            if has_fallen(episode.world) or episode.state.mode == Mode.FAULT:
                raise FellError(f"the robot fell or latched a fault after {time_s:.2f} s")


def planar(vector):
    return complex(vector[0], vector[1])


class Footfalls:
    """Each foot's first contact against its target at lift-off, with the odometry aligned at that instant."""

    def __init__(self, foot_radius_m):
        self._foot_radius_m = foot_radius_m
        self.errors_m, self.lift_offs_s = [], []
        self._swinging, self._airborne, self._targets_m = [False] * 4, [False] * 4, [None] * 4

    def update(self, time_s, state, truth):
        for leg in range(4):
            foot_m, swinging = truth.leg_points_m[leg, 2], state.leg_state[leg] == LegState.SWING
            if swinging and not self._swinging[leg]:
                turn = np.exp(1j * (angles_rad(truth)[YAW] - state.rpy_rad[YAW]))
                reach_m = planar(state.foothold_odom_m[leg] - state.position_odom_m)
                self._targets_m[leg] = planar(truth.position_m) + turn * reach_m
                if leg == 0:
                    self.lift_offs_s.append(time_s)
            self._swinging[leg] = swinging
            if foot_m[2] > self._foot_radius_m + 0.005:
                self._airborne[leg] = True
            elif self._airborne[leg] and truth.foot_load_n[leg] > 0:
                self._airborne[leg] = False
                if time_s >= MEASURE_FROM_S:
                    self.errors_m.append(abs(planar(foot_m) - self._targets_m[leg]))


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def measure_walk(trial):
    footfalls, velocities_mps, truth = Footfalls(trial.settings.robot.foot.radius_m), [], None
    for time_s, episode in ticks(trial, MEASURE_TO_S):
        if truth is not None:
            footfalls.update(time_s, episode.state, truth)  # the truth that this state was estimated from
        truth = episode.world.truth.copy()
        if time_s >= MEASURE_FROM_S:
            velocities_mps.append(planar(truth.velocity_mps) * np.exp(-1j * angles_rad(truth)[YAW]))
    return {
        "mean_speed_mps": float(np.mean(np.real(velocities_mps))),
        "forward_error_rms_mps": rms(np.real(velocities_mps) - trial.speed_mps),
        "sideways_rms_mps": rms(np.imag(velocities_mps)),
        "touchdown_error_rms_mm": 1e3 * rms(footfalls.errors_m),
        "touchdown_error_max_mm": 1e3 * max(footfalls.errors_m),
        "touchdowns": len(footfalls.errors_m),
        "cycle_s": float(np.median(np.diff(footfalls.lift_offs_s))),
    }


def measure_standing(trial, duration_s):
    """Drift counts from when the trunk has come to rest after rising."""
    standing = ticks(trial, SETTLE_S + duration_s, walk=False)
    track_m = np.array([planar(e.world.truth.position_m) for time_s, e in standing if time_s >= SETTLE_S])
    return {"duration_s": duration_s, "greatest_drift_mm": 1e3 * float(np.abs(track_m - track_m[0]).max())}


def survives(trial, at_s, impulse_ns):
    try:
        for time_s, episode in ticks(trial, at_s + RECOVERY_S):
            if at_s <= time_s < at_s + CONTROL_PERIOD_S:
                episode.world.push((0.0, impulse_ns / PUSH_S, 0.0), PUSH_S)
    except FellError:
        return False
    return True


def measure_pushes(trial):
    """The largest impulse survived: up in steps of 4 N·s until a fall, then of 1 from the last success."""
    cycle_s, largest_ns = measure_walk(trial)["cycle_s"], {}
    for phase in PHASES:
        impulse_ns, at_s = 0, PUSH_AT_S + phase * cycle_s
        for step_ns in (4, 1):
            while impulse_ns < LARGEST_PUSH_NS and survives(trial, at_s, impulse_ns + step_ns):
                impulse_ns += step_ns
        largest_ns[f"phase_{phase}_ns"] = impulse_ns
    return largest_ns | {"worst_ns": min(largest_ns.values())}


def attempt(measure, *arguments):
    try:
        return measure(*arguments)
    except FellError as error:
        return {"failed": str(error)}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=["walk", "stand", "push"])
    parser.add_argument("--policy", default="stock")
    parser.add_argument("--robot")
    parser.add_argument("--physics")
    parser.add_argument("--gait", default="trot")
    parser.add_argument("--seed", type=int, default=1_000_000)
    parser.add_argument("--stand-s", type=float, default=600.0)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    if unknown := set(args.parts) - {"walk", "stand", "push"}:
        parser.error(f"unknown part {unknown.pop()}; choose from walk, stand, push")
    settings, simulation = choose_simulation(None, args.robot, args.physics)
    trial = Trial(
        "flat", args.seed, settings, args.policy, args.gait, simulation=simulation, conditions=CONDITIONS
    )
    figures = {}
    if "walk" in args.parts:
        for speed_mps in SPEEDS_MPS:
            figures[f"walk_{speed_mps}"] = attempt(measure_walk, replace(trial, speed_mps=speed_mps))
    if "stand" in args.parts:
        figures["stand"] = attempt(measure_standing, trial, args.stand_s)
    if "push" in args.parts:
        figures["push"] = attempt(measure_pushes, trial)
    if args.json:
        print(json.dumps(figures))
        return
    for part, values in figures.items():
        print(part)
        for name, value in values.items():
            print(f"  {name:26}{value:{'.4g' if isinstance(value, float) else ''}}")


if __name__ == "__main__":
    main()
