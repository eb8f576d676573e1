import ctypes
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import numpy as np

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Record, Records, blank, blanks

ROOT = Path(__file__).parents[2]


class Foot(Record):
    loaded: bool
    position_m: Annotated[Floats, 3]


class Stance(Record):
    moving: bool
    feet: Annotated[Records[Foot], 2]
    steps: int


class Plan(Record):
    first: Foot
    step_s: Annotated[Floats, "steps"]


def test_a_record_is_laid_out_like_a_c_struct():
    class CFoot(ctypes.Structure):
        _fields_ = (("loaded", ctypes.c_bool), ("position_m", ctypes.c_double * 3))

    class CStance(ctypes.Structure):
        _fields_ = (("moving", ctypes.c_bool), ("feet", CFoot * 2), ("steps", ctypes.c_int64))

    assert Stance.layout == np.dtype(CStance)


def test_a_named_size_is_filled_in():
    assert blank(Plan, steps=7).step_s.shape == (7,)


@kernel
def load_second_foot(stance):
    stance.feet[1].loaded = True
    stance.steps += 1


def test_python_and_kernels_write_to_the_array_but_not_to_a_copy():
    stances = blanks(Stance, 3)
    stances[1].feet[0].position_m = np.array([1.0, 2.0, 3.0])
    copy = stances[1].copy()
    load_second_foot(stances[1])
    assert stances["steps"].tolist() == [0, 1, 0]
    assert stances["feet"]["loaded"].tolist() == [[0, 0], [0, 1], [0, 0]]
    assert (copy.steps, copy.feet[0].position_m.tolist()) == (0, [1, 2, 3])


MISSPELT = """
from visloco.runtime.record_types import Record, Records

class Foot(Record):
    loaded: bool

class Leg(Record):
    foot: Foot

def read(leg: Leg, legs: Records[Leg]) -> None:
    print(leg.foot.loaded, legs["foot"]["loaded"], legs[0].foot)
    print(leg.foot.laoded)
    print(legs["foot"]["laoded"])
    print(leg["foot"])
"""


def test_mypy_finds_a_misspelt_field(tmp_path):
    (tmp_path / "misspelt.py").write_text(MISSPELT)
    command = [sys.executable, "-m", "mypy", "--cache-dir", tmp_path, tmp_path / "misspelt.py"]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in output.splitlines() if ": error:" in line] == ["12", "13", "14"]
