"""Detects the faults of the table, on every tick."""

from visloco.runtime.jit import kernel
from visloco.runtime.records import Record
from visloco.runtime.safety.faults import Fault

MAX_ROLL_RAD, MAX_PITCH_RAD = 0.7, 1.1
MAX_SOLVER_FAILURES = 5
MAX_ACTION_AGE_S = 0.25


@kernel
def detect_faults(sensors: Record, state: Record, action: Record) -> int:
    """`state` is that of the tick before."""
    upright = abs(state.rpy_rad[0]) < MAX_ROLL_RAD and abs(state.rpy_rad[1]) < MAX_PITCH_RAD
    fresh = action.number > 0 and sensors.time_s - action.time_s < MAX_ACTION_AGE_S
    return (
        int(sensors.estop) << Fault.ESTOP.value
        | int(sensors.brake_latched) << Fault.LINK_GAP.value
        | int(not upright and not state.brake) << Fault.TILT.value
        | int(state.solver_failures >= MAX_SOLVER_FAILURES) << Fault.SOLVER.value
        | int(not fresh) << Fault.POLICY_STALE.value
    )
