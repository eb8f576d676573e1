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


def test_publishing_marks_each_target_and_keeps_the_rows_of_other_sections(everything, tmp_path):
    figure, page = everything.Figure, tmp_path / "page.md"
    page.write_text("# Method\n\n## Figures\n")
    first = {"link": [figure("old", 1)], "tick": [figure("slow", 2, "ms", at_most=1)]}
    for sections in (first, {"link": [figure("quick", 99.95, "%", (figure("peer", 1200),), at_least=99.9)]}):
        everything.refresh(page, everything.rows_of(sections))
    lines = [" ".join(line.split()) for line in page.read_text().splitlines()]
    assert (lines[0], len(lines)) == ("# Method", 10)
    assert lines[-2:] == [
        "| tick | slow | 2 ms | ≤ 1 ms | **missed** | |",
        "| link | quick | 99.95 % | ≥ 99.9 % | met | peer 1,200 |",
    ]
