"""The manual's generated pages are current, and its tutorial does what it says."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


def test_the_reference_pages_are_current():
    for name, page in runpy.run_path(str(DOCS / "generate.py"))["PAGES"].items():
        assert (DOCS / name).read_text(encoding="utf-8") == page(), "run `python docs/generate.py`"
        assert "\nNone\n" not in page(), "a public method has no docstring"


def test_the_tutorial(tmp_path):
    pytest.importorskip("torch")
    pytest.importorskip("matplotlib")
    text = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    for name, contents in re.findall(r"as `(\S+)`:\n\n```\w+\n(.*?)```", text, re.DOTALL):
        (tmp_path / name).write_text(contents)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    output = ""
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines():
        result = subprocess.run(line, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True)
        print(line, result.stdout, result.stderr, sep="\n")
        assert result.returncode == 0
        assert all(promise in result.stdout for promise in re.findall(r'# prints "(.*)"', line))
        output += result.stdout
    assert re.search(r"^command +walk \(0\.\d+ m/s ahead, .* trot\)$", output, re.MULTILINE)
    assert re.search(r"^first foot +[FR][RL] slid ", output, re.MULTILINE)
    assert re.search(r"^map there +ground at a height of 0\.3\d m", output, re.MULTILINE)
    assert "runs/tune/policy.onnx against stock" in output
