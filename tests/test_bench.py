"""The table of `make bench`. No time is asserted here."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture
def everything(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module("everything")


def test_every_section_still_imports(everything):
    for module, function in (name.split(".") for name in everything.SECTIONS.values()):
        assert callable(getattr(importlib.import_module(module), function))


def test_a_broken_section_says_why_and_the_next_one_runs(tmp_path):
    options = ["policy", "link", "--policy", tmp_path / "absent.onnx", "--json", tmp_path / "out.json"]
    result = subprocess.run(
        [sys.executable, BENCHMARKS / "everything.py", *options], capture_output=True, text=True
    )
    (broken,), (pair,) = json.loads((tmp_path / "out.json").read_text())["sections"].values()
    assert (broken["met"], "absent.onnx: No such file" in broken["name"]) == (False, True)
    assert pair["met"] == (0 < pair["value"] <= pair["at_most"])
    assert pair["name"] in result.stdout


def test_publishing_keeps_the_rows_of_other_sections_and_no_stale_ones(everything, tmp_path, capsys):
    figure, page = everything.Figure, tmp_path / "page.md"
    page.write_text("# Performance\n\n## Figures\n\n## Method\n\n| a | table |\n")
    delay, cost = "`cmd_vel` to the control tick, p99", "The ROS 2 bridge while walking"
    tick = figure("Tick, p99", 2, "ms", (figure("p50", 1, "ms"),), at_most=1)
    first = {"ros": [figure(delay, 9, "ms"), figure(cost, 4, "%")], "daemon": [tick, figure("minor", 1)]}
    everything.publish(page, "One computer", first)
    capsys.readouterr()
    everything.publish(page, "One computer", {"ros": [figure(delay, 7, "ms")]})
    assert [line for line in page.read_text().splitlines() if line] == [
        *("# Performance", "## Figures", "One computer.", "| Figure | Measured | Section |", "|---|---|---|"),
        "| A control tick in the daemon, p99 | 2 ms (p50 1 ms) | `daemon` |",
        "| From `cmd_vel` to the control tick, p99 | 7 ms | `ros` |",
        *("## Method", "| a | table |"),
    ]
    assert cost in capsys.readouterr().err
