"""Times the MPC beside general QP solvers, on a corpus of problems and on generated walks.

Our time runs from the problem's record to the forces, from a cold start. A peer's time leaves out building
the matrices. PIQP, ProxQP and qpOASES take part if `piqp`, `proxsuite` and `casadi` are installed.
"""

import argparse
import contextlib
import io
import json
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from mpc_peers import installed_peers
from mpc_problems import corpus_problems, walking_problem

from visloco.runtime.control.mpc.active_set import solve, workspace_layout
from visloco.runtime.control.mpc.condensed import condense
from visloco.runtime.jit import kernel
from visloco.runtime.records import CONTROL_PERIOD_S, Floats, Records

HORIZONS = (5, 10, 20, 40)
Calls = Callable[[], Iterable[Callable[[], Any]]]


@kernel
def solve_one(problems: Records, index: int, work: Records) -> bool:
    """Records travel in arrays, which Numba unpacks much faster than bare ones."""
    return solve(problems[index], work[0])


def our_calls(problems: Records, warm: bool = False) -> Iterator[Callable[[], bool]]:
    work = np.zeros(1, workspace_layout(problems["step_s"].shape[1]))
    for index in range(len(problems)):
        if not warm:
            work.view(np.uint8).fill(0)
        yield partial(solve_one, problems, index, work)


def measure(contenders: dict[str, Calls], repeats: int) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """Percentiles over the problems of each one's median thread time in µs, and the answers."""
    times_us: dict[str, list[float]] = {name: [] for name in contenders}
    answers: dict[str, list[Any]] = {}
    for _ in range(repeats):
        for name, calls in contenders.items():
            answers[name] = []
            for call in calls():
                start_ns = time.thread_time_ns()
                answer = call()
                times_us[name].append((time.thread_time_ns() - start_ns) / 1e3)
                answers[name].append(answer)
    medians = {name: np.median(np.reshape(times, (repeats, -1)), axis=0) for name, times in times_us.items()}
    return {
        name: {f"p{q}": round(np.percentile(us, q), 1) for q in (50, 99)} for name, us in medians.items()
    }, answers


def against_peers(problems: Records, exact_n: Floats, repeats: int) -> dict[str, Any]:
    programs, peers = [condense(problem) for problem in problems], installed_peers()
    contenders = {name: partial(map, peer, programs) for name, peer in peers.items()}
    report, answers = measure({"visloco": partial(our_calls, problems), **contenders}, repeats)
    down = problems["stance"][:, 0] != 0
    for name in peers:
        first_n = np.concatenate([u[: 3 * feet.sum()] for u, feet in zip(answers[name], down, strict=True)])
        report[name]["max_force_error_n"] = abs(first_n - exact_n[down].ravel()).max()
    error_n = report["visloco"]["max_force_error_n"] = abs(problems["force_n"][:, 0] - exact_n).max()
    best = {q: min(report[name][q] for name in peers) for q in ("p50", "p99")}
    return {
        "problems": len(problems),
        "failures": answers["visloco"].count(False),
        "max_force_error_n": error_n,
        **report,
        "speedup": {q: round(best[q] / report["visloco"][q], 1) for q in best},
    }


def over_horizons(path: Path, repeats: int) -> dict[str, Any]:
    calls = {str(steps): partial(our_calls, corpus_problems(path, steps)) for steps in HORIZONS}
    report = ours_alone(calls, repeats)
    return {"horizons": report, "growth_10_to_40": round(report["40"]["p50"] / report["10"]["p50"], 1)}


def over_walks(repeats: int) -> dict[str, Any]:
    """Half a second each of standing and of the three gaits, with friction and motor limits."""
    calls = {}
    for name, push in {"walking": 1, "pushed": 8}.items():
        ticks = [(seed, tick * CONTROL_PERIOD_S) for seed in range(12) for tick in range(125)]
        problems = np.array([walking_problem(seed, push=push, time_s=time_s) for seed, time_s in ticks])
        calls[f"{name}, cold"] = partial(our_calls, problems)
        calls[f"{name}, warm"] = partial(our_calls, problems, warm=True)
    return {"generated": ours_alone(calls, repeats)}


def ours_alone(calls: dict[str, Any], repeats: int) -> dict[str, Any]:
    report, answers = measure(calls, repeats)
    return {name: {**row, "failures": answers[name].count(False)} for name, row in report.items()}


def print_table(report: dict[str, Any]) -> None:
    rows = {name: report[name] for name in ("visloco", *installed_peers())}
    rows |= {f"{steps} steps": row for steps, row in report["horizons"].items()} | report["generated"]
    print(f"{'':16}{'p50 µs':>10}{'p99 µs':>10}")
    for name, row in rows.items():
        note = (
            f"{row['failures']} failures" if "failures" in row else f"within {row['max_force_error_n']:.1e} N"
        )
        print(f"{name:16}{row['p50']:10.1f}{row['p99']:10.1f}   {note}")
    print("{p50} × the fastest peer at p50, {p99} × at p99".format(**report["speedup"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="an .npz corpus of problems with their exact forces")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--repeats", type=int, default=5, choices=range(1, 100), metavar="N")
    options = parser.parse_args()
    try:
        problems, exact_n = corpus_problems(options.file), np.load(options.file)["exact_grf"]
    except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        parser.exit(2, f"{options.file}: not a corpus of MPC problems: {error}\n")
    with contextlib.redirect_stdout(io.StringIO()):  # qpOASES prints its licence
        report = against_peers(problems, exact_n, options.repeats)
    report |= over_horizons(options.file, options.repeats) | over_walks(options.repeats)
    if options.json:
        print(json.dumps(report))
    else:
        print_table(report)


if __name__ == "__main__":
    main()
