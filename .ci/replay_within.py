"""Replays a recording from another kind of processor, and fails if it strays beyond rounding."""

import platform
import sys
from pathlib import Path

from visloco.runtime.policy.network import Network
from visloco.runtime.recording.reader import Recording
from visloco.runtime.recording.replay import Replay

TOLERANCES = {
    "control": {"torque_nm": 0.01, "position_odom_m": 0.001, "mode": 0, "faults": 0},
    "policy": {"foothold_odom_m": 0.001, "height_m": 0.001, "faults": 0},
}

recording = Recording(Path(sys.argv[1]))
replay = Replay(recording, recording.header.load_settings(), Network(recording.policy, Path("recorded")))
replay.run()
print(f"recorded on {recording.header.machine}; replayed on {platform.machine()}")
failed = False
for stage, tolerances in TOLERANCES.items():
    differences = getattr(replay, stage).differences
    for name, tolerance in tolerances.items():
        size = differences.fields[name].size if name in differences.fields else 0.0
        print(f"{stage} {name}: off by {size:.3g} of {tolerance:g} allowed, in {differences.steps} steps")
        failed = failed or size > tolerance or not differences.steps
sys.exit(failed)
