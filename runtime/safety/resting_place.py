"""Finds how the trunk can lie on the mapped ground while the feet stay where they are.

It tries the trunk at several places along its heading, and lets it down onto the map at each. A place is safe
if the belly rests firmly there, and if the legs can follow it down and lift it again.
"""

import math
from typing import Annotated

from visloco.runtime.jit import kernel
from visloco.runtime.perception.elevation_map import CELL_M, ElevationMap, cell_of, height_in, highest_near
from visloco.runtime.record_types import Floats, Record
from visloco.runtime.records import Action, LegState, Mode, Rest, State
from visloco.runtime.robot.kinematics import joint_angles, leg_points, standing_height_m
from visloco.runtime.robot.lying import (
    Pose,
    belly_below_m,
    on_way_down,
    pose_of_feet,
    support_margin_m,
    to_body,
    to_odom,
)
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import UP, YAW, Vec, X, Y, clamp, norm, put, turn_z, vec

# Lengths are for the Laikago, and scale with the legs.
SAMPLES, MIDDLE = 65, 30  # The ground's profile has so many samples. This one is at the middle of the feet.
FIRST_PLACE, PLACES = MIDDLE - 2, 15
BELLY_SAMPLES = 19  # No belly reaches further from its middle.
RIGHT, CENTRE, LEFT = range(3)  # The strips of the belly.
STRIP_SHARE = 0.7  # The outer strips lie this far from the belly's centre line to its sides.
PITCH_RANGE_RAD, BISECTIONS = 0.45, 7
OVERHANG_SAMPLES = 1  # The belly must be borne further than this ahead of its middle, and as far behind.
CHECKED_PROGRESS = (0.6, 0.8, 1.0)
CALF_SHARES = (0.0, 0.3, 0.6)  # Of the way from the knee to the foot.
TOUCHING_M = 0.025
# The tread is measured so far beyond the trunk's lower corner, and so far before it. The corner lands up to
# 4 cm further downhill than planned, and the trunk slides if it misses the tread.
TREAD_SAMPLES, RUN_SAMPLES = 2, 3

# Each of these alone makes a risk of 1, and a place is safe below that.
TEETER_M = 0.025  # The ground under the belly's middle is this much higher than that which bears its ends.
ROCKING_SHARE = 0.7
ROLL_RAD = 0.3
SLIDING_RAD = 0.41
OUT_OF_REACH_M = 0.045
IN_THE_GROUND_M = 0.045
LEAST_MARGIN_M, WANTED_MARGIN_M = 0.012, 0.06  # From the weight to the edge of the feet.

HOPELESS_RISK, MOST_RISK = 3.0, 10.0
RISK_PER_M = 0.5  # Of two places that are alike, the nearer is better.
LEAST_SEEN_SHARE = 0.2
LEVEL_M = 0.02


class RestingPlaces(Record):
    """Working space."""

    ground_m: Annotated[Floats, 3, SAMPLES]  # By strip. It is minus infinity where nothing was seen.
    feet_odom_m: Annotated[Floats, 4, 3]


@kernel
def _sample_m(robot: Robot) -> float:
    return CELL_M * robot.length_scale


@kernel
def _strip_m(robot: Robot) -> float:
    return float(STRIP_SHARE * robot.trunk_size_m[Y] / 2)


@kernel
def _beside(feet: Pose, ahead_m: float, left_m: float) -> Vec:
    return feet.position_m + turn_z(Vec(ahead_m, left_m, 0.0), feet.rpy_rad.z)


@kernel
def _read_profile(places: RestingPlaces, elevation: ElevationMap, feet: Pose, robot: Robot) -> float:
    """Returns the share of the samples between the feet at which the map has ground."""
    seen = between = 0
    for strip in range(3):
        for sample in range(SAMPLES):
            ahead_m, height_m = (sample - MIDDLE) * _sample_m(robot), -math.inf
            for cells in range(-1, 2):
                point = _beside(feet, ahead_m, (strip - CENTRE) * _strip_m(robot) + cells * CELL_M)
                height_m = max(height_m, highest_near(elevation, point, 0))
            places.ground_m[strip, sample] = height_m
            if abs(ahead_m) < robot.hip_body_m[0, X]:
                between += 1
                seen += height_m > -math.inf
    return seen / between


@kernel
def _touching_height_m(ground_m: float, samples_ahead: int, pitch_rad: float, robot: Robot) -> float:
    """The trunk's height at which its belly would touch one sample, or minus infinity if it passes it by."""
    cosine, sine, below_m = math.cos(pitch_rad), math.sin(pitch_rad), belly_below_m(robot)
    along_m = (samples_ahead * _sample_m(robot) + below_m * sine) / cosine
    if abs(along_m - robot.trunk_centre_body_m[X]) > robot.trunk_size_m[X] / 2:
        return -math.inf
    return ground_m + along_m * sine + below_m * cosine


@kernel
def _touching_heights_m(ground_m: Floats, place: int, pitch_rad: float, robot: Robot) -> Vec:
    """The trunk's heights at which the rear, the middle and the front of the belly would touch a strip."""
    rear_m = middle_m = front_m = -math.inf
    for ahead in range(-BELLY_SAMPLES, BELLY_SAMPLES + 1):
        height_m = _touching_height_m(ground_m[place + ahead], ahead, pitch_rad, robot)
        if ahead < -OVERHANG_SAMPLES:
            rear_m = max(rear_m, height_m)
        elif ahead > OVERHANG_SAMPLES:
            front_m = max(front_m, height_m)
        else:
            middle_m = max(middle_m, height_m)
    return Vec(rear_m, middle_m, front_m)


@kernel
def _sliding_rad(ground_m: Floats, place: int, lying: Pose, robot: Robot) -> float:
    """The friction angle that keeps the trunk from sliding.

    On a ramp or the edges of a stair, that is its whole pitch. If its lower corner stands on a level tread,
    it is only the share of the pitch that is the edge's share of the weight.
    """
    pitch_rad = lying.rpy_rad.y
    uphill, corner, edge, edge_m = 1 if pitch_rad < 0 else -1, 0, 0, -math.inf
    for away in range(1, BELLY_SAMPLES + 1):
        if _touching_height_m(0.0, -uphill * away, pitch_rad, robot) > -math.inf:
            corner = away
        height_m = _touching_height_m(ground_m[place + uphill * away], uphill * away, pitch_rad, robot)
        if height_m > edge_m:
            edge, edge_m = away, height_m
    below = place - uphill * corner
    tread_m = max(ground_m[below - uphill * TREAD_SAMPLES], ground_m[below - uphill * (TREAD_SAMPLES + 1)])
    gap_m = lying.position_m.z - _touching_height_m(tread_m, -uphill * corner, pitch_rad, robot)
    if gap_m > TOUCHING_M * robot.length_scale:
        return abs(pitch_rad)
    inner_m = max(ground_m[below + uphill * RUN_SAMPLES], ground_m[below + uphill * (RUN_SAMPLES + 1)])
    tread_rad = clamp(
        math.atan2(inner_m - tread_m, (RUN_SAMPLES + 1 + TREAD_SAMPLES) * _sample_m(robot)),
        0.0,
        abs(pitch_rad),
    )
    return tread_rad + (abs(pitch_rad) - tread_rad) * corner / (corner + edge)


@kernel
def _let_down(places: RestingPlaces, place: int, feet: Pose, robot: Robot) -> tuple[Pose, float]:
    """The pose in which both ends of the belly touch the ground, and the risk that it tips from there."""
    pitch_rad, step_rad = feet.rpy_rad.y, PITCH_RANGE_RAD
    for _ in range(BISECTIONS):
        step_rad /= 2
        rear_m = front_m = -math.inf
        for strip in range(3):
            touching_m = _touching_heights_m(places.ground_m[strip], place, pitch_rad, robot)
            rear_m, front_m = max(rear_m, touching_m.x), max(front_m, touching_m.z)
        pitch_rad += step_rad if rear_m > front_m else -step_rad
    right = _touching_heights_m(places.ground_m[RIGHT], place, pitch_rad, robot)
    centre = _touching_heights_m(places.ground_m[CENTRE], place, pitch_rad, robot)
    left = _touching_heights_m(places.ground_m[LEFT], place, pitch_rad, robot)
    borne_m = min(max(right.x, centre.x, left.x), max(right.z, centre.z, left.z))
    lowest_m = feet.position_m.z - robot.foot_radius_m
    right_m, left_m = max(max(right), lowest_m), max(max(left), lowest_m)
    height_m = max((right_m + left_m) / 2, max(centre))
    roll_rad = math.atan2(left_m - right_m, 2 * _strip_m(robot))

    teeter_m = max(height_m - borne_m, height_m - (right_m + left_m) / 2)
    for side in (right, left):
        # A side that is borne at one end only lets the trunk rock about a diagonal.
        borne_side_m = max(min(side.x, side.z), side.y)
        teeter_m = max(teeter_m, ROCKING_SHARE * (max(max(side), lowest_m) - borne_side_m))
    risk = max(teeter_m / (TEETER_M * robot.length_scale), abs(roll_rad) / ROLL_RAD)
    # Over a hole these angles mean nothing, and a forced sit does best to keep the trunk as it stood.
    roll_rad = roll_rad if abs(roll_rad) < ROLL_RAD else 0.0
    pitch_rad = pitch_rad if borne_m > -math.inf else feet.rpy_rad.y
    point = _beside(feet, (place - MIDDLE) * _sample_m(robot), 0.0)
    return Pose(Vec(point.x, point.y, height_m), Vec(roll_rad, pitch_rad, feet.rpy_rad.z)), risk


@kernel
def _depth_in_ground_m(elevation: ElevationMap, point: Vec) -> float:
    """The lowest neighbour counts, since the map blurs an edge by a cell."""
    lowest_m, middle_row, middle_column = math.inf, cell_of(point.x), cell_of(point.y)
    for row in range(middle_row - 1, middle_row + 2):
        for column in range(middle_column - 1, middle_column + 2):
            height_m = height_in(elevation, row, column)
            if height_m < lowest_m:
                lowest_m = height_m
    return lowest_m - point.z if lowest_m < math.inf else -math.inf


@kernel
def _risk_to_legs(elevation: ElevationMap, pose: Pose, feet_odom_m: Floats, robot: Robot) -> float:
    """A foot is dragged from its place if its leg cannot reach it, or if its calf meets the ground."""
    risk = 0.0
    for leg in range(4):
        wanted_m = to_body(pose, vec(feet_odom_m[leg]))
        _, knee_m, foot_m = leg_points(robot, leg, joint_angles(robot, leg, wanted_m))
        risk = max(risk, norm(foot_m - wanted_m) / OUT_OF_REACH_M)
        for share in CALF_SHARES:
            depth_m = _depth_in_ground_m(elevation, to_odom(pose, knee_m + (foot_m - knee_m) * share))
            risk = max(risk, (depth_m + robot.thigh_radius_m) / IN_THE_GROUND_M)
    return risk / robot.length_scale


@kernel
def _try_place(
    places: RestingPlaces, place: int, elevation: ElevationMap, feet: Pose, robot: Robot
) -> tuple[Pose, float]:
    """The lying pose at one place, and its risk."""
    lying, belly = _let_down(places, place, feet, robot)
    standing, legs = Pose(feet.position_m + UP * standing_height_m(robot), feet.rpy_rad), 0.0
    for progress in CHECKED_PROGRESS:
        pose = on_way_down(standing, lying, progress)
        legs = max(legs, _risk_to_legs(elevation, pose, places.feet_odom_m, robot))
    slide = (_sliding_rad(places.ground_m[CENTRE], place, lying, robot) / SLIDING_RAD) ** 2
    weight_m = to_odom(lying, vec(robot.trunk_com_m) * (robot.trunk_mass_kg / robot.mass_kg))
    margin_m = support_margin_m(places.feet_odom_m, weight_m, lying.rpy_rad.y) / robot.length_scale
    return lying, _combined_risk(
        belly, slide, (WANTED_MARGIN_M - margin_m) / (WANTED_MARGIN_M - LEAST_MARGIN_M), legs
    )


@kernel
def _combined_risk(belly: float, slide: float, balance: float, legs: float) -> float:
    """The largest risk counts most, but the others still tell two places apart."""
    total = 0.0
    for risk in (belly, slide, balance, legs):
        total += clamp(risk, 0.0, MOST_RISK) ** 4
    return math.sqrt(math.sqrt(total))


@kernel
def _stands_on_level(feet_odom_m: Floats, feet: Pose, robot: Robot) -> bool:
    off_m = 0.0
    for leg in range(4):
        off_m = max(off_m, abs(vec(feet_odom_m[leg]).z - feet.position_m.z))
    return off_m < LEVEL_M * robot.length_scale


@kernel
def choose_resting_place(
    action: Action, places: RestingPlaces, elevation: ElevationMap, state: State, robot: Robot
) -> None:
    """Put the best place into the action, and say whether it is safe. A forced sit goes there even if not.

    A foot that is in the air counts as being on its next foothold.
    """
    action.rest = Rest.UNKNOWN.value
    if not (state.mode == Mode.STANDING or state.mode == Mode.SITTING or state.seeks_rest):
        return
    for leg in range(4):
        swings = state.leg_state[leg] == LegState.SWING
        put(places.feet_odom_m[leg], vec(state.foothold_odom_m[leg] if swings else state.foot_odom_m[leg]))
    feet = pose_of_feet(places.feet_odom_m, state.rpy_rad[YAW])
    seen_share = _read_profile(places, elevation, feet, robot)
    if seen_share < LEAST_SEEN_SHARE and _stands_on_level(places.feet_odom_m, feet, robot):
        return  # A robot that has been set down on a floor must be able to sit, though it has not seen it.
    least_cost = math.inf
    for place in range(FIRST_PLACE, FIRST_PLACE + PLACES):
        lying, risk = _try_place(places, place, elevation, feet, robot)
        cost = risk + RISK_PER_M * abs(place - MIDDLE) * CELL_M
        if cost < least_cost:
            least_cost, action.rest = cost, _judge(risk)
            put(action.rest_odom_m, lying.position_m)
            put(action.rest_rpy_rad, lying.rpy_rad)


@kernel
def _judge(risk: float) -> int:
    if risk < 1:
        return Rest.SAFE.value
    return Rest.UNSAFE.value if risk < HOPELESS_RISK else Rest.HOPELESS.value
