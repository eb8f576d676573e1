"""Why the robot cannot walk on: what blocks its path, and what is wrong with its next footholds."""

from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.perception.camera_view import CameraView, seen_through
from visloco.runtime.perception.elevation_map import ElevationMap, highest_near
from visloco.runtime.perception.frames import SEEN_THROUGH_M
from visloco.runtime.records import Action, LegState, State
from visloco.runtime.robot.model import Robot
from visloco.runtime.safety.path import Blocker, Path
from visloco.runtime.vectors import UP, Vec, cross, turn_z, vec

LANDING_NEXT_S = 0.36
MOST_ASIDE_M, MOST_ASIDE_TOGETHER_M = 0.155, 0.19
SPARSE_STRAIN = 1.35  # Among piles, it takes this much more to change from one row to the next.
VOID_PAST_M, VOID_BELOW_M, VOID_ASIDE_M = (0.12, 0.22), 0.08, (-0.06, 0.0, 0.06)


@kernel
def _sees_void(view: CameraView, edge: Vec, ahead: Vec) -> bool:
    """Whether the camera sees through where the ground would go on. Else it may only be hidden."""
    for left_m in VOID_ASIDE_M:
        place, is_void = edge + cross(UP, ahead) * left_m - UP * VOID_BELOW_M, True
        for past_m in VOID_PAST_M:
            is_void &= seen_through(view, place + ahead * past_m, SEEN_THROUGH_M)
        if is_void:
            return True
    return False


@kernel
def fault_of(path: Path, elevation: ElevationMap, view: CameraView) -> int:
    place, towards = vec(path.blocked_odom_m), vec(path.blocked_towards_odom)
    if path.blocker == Blocker.NONE:
        return 0
    if path.blocker == Blocker.OBLIQUE_GAP:
        return Fault.DROP.value
    if path.blocker == Blocker.TOO_STEEP:
        return Fault.TOO_STEEP.value
    if path.blocker == Blocker.OBSTACLE or highest_near(elevation, place, 4) > place.z + VOID_BELOW_M:
        return Fault.WALL.value
    return Fault.DROP.value if _sees_void(view, place, towards) else Fault.UNSEEN_GROUND.value


@kernel
def lacks_foothold(action: Action, state: State) -> bool:
    """Whether a leg that is about to lift has nowhere to go."""
    for leg in range(4):
        if (
            state.leg_state[leg] == LegState.STANCE
            and state.phase[leg] > 0.9
            and not action.foothold_seen[leg]
        ):
            return True
    return False


@kernel
def is_strained(action: Action, state: State, robot: Robot) -> bool:
    """Whether the next feet to land have been sent so far aside that the trunk would tip off them."""
    total_m, scale = 0.0, robot.length_scale * (SPARSE_STRAIN if action.sparse_ground else 1.0)
    for leg in range(4):
        if state.touchdown_in_s[leg] < LANDING_NEXT_S * robot.time_scale:
            offset = vec(action.foothold_odom_m[leg]) - vec(state.neutral_odom_m[leg])
            aside_m = turn_z(offset, -state.rpy_rad[2]).y / scale
            if abs(aside_m) > MOST_ASIDE_M:
                return True
            total_m += aside_m
    return abs(total_m) > MOST_ASIDE_TOGETHER_M
