"""Runs a policy on made-up observations, to time it and to see what it answers. Needs no torch."""

import time
from typing import NamedTuple

import numpy as np

from visloco.runtime.action_ranges import BODY_HIGH, BODY_LOW, BODY_RANGES, BODY_SIZE
from visloco.runtime.errors import InputError
from visloco.runtime.legacy_records import AnyRecord, blank
from visloco.runtime.policy import contract
from visloco.runtime.policy.network import Network
from visloco.runtime.records import GAITS, POLICY_PERIOD_S
from visloco.runtime.robot.laikago import HIP_BODY_M

STEP_BUDGET_US = 1e6 * POLICY_PERIOD_S / 2
RUNS, LONGEST_S = 1000, 3.0
STANDING_BODY = (0.36, 0, 0, 0, 0, 0, 1, 1)


class Findings(NamedTuple):
    runs: int
    p50_us: float  # of CPU time
    p99_us: float
    clamped: list[str]  # the outputs that left their range


def make_up(observation: AnyRecord, random: np.random.Generator) -> None:
    """A robot near its standing pose, over rough ground of which it has seen a random share."""
    feet_m, seen_share = HIP_BODY_M + np.array([0, 0, -STANDING_BODY[0]]), random.uniform(-0.1, 1.1)
    observation["depth"] = random.uniform(0.2, 3.0, observation["depth"].shape)
    observation["valid"] = random.uniform(size=observation["valid"].shape) < seen_share
    state = observation["state"]
    state[:] = random.normal(0, 0.02, state.shape)
    state[0] += STANDING_BODY[0]
    state[9:21] += feet_m.ravel()
    state[21:25], state[25:29], state[29:33] = 1, random.uniform(size=4), 0
    state[-BODY_SIZE:] += STANDING_BODY
    observation["command"] = random.uniform(0, 0.5), 0, 0, *np.eye(len(GAITS))[random.integers(len(GAITS))]
    observation["legs"] = random.normal(0, 0.02, observation["legs"].shape)
    observation["legs"][:, contract.NEUTRAL : contract.NEUTRAL + 3] += feet_m
    ground = observation["ground"]
    seen = random.uniform(size=ground[:, contract.SEEN].shape) < seen_share
    ground[:, contract.HEIGHT] = seen * random.normal(0, 0.03, seen.shape)
    ground[:, contract.SEEN] = ground[:, contract.FRESH] = seen


def _out_of_range(decision: AnyRecord) -> set[str]:
    body, reach_m = decision["body"], (contract.PATCH_AHEAD_M[-1], contract.PATCH_LEFT_M[-1])
    outside = (body < BODY_LOW - 1e-6) | (body > BODY_HIGH + 1e-6)
    names = {name for name, out in zip(BODY_RANGES, outside, strict=True) if out}
    return names | {"foothold"} if (np.abs(decision["foothold"]) - reach_m > 1e-6).any() else names


def examine(network: Network) -> Findings:
    observation, decision, random = (
        blank(contract.Observation.layout),
        blank(contract.Decision.layout),
        np.random.default_rng(0),
    )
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
            if not np.isfinite(decision[name]).all():
                raise InputError(f"{network.path}: its `{name}` is not finite for an ordinary observation")
        clamped |= _out_of_range(decision)
    p50_us, p99_us = (1e6 * np.percentile(times_s, (50, 99))).tolist()
    return Findings(len(times_s), p50_us, p99_us, sorted(clamped))
