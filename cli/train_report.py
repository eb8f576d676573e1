"""What `visloco train` prints: a line for each round, and the table that ends a run."""

from collections.abc import Iterator

from rich.table import Table

from visloco.cli.eval_report import table_of
from visloco.policies.training.checkpoint import Entry
from visloco.policies.training.comparison import Comparison
from visloco.policies.training.run import CANDIDATE, POLICY, Run
from visloco.policies.training.tally import Tally, with_total


def describe_inheritance(run: Run) -> Iterator[str]:
    if run.rehearsed:
        yield f"Tasks of the starting policy that are rehearsed too: {len(run.rehearsed)}"
    for course in dict.fromkeys(task.course for task in run.inherited.missing):
        yield (
            f"The starting policy also knew {course}, which is not in the recipe's folder, "
            "so it is neither rehearsed nor compared"
        )


def describe_round(entry: Entry) -> str:
    parts = [f"{entry['episodes']} episodes" + (f" by the {entry['walker']}" if "walker" in entry else "")]
    for key, text in (("finished", "{:.0%} finished"), ("loss", "loss {:.3f}"), ("reward", "reward {:.3f}")):
        if entry.get(key) is not None:
            before = f" (before ARS {text.format(entry['before'][key])})" if "before" in entry else ""
            parts.append(text.format(entry[key]) + before)
    parts.append(f"{entry['seconds']:.0f} s")
    if "kept" in entry:
        parts.append("so the search is " + ("kept" if entry["kept"] else "dropped"))
    return ", ".join(parts)


def comparison_table(comparison: Comparison) -> Table:
    rows = [
        {
            "Task": tally.task,
            "Before": f"{tally.finished_before}/{tally.episodes}" if comparison.has_before else "-",
            "After": f"{tally.finished}/{tally.episodes}",
            "Verdict": _verdict(tally),
        }
        for tally in with_total(comparison.tallies)
    ]
    return table_of(rows)


def describe_loss(run: Run) -> str:
    if run.accepted is None and (run.folder / POLICY).exists():
        result = f"An earlier release wrote {run.folder / POLICY} with no comparison, so do not rely on it"
    else:
        result = f"It has not become {POLICY}, and is in {run.folder / CANDIDATE}"
    return (
        f"the new policy is worse than the old, as the table shows. {result}. "
        "Train into another folder, with smaller steps or more episodes"
    )


def _verdict(tally: Tally) -> str:
    if tally.is_worse:
        return "WORSE"
    if tally.is_better:
        return "better"
    return "may be chance" if tally.gained != tally.lost else ""
