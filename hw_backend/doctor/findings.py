"""What a check of the doctor's gives back."""

import json
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from visloco.runtime.records import JOINTS, LEGS


class Finding(NamedTuple):
    name: str
    ok: bool
    text: str  # It says what was found and, if that is wrong, gives the fix.


def setting(table: str, name: str, value: object) -> str:
    return f"set {name} = {json.dumps(value)} under [{table}]"


def joint_names(chosen: NDArray[np.bool_]) -> str:
    return ", ".join(f"{LEGS[leg]} {JOINTS[joint]}" for leg, joint in np.argwhere(chosen))
