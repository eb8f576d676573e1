"""Moves the trunk between standing and lying while the feet stay on their footholds.

The MPC knows only of feet, and would push off whatever else touches the ground. Here each leg is held softly
at the angles that the trunk's pose asks for, and bears its share of the weight.
"""

from typing import Annotated

from visloco.runtime.control.delay import holding_pace
from visloco.runtime.control.estimate import POSITION, Body, Estimate, centre_of_mass, position
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Record
from visloco.runtime.robot.kinematics import joint_angles
from visloco.runtime.robot.lying import AROUND, Pose, on_way_down, to_body
from visloco.runtime.robot.model import GRAVITY_MPS2, Robot
from visloco.runtime.vectors import (
    YAW,
    ZERO,
    Vec,
    X,
    Y,
    Z,
    clamp,
    cross,
    dot,
    level,
    norm,
    put,
    shorten,
    turn_z,
    vec,
)

HELD_RADPS = 2.5
LEAST_DROP_M = 0.025  # If a foot came level with its hip, the hip joint would flip over.
RIGHTING_PER_S2, RIGHTING_PER_S = 900.0, 40.0
LEAST_LOAD_SHARE, MOST_LOAD_SHARE = 0.04, 0.6  # Of the weight, on one foot.


class Crouch(Record):
    planted: bool  # The feet are on the footholds below.
    foothold_odom_m: Annotated[Floats, 4, 3]
    standing_odom_m: Annotated[Floats, 3]
    standing_rpy_rad: Annotated[Floats, 3]
    lying_odom_m: Annotated[Floats, 3]
    lying_rpy_rad: Annotated[Floats, 3]
    progress: float  # From 0 at the standing pose to 1 at the lying one.
    bearing: float  # The share of the weight that the legs bear.


@kernel
def present_pose(estimate: Estimate) -> Pose:
    return Pose(position(estimate), vec(estimate.rpy_rad))


@kernel
def wanted_pose(crouch: Crouch) -> Pose:
    standing = Pose(vec(crouch.standing_odom_m), vec(crouch.standing_rpy_rad))
    return on_way_down(standing, Pose(vec(crouch.lying_odom_m), vec(crouch.lying_rpy_rad)), crouch.progress)


@kernel
def set_lying(crouch: Crouch, lying: Pose) -> None:
    put(crouch.lying_odom_m, lying.position_m)
    put(crouch.lying_rpy_rad, lying.rpy_rad)


@kernel
def plant(crouch: Crouch, estimate: Estimate, standing: Pose) -> None:
    """Take the places at which the feet are now for their footholds."""
    crouch.planted = True
    put(crouch.standing_odom_m, standing.position_m)
    put(crouch.standing_rpy_rad, standing.rpy_rad)
    for leg in range(4):
        put(crouch.foothold_odom_m[leg], vec(estimate.foot_odom_m[leg]))


@kernel
def _off_foothold_m(crouch: Crouch, estimate: Estimate, leg: int) -> Vec:
    return vec(estimate.foot_odom_m[leg]) - vec(crouch.foothold_odom_m[leg])


@kernel
def _median(a: float, b: float, c: float, d: float) -> float:
    return (a + b + c + d - min(a, b, c, d) - max(a, b, c, d)) / 2


@kernel
def locate_by_footholds(crouch: Crouch, estimate: Estimate) -> None:
    """The Kalman filter needs loaded feet. The footholds do not, and their median ignores one that slid."""
    a, b = _off_foothold_m(crouch, estimate, 0), _off_foothold_m(crouch, estimate, 1)
    c, d = _off_foothold_m(crouch, estimate, 2), _off_foothold_m(crouch, estimate, 3)
    error_m = Vec(_median(a.x, b.x, c.x, d.x), _median(a.y, b.y, c.y, d.y), _median(a.z, b.z, c.z, d.z))
    put(estimate.mean[POSITION], position(estimate) - error_m)
    for leg in range(4):
        put(estimate.foot_odom_m[leg], vec(estimate.foot_odom_m[leg]) - error_m)


@kernel
def feet_astray(crouch: Crouch, estimate: Estimate, beyond_m: float) -> int:
    """How many feet are further than this from their footholds."""
    count = 0
    for leg in range(4):
        if norm(_off_foothold_m(crouch, estimate, leg)) > beyond_m:
            count += 1
    return count


@kernel
def hold_pose(
    crouch: Crouch, held_rad: Floats, load_odom_n: Floats, estimate: Estimate, body: Body, robot: Robot
) -> None:
    """Set the angles and the load of each leg, for the present progress."""
    pose = wanted_pose(crouch)
    for leg in range(4):
        foot = to_body(pose, vec(crouch.foothold_odom_m[leg]))
        foot = Vec(foot.x, foot.y, min(foot.z, -LEAST_DROP_M * robot.length_scale))
        way_rad = joint_angles(robot, leg, foot) - vec(held_rad[leg])
        put(held_rad[leg], vec(held_rad[leg]) + shorten(way_rad, HELD_RADPS * estimate.step_s))
    weight_n = body.mass_kg * GRAVITY_MPS2
    righting_nm = _righting_nm(pose, estimate, robot)
    pressure_m = centre_of_mass(estimate, body) + Vec(-righting_nm.y, righting_nm.x, 0.0) * (1 / weight_n)
    share_weight(load_odom_n, estimate.foot_odom_m, pressure_m, weight_n * crouch.bearing)


@kernel
def _righting_nm(pose: Pose, estimate: Estimate, robot: Robot) -> Vec:
    """Held legs are too soft to keep the trunk from tipping. The moment is in the odometry frame."""
    pace = holding_pace(estimate.delay_s)
    wanted = (pose.rpy_rad - vec(estimate.rpy_rad)) * (RIGHTING_PER_S2 * pace**2)
    wanted = wanted - vec(estimate.spin_body_radps) * (RIGHTING_PER_S * pace)
    legs_kg, hip = 4 * robot.link_mass_kg[:2].sum(), vec(robot.hip_body_m[0])
    roll_kgm2 = robot.trunk_inertia_kgm2[X, X] + legs_kg * hip.y**2
    pitch_kgm2 = robot.trunk_inertia_kgm2[Y, Y] + legs_kg * hip.x**2 / 2
    return turn_z(Vec(wanted.x * roll_kgm2, wanted.y * pitch_kgm2, 0.0), estimate.rpy_rad[YAW])


@kernel
def share_weight(load_n: Floats, feet_m: Floats, pressure_m: Vec, weight_n: float) -> None:
    """Set four upward forces that bear a weight at `pressure_m`, as evenly as they can with none pulling."""
    middle = ZERO
    for leg in range(4):
        middle = middle + level(vec(feet_m[leg])) * 0.25
    xx = xy = yy = 0.0
    for leg in range(4):
        arm = level(vec(feet_m[leg])) - middle
        xx, xy, yy = xx + arm.x**2, xy + arm.x * arm.y, yy + arm.y**2
    off = level(pressure_m) - middle
    gradient = Vec(yy * off.x - xy * off.y, xx * off.y - xy * off.x, 0.0) * (1 / max(xx * yy - xy**2, 1e-9))

    # Load can pass from one diagonal to the other and leave the balance as it is.
    least, passed = LEAST_LOAD_SHARE, 0.0
    for corner in range(4):
        share = 0.25 + dot(gradient, vec(feet_m[AROUND[corner]]) - middle)
        put(load_n[AROUND[corner]], Vec(0.0, 0.0, share))
        if share < least:
            least, passed = share, (LEAST_LOAD_SHARE - share) / _diagonal_share(feet_m, corner)
    total = 0.0
    for corner in range(4):
        share = load_n[AROUND[corner], Z] + passed * _diagonal_share(feet_m, corner)
        load_n[AROUND[corner], Z] = share = clamp(share, 0.0, MOST_LOAD_SHARE)
        total += share
    for leg in range(4):
        load_n[leg, Z] *= weight_n / max(total, 1.0)


@kernel
def _diagonal_share(feet_m: Floats, corner: int) -> float:
    """The area between the other three feet, with a sign that differs between the two diagonals."""
    opposite = vec(feet_m[AROUND[(corner + 2) % 4]])
    before, after = vec(feet_m[AROUND[(corner + 1) % 4]]), vec(feet_m[AROUND[(corner + 3) % 4]])
    area_m2 = max(cross(opposite - before, after - opposite).z, 1e-3)
    return -area_m2 if corner % 2 else area_m2
