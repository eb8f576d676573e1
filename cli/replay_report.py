"""What a replay found, as lines for people and as JSON for scripts."""

import math
from typing import Any

from visloco.runtime.daemon.version import release
from visloco.runtime.policy.network import Network
from visloco.runtime.recording.differences import NOTABLE_MOVE_M, Difference, Differences, FootholdMoves
from visloco.runtime.recording.header import Names, machine
from visloco.runtime.recording.reader import Recording
from visloco.runtime.recording.replay import Replay
from visloco.runtime.records import CONTROL_PERIOD_S, JOINTS, LEGS

REPORT_VERSION = 1
# Only these of control's fields are shown, since the rest follow from them.
SHOWN = ("mode", "faults", "contact", "position_odom_m", "velocity_odom_mps", "torque_nm")


def replay_lines(names: Names, run: Replay, stages: dict[str, Differences], took_s: float) -> list[str]:
    lines = _coverage(stages, run.recorded_ticks, took_s)
    if not any(stage.fields for stage in stages.values()):
        return [*lines, "identical: the same torques, bit for bit"]
    return lines + _changes(stages, names) + _moves(run.policy.footholds)


def replay_report(
    recording: Recording, network: Network | None, run: Replay, stages: dict[str, Differences]
) -> dict[str, Any]:
    header, moves, first = recording.header, run.policy.footholds, None
    if any(stage.fields for stage in stages.values()):
        name, difference = _first_difference(stages)
        first = {"stage": name, **_difference_report(difference)}
    furthest = [
        {"leg": LEGS[move.leg], "tick": move.tick, "shift_odom_m": list(map(_finite, move.shift_odom_m))}
        for move in moves.largest
    ]
    return {
        "version": REPORT_VERSION,
        "identical": first is None,
        "first_difference": first,
        "robot": header.robot,
        "recorded": header.model_dump(include={"release", "machine", "policy_sha256"}),
        "replayed": {"release": release(), "machine": machine(), "policy_sha256": network and network.sha256},
        "recorded_ticks": int(run.recorded_ticks),
        **{name: _stage_report(stage) for name, stage in stages.items()},
        "footholds": {"touchdowns": moves.touchdowns, "moved": moves.moved, "furthest": furthest},
        "notes": recording.notes,
    }


def _stage_report(stage: Differences) -> dict[str, Any]:
    fields = {
        name: {
            "steps": spread.steps,
            "first": _difference_report(spread.first),
            "largest": _difference_report(spread.largest),
        }
        for name, spread in stage.fields.items()
    }
    span = [stage.first_tick, stage.last_tick] if stage.steps else None
    return {"steps": stage.steps, "ticks": span, "differences": fields}


def _difference_report(difference: Difference) -> dict[str, Any]:
    return {
        "tick": difference.tick,
        "time_s": round(difference.tick * CONTROL_PERIOD_S, 6),
        "field": difference.name,
        "index": difference.place,
        "recorded": _finite(difference.recorded),
        "replayed": _finite(difference.replayed),
    }


def _finite(number: float) -> float | None:
    """JSON has no other numbers."""
    return number if math.isfinite(number) else None


def _first_difference(stages: dict[str, Differences]) -> tuple[str, Difference]:
    firsts = [(name, spread.first) for name, stage in stages.items() for spread in stage.fields.values()]
    # On one tick, control comes before the policy step that answers it.
    return min(firsts, key=lambda pair: (pair[1].tick, pair[0], pair[1].name not in SHOWN))


def _coverage(stages: dict[str, Differences], recorded_ticks: int, took_s: float) -> list[str]:
    lines = [
        f"{name:<8} {stage.steps} steps, from {_when(stage.first_tick)} to {_when(stage.last_tick)}"
        if stage.steps
        else f"{name:<8} not replayed"
        for name, stage in stages.items()
    ]
    ticks = stages["control"].steps
    if ticks < recorded_ticks:
        lines[0] += f"; {recorded_ticks - ticks} more came before a snapshot"
    return [*lines, f"replayed at {ticks * CONTROL_PERIOD_S / took_s:.0f} × real time"]


def _changes(stages: dict[str, Differences], names: Names) -> list[str]:
    name, first = _first_difference(stages)
    lines = [f"first difference: {name} at {_when(first.tick)}, tick {first.tick}: {_describe(first, names)}"]
    for name, stage in stages.items():
        for field, spread in stage.fields.items():
            if field in ("mode", "faults"):
                what = f"first at {_when(spread.first.tick)}: {_describe(spread.first, names)}"
            else:
                what = f"by up to {spread.size:.3g}, at {_when(spread.largest.tick)}"
            if name == "policy" or field in SHOWN:
                lines.append(f"  {name:<8} {field:<28} {spread.steps:>7} steps differ, {what}")
    return lines


def _moves(moves: FootholdMoves) -> list[str]:
    lines = [f"{moves.moved} of {moves.touchdowns} footholds move by over {NOTABLE_MOVE_M} m; the furthest:"]
    for move in moves.largest:
        x_m, y_m, z_m = move.shift_odom_m
        lines.append(f"  {LEGS[move.leg]} at {_when(move.tick)}: x {x_m:+.3f}, y {y_m:+.3f}, z {z_m:+.3f} m")
    return lines if moves.moved else []


def _describe(difference: Difference, names: Names) -> str:
    _, name, index, *values = difference
    place = [str(part) for part in index]
    if name == "torque_nm":
        place = [LEGS[index[0]], JOINTS[index[1]]]
    words = {"mode": names.mode, "faults": lambda bits: "+".join(names.faults(bits)) or "none"}.get(
        name, repr
    )
    recorded, replayed = map(words, values)
    subscript = f"[{', '.join(place)}]" if place else ""
    return f"{name}{subscript} was {recorded}, and is now {replayed}"


def _when(tick: int) -> str:
    return f"{tick * CONTROL_PERIOD_S:.3f} s"
