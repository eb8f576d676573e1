"""The commands and events of `wild`: all that the daemon accepts, in any order, heedless of the ground."""

import math
from collections.abc import Sequence

import numpy as np

from visloco.runtime.daemon.requests import MAX_SIDEWAYS_MPS, MAX_SPEED_MPS, MAX_TURN_RADPS
from visloco.runtime.record_types import Floats
from visloco.runtime.records import GAIT_CHOICES
from visloco.sim_backend.terrain.script import Command, Event

TOTAL_S, COMMAND_S = 20.0, (0.3, 6.0)

# What follows a walk. `again` asks for the same walk once more, which is how a halt gets overruled.
AFTER_WALK = {"walk": 0.6, "again": 0.18, "stop": 0.16, "sit": 0.06}
AGAIN_AFTER_STOP = 0.4
STAND_AFTER_SIT = 0.9  # Otherwise the operator first asks the lying robot to walk.
SITTING_S = 5.0  # A `stand` that comes sooner after a `sit` may be refused, so the operator asks again.
WAYS = {"forward": 0.7, "reverse": 0.15, "on the spot": 0.15}
SIDESTEP_SHARE, TURN_SHARE = 0.35, 0.45
OVERSHOOT = 1.1  # A stick is pushed this far past its end, so that the limits themselves are asked for.

EVENT_SHARE = 0.2
EVENT_AT_S, EVENT_S = (0.0, 15.0), (0.2, 5.0)
LASTING_SHARE = 0.5
EVENT_SIZES = {
    "yaw-jump": (-math.pi, math.pi),
    "old-stamps": (0.0, 0.4),
    "ghost-depth": (0.0, 0.3),
    "joint-offset": (-0.4, 0.4),
    "intruder": (0.0, 1.0),  # Past the stopping distance.
}
NOSE_M, STOPPING_S = 0.6, 1.0  # The stopping distance is the first, plus the travel in the second.

ROUTE_STEP_S = 0.1


def _pick(random: np.random.Generator, shares: dict[str, float]) -> str:
    return str(random.choice(list(shares), p=list(shares.values())))


def _stick(random: np.random.Generator, limit: float) -> float:
    return float(np.clip(random.uniform(-OVERSHOOT, OVERSHOOT), -1, 1)) * limit


def _walk(random: np.random.Generator, seconds: float) -> Command:
    way = _pick(random, WAYS)
    sidesteps, turns = random.random() < SIDESTEP_SHARE, random.random() < TURN_SHARE
    if way == "on the spot" and not (sidesteps or turns):
        sidesteps, turns = random.permutation([True, False]).tolist()
    speed_mps = abs(_stick(random, MAX_SPEED_MPS))
    return Command(
        verb="walk",
        seconds=seconds,
        speed={"forward": speed_mps, "reverse": -speed_mps, "on the spot": 0.0}[way],
        sideways=_stick(random, MAX_SIDEWAYS_MPS) if sidesteps else 0.0,
        turn=_stick(random, MAX_TURN_RADPS) if turns else 0.0,
        gait=GAIT_CHOICES[random.integers(len(GAIT_CHOICES))],
    )


def _next_move(random: np.random.Generator, last_verb: str, sitting: bool) -> str:
    if sitting:
        return "stand" if random.random() < STAND_AFTER_SIT else "walk"
    if last_verb == "walk":
        return _pick(random, AFTER_WALK)
    return "again" if random.random() < AGAIN_AFTER_STOP else "walk"


def draw_commands(random: np.random.Generator) -> tuple[Command, ...]:
    last_walk = _walk(random, random.uniform(*COMMAND_S))
    commands, sitting, sat_s = [last_walk], False, 0.0
    while (left_s := TOTAL_S - sum(command.seconds for command in commands)) >= COMMAND_S[0]:
        move, seconds = (
            _next_move(random, commands[-1].verb, sitting),
            min(random.uniform(*COMMAND_S), left_s),
        )
        if move == "walk":
            last_walk = _walk(random, seconds)
        if move in ("walk", "again"):
            commands.append(last_walk.model_copy(update={"seconds": seconds}))
        else:
            commands.append(Command.model_validate({"verb": move, "seconds": seconds}))
        if move == "sit":
            sitting, sat_s = True, 0.0
        elif move == "stand" and sat_s >= SITTING_S:
            sitting = False
        sat_s += seconds
    return tuple(commands)


def draw_events(random: np.random.Generator, commands: Sequence[Command]) -> tuple[Event, ...]:
    if random.random() >= EVENT_SHARE:
        return ()
    kind, at_s = str(random.choice(list(EVENT_SIZES))), random.uniform(*EVENT_AT_S)
    size = random.uniform(*EVENT_SIZES[kind])
    if kind == "intruder":
        size += NOSE_M + STOPPING_S * _top_speed_mps(commands, at_s - STOPPING_S, at_s + STOPPING_S)
    seconds = None if random.random() < LASTING_SHARE else random.uniform(*EVENT_S)
    return (Event.model_validate({"kind": kind, "at": at_s, "size": size, "seconds": seconds}),)


def _top_speed_mps(commands: Sequence[Command], from_s: float, to_s: float) -> float:
    speed_mps, start_s = 0.0, 0.0
    for command in commands:
        if start_s <= to_s and start_s + command.seconds >= from_s:
            speed_mps = max(speed_mps, command.speed or 0.0)
        start_s += command.seconds
    return speed_mps


def asked_route_m(commands: Sequence[Command]) -> Floats:
    """Rows of x and y, where a robot would go if it did just as it is told."""
    velocities = [(command.speed or 0.0, command.sideways, command.turn) for command in commands]
    counts = [round(command.seconds / ROUTE_STEP_S) for command in commands]
    ahead_m, left_m, turn_rad = np.repeat(velocities, counts, axis=0).T * ROUTE_STEP_S
    route_m = np.cumsum((ahead_m + 1j * left_m) * np.exp(1j * (np.cumsum(turn_rad) - turn_rad / 2)))
    return np.column_stack([route_m.real, route_m.imag])
