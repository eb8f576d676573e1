"""Times the MPC beside general QP solvers, on a corpus of problems and on generated walks.

Our time runs from the problem's record to the forces, from a cold start. A peer's time leaves out building
the matrices. PIQP, ProxQP and qpOASES take part if `piqp`, `proxsuite` and `casadi` are installed.
"""

import argparse
import contextlib
import io
import json
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from figures import Figure, Options, markdown, measure, rows_of, spread
from mpc_peers import installed_peers
from mpc_problems import corpus_problems, walking_problem

from visloco.runtime.control.mpc.active_set import Workspace, solve
from visloco.runtime.control.mpc.condensed import condense
from visloco.runtime.control.mpc.problem import Problem
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Records, blanks
from visloco.runtime.records import CONTROL_PERIOD_S

HORIZONS = (5, 10, 20, 40)
REPEATS = 5


@kernel
def solve_one(problems: Records[Problem], index: int, work: Records[Workspace]) -> bool:
    """Records travel in arrays, which Numba unpacks much faster than bare ones."""
    return solve(problems[index], work[0])


def our_calls(problems: Records[Problem], warm: bool = False) -> Iterator[Callable[[], bool]]:
    work = blanks(Workspace, 1, steps=problems["step_s"].shape[1])
    for index in range(len(problems)):
        if not warm:
            work.view(np.uint8).fill(0)
        yield partial(solve_one, problems, index, work)


def against_peers(problems: Records[Problem], exact_n: Floats, repeats: int) -> dict[str, Any]:
    programs, peers = [condense(problem) for problem in problems], installed_peers()
    contenders = {name: partial(map, peer, programs) for name, peer in peers.items()}
    with contextlib.redirect_stdout(io.StringIO()):  # qpOASES prints its licence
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


def our_figure(name: str, row: dict[str, Any]) -> Figure:
    return spread(name, row, Figure("failures", row["failures"]))


def corpus_figures(report: dict[str, Any]) -> Iterator[Figure]:
    yield our_figure("Build and solve, cold, on the corpus", report | report["visloco"])
    for name in installed_peers():
        error = Figure("forces within", report[name]["max_force_error_n"], "N")
        yield spread(f"`{name}`, solve alone", report[name], error)
    for rank, ratio in report["speedup"].items():
        yield Figure(f"Against the fastest peer at {rank}", ratio, "×", at_least=4)
    yield Figure("Largest error in a force", report["max_force_error_n"], "N", at_most=1e-3)
    for steps, row in report["horizons"].items():
        yield our_figure(f"The corpus with {steps} steps", row)
    yield Figure("Growth from 10 to 40 steps at p50", report["growth_10_to_40"], "×", at_most=6)


def walk_figures(report: dict[str, Any]) -> Iterator[Figure]:
    return (our_figure(f"Generated problems, {name}", row) for name, row in report["generated"].items())


def solves(options: Options) -> Iterator[Figure]:
    if path := options.corpus:
        report = against_peers(corpus_problems(path), np.load(path)["exact_grf"], REPEATS)
        yield from corpus_figures(report | over_horizons(path, REPEATS))
    yield from walk_figures(over_walks(REPEATS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="an .npz corpus of problems with their exact forces")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--repeats", type=int, default=REPEATS, choices=range(1, 100), metavar="N")
    options = parser.parse_args()
    try:
        problems, exact_n = corpus_problems(options.file), np.load(options.file)["exact_grf"]
    except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        parser.exit(2, f"{options.file}: not a corpus of MPC problems: {error}\n")
    report = against_peers(problems, exact_n, options.repeats) | over_horizons(options.file, options.repeats)
    if options.json:
        print(json.dumps(report | over_walks(options.repeats)))
    else:
        figures = [*corpus_figures(report), *walk_figures(over_walks(options.repeats))]
        print(markdown(rows_of({"mpc": figures})), end="")


if __name__ == "__main__":
    main()
