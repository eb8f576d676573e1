"""Runs a policy on made-up observations, to time it and to see what it answers. Needs no torch."""

import time
from typing import NamedTuple

import numpy as np

from visloco.runtime.action_ranges import BODY_HIGH, BODY_LOW, BODY_RANGES
from visloco.runtime.errors import InputError
from visloco.runtime.policy import contract
from visloco.runtime.policy.contract import Decision, Observation
from visloco.runtime.policy.network import Network
from visloco.runtime.record_types import blank
from visloco.runtime.records import GAITS, POLICY_PERIOD_S
from visloco.runtime.robot.model import FORE, SIDE, STANDING_HEIGHT_M

STEP_BUDGET_US = 1e6 * POLICY_PERIOD_S / 2
RUNS, LONGEST_S = 1000, 3.0
STANDING_BODY = (STANDING_HEIGHT_M, 0, 0, 0, 0, 0, 1, 1)
# A policy sees any robot as if it had the Laikago's size, so one standing pose serves for all.
STANDING_FEET_M = np.column_stack([0.22 * FORE, 0.12 * SIDE, np.full(4, -STANDING_HEIGHT_M)])
ROUNDING = 1e-6


class Findings(NamedTuple):
    runs: int
    p50_us: float  # The times are CPU time.
    p99_us: float
    clamped: list[str]  # These outputs left their range.


def make_up(observation: Observation, random: np.random.Generator) -> None:
    """A robot near its standing pose, over rough ground of which it has seen a random share."""
    seen_share = random.uniform(-0.1, 1.1)
    observation.depth[:] = random.uniform(0.2, 3.0, observation.depth.shape)
    observation.valid[:] = random.uniform(size=observation.valid.shape) < seen_share
    state = observation.state
    state[:] = random.normal(0, 0.02, state.shape)
    state[contract.TRUNK_POSE] += STANDING_HEIGHT_M
    state[contract.FEET : contract.CONTACT] += STANDING_FEET_M.ravel()
    state[contract.CONTACT : contract.PHASE] = 1
    state[contract.PHASE : contract.AIRBORNE] = random.uniform(size=4)
    state[contract.AIRBORNE : contract.LAST_FOOTHOLD] = 0
    state[contract.LAST_BODY :] += STANDING_BODY
    observation.command[:] = random.uniform(0, 0.5), 0, 0, *np.eye(len(GAITS))[random.integers(len(GAITS))]
    observation.legs[:] = random.normal(0, 0.02, observation.legs.shape)
    observation.legs[:, contract.NEUTRAL : contract.LIFT_OFF] += STANDING_FEET_M
    ground = observation.ground
    seen = random.uniform(size=ground[:, contract.SEEN].shape) < seen_share
    ground[:, contract.HEIGHT] = seen * random.normal(0, 0.03, seen.shape)
    ground[:, contract.SEEN] = ground[:, contract.FRESH] = seen


def _out_of_range(decision: Decision) -> set[str]:
    body, reach_m = decision.body, (contract.PATCH_AHEAD_M[-1], contract.PATCH_LEFT_M[-1])
    outside = (body < BODY_LOW - ROUNDING) | (body > BODY_HIGH + ROUNDING)
    names = {name for name, out in zip(BODY_RANGES, outside, strict=True) if out}
    return names | {"foothold"} if (np.abs(decision.foothold) - reach_m > ROUNDING).any() else names


def examine(network: Network) -> Findings:
    observation, decision, random = blank(Observation), blank(Decision), np.random.default_rng(0)
    times_s: list[float] = []
    clamped: set[str] = set()
    while len(times_s) < RUNS and sum(times_s) < LONGEST_S:
        make_up(observation, random)
        began_s = time.thread_time()
        try:
            network.decide(observation, decision)
        except RuntimeError as error:
            raise network.failure(error) from error
        times_s.append(time.thread_time() - began_s)
        for name in network.outputs:
            if not np.isfinite(getattr(decision, name)).all():
                raise InputError(f"{network.path}: its `{name}` is not finite for an ordinary observation")
        clamped |= _out_of_range(decision)
    p50_us, p99_us = (1e6 * np.percentile(times_s, (50, 99))).tolist()
    return Findings(len(times_s), p50_us, p99_us, sorted(clamped))
