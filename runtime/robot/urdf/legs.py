"""Finds a quadruped's body frame from its geometry, and hangs each leg straight down in that frame.

In that pose every joint angle of a robot file is zero, and every link's axes are the trunk's.
"""

import math
from typing import NamedTuple

import numpy as np

from visloco.runtime.errors import InputError
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.model import CALF, FORE, HIP, SIDE, THIGH
from visloco.runtime.robot.urdf.bodies import Part, Pose, Segment, joined, shapes_of, shift, turn_about
from visloco.runtime.robot.urdf.reader import Quadruped

FORWARD, LEFT, UP = np.eye(3)
JOINT_AXES = (FORWARD, LEFT, LEFT)
PARALLEL = math.cos(math.radians(2))  # Two unit vectors are parallel if their product is above this.
TOLERANCE_M = 0.005
CLEARLY_BENT_RAD = 0.2
USUAL_MIDDLE_RAD = (0.0, 1.0, 0.0)  # Of each joint's range. It settles which whole turn a range lies in.


class Leg(NamedTuple):
    segments: list[Segment]  # Hip, thigh and calf, with their axes and ranges as a robot file has them.
    joints_m: Floats  # The hip joint, the thigh joint, the knee and the foot's centre.
    urdf_zero_rad: Floats  # The angles at which the URDF's own are zero.


def hang_legs(robot: Quadruped, notes: list[str]) -> tuple[list[Part], list[Leg]]:
    """The trunk's links, and the legs in the order FR, FL, RR, RL."""
    feet_m = np.array([_find_foot(leg, notes) for leg in robot.legs])
    pose = _turn_upright(robot, feet_m)
    centre_m = np.mean([leg.joints_m[HIP] for leg in _hung(robot, feet_m, pose)], axis=0)
    pose = shift(-centre_m).after(pose)
    legs = _hung(robot, feet_m, pose)
    legs.sort(key=lambda leg: (leg.joints_m[HIP, 0] < 0, leg.joints_m[THIGH, 1] > 0))
    _check_alike(legs)
    for leg in legs:
        if _bend_rad(leg) > 0:
            raise InputError(
                f"the knee at joint {leg.segments[CALF].hinge.name!r:.60} points forward, "
                "and all four knees must point backward"
            )
    return [part.moved(pose) for part in robot.trunk], legs


def _find_foot(leg: list[Segment], notes: list[str]) -> Floats:
    """The best that the calf offers: a ball, a link at its far end, the end of its shape, or its mass."""
    calf, knee_m = leg[CALF].parts, leg[CALF].hinge.origin_m
    thigh_m = float(np.linalg.norm(np.cross(knee_m - leg[THIGH].hinge.origin_m, leg[CALF].hinge.axis)))
    balls_m = [
        # A ball that is all but centred on its link marks that link as the foot.
        part.origin_m if math.dist(part.origin_m, centre_m) < TOLERANCE_M else centre_m
        for part in calf
        for centre_m in (shape.pose.position_m for shape in part.shapes if shape.is_sphere)
    ]
    ends_m = [
        shape.pose.apply(end * shape.size_m * np.eye(3)[shape.size_m.argmax()])
        for shape in shapes_of(calf)
        for end in (-0.5, 0.5)
    ]
    for places_m in (balls_m, [part.origin_m for part in calf], ends_m):
        foot_m = max(places_m, key=lambda place_m: math.dist(place_m, knee_m), default=knee_m)
        if math.dist(foot_m, knee_m) > 0.6 * thigh_m:
            if places_m is ends_m:
                notes.append("The URDF has no feet, so each lies at the end of its calf's shape.")
            return foot_m
    mass = joined([part.mass for part in calf])
    reach_m = math.dist(mass.centre_m, knee_m)
    if mass.kg == 0 or reach_m < TOLERANCE_M:
        raise InputError(f"nothing shows where the foot is beyond joint {leg[CALF].hinge.name!r:.60}")
    notes.append("The URDF has no feet, so calf.length_m is a guess: as long as the thigh.")
    return knee_m + (mass.centre_m - knee_m) * thigh_m / reach_m


def _turn_upright(robot: Quadruped, feet_m: Floats) -> Pose:
    """From the root link's frame to one with x forward and z up."""
    hinges = [leg[HIP].hinge for leg in robot.legs]
    forward = hinges[0].axis
    hips_m = np.array([hinge.origin_m for hinge in hinges])
    across_m = np.cross(hips_m - hips_m[0], forward)
    up = max(across_m, key=lambda normal_m: float(normal_m @ normal_m))
    if np.linalg.norm(up) < TOLERANCE_M or any(abs(hinge.axis @ forward) < PARALLEL for hinge in hinges):
        raise InputError("its hips must turn about two parallel lines, one along each side of the trunk")
    up = up / np.linalg.norm(up)

    # A URDF should have x forward and z up. If it does not, the feet are below and the knees point back.
    up = up * _sign(up @ UP if abs(up @ UP) > PARALLEL else up @ (hips_m - feet_m).mean(axis=0))
    if abs(forward @ FORWARD) > PARALLEL:
        return _facing(forward * _sign(forward @ FORWARD), up)
    bend_rad = sum(_bend_rad(leg) for leg in _hung(robot, feet_m, _facing(forward, up)))
    return _facing(forward * _sign(-bend_rad), up)


def _facing(forward: Floats, up: Floats) -> Pose:
    return Pose(np.array([forward, np.cross(up, forward), up]), np.zeros(3))


def _hung(robot: Quadruped, feet_m: Floats, pose: Pose) -> list[Leg]:
    return [
        _hang([segment.moved(pose) for segment in leg], pose.apply(foot_m))
        for leg, foot_m in zip(robot.legs, feet_m, strict=True)
    ]


def _hang(segments: list[Segment], foot_m: Floats) -> Leg:
    """Turn each joint in turn, from the hip down, to where a robot file has its zero."""
    zero_rad = np.zeros(3)
    for joint, axis in enumerate(JOINT_AXES):
        hinge = segments[joint].hinge
        if abs(hinge.axis @ axis) < PARALLEL:
            way = "along" if joint == HIP else "across"
            raise InputError(f"the axis of joint {hinge.name!r:.60} must run {way} the trunk, and does not")
        if joint == HIP:
            _, left, up = segments[THIGH].hinge.axis
            zero_rad[joint] = math.atan2(up * _sign(left), abs(left))
        else:
            ahead_m, _, up_m = (foot_m if joint == CALF else segments[CALF].hinge.origin_m) - hinge.origin_m
            zero_rad[joint] = math.atan2(-ahead_m, -up_m)
        turn = turn_about(hinge.origin_m, axis, -zero_rad[joint])
        segments[joint:], foot_m = [segment.moved(turn) for segment in segments[joint:]], turn.apply(foot_m)
        if hinge.range_rad:
            ends_rad = np.sort(zero_rad[joint] + _sign(hinge.axis @ axis) * np.array(hinge.range_rad))
            ends_rad -= math.tau * round((ends_rad.mean() - USUAL_MIDDLE_RAD[joint]) / math.tau)
            hinge = hinge._replace(range_rad=(float(ends_rad[0]), float(ends_rad[1])))
        segments[joint] = segments[joint]._replace(hinge=hinge._replace(axis=axis))
    return Leg(segments, _joint_places(segments, foot_m), zero_rad)


def _joint_places(segments: list[Segment], foot_m: Floats) -> Floats:
    """A joint may lie anywhere on its axis, so each slides to where a robot file has it."""
    hip_m, thigh_m, knee_m = (segment.hinge.origin_m.copy() for segment in segments)
    if abs(drop_m := thigh_m[2] - hip_m[2]) > TOLERANCE_M:
        raise InputError(
            f"the axis of joint {segments[THIGH].hinge.name!r:.60} passes {abs(drop_m) * 1e3:.0f} mm "
            "from that of its hip, and the two must meet"
        )
    hip_m[0], thigh_m[1], knee_m[1] = thigh_m[0], foot_m[1], foot_m[1]
    return np.array([hip_m, thigh_m, knee_m, foot_m])


def _bend_rad(leg: Leg) -> float:
    """Negative if the knee points backward, positive if forward, and zero if it may do either."""
    ends_rad = leg.segments[CALF].hinge.range_rad
    if ends_rad is None:  # Only the pose in which the URDF has its zeros can tell.
        bend_rad = float(leg.urdf_zero_rad[CALF])
        return bend_rad if CLEARLY_BENT_RAD < abs(bend_rad) < math.pi - CLEARLY_BENT_RAD else 0.0
    return 0.0 if ends_rad[0] < -math.pi / 2 and ends_rad[1] > math.pi / 2 else sum(ends_rad) / 2


def mirrored_joints_m(legs: list[Leg]) -> Floats:
    """Each leg's `joints_m`, as if it were the front left one."""
    return np.array([leg.joints_m * (FORE[index], SIDE[index], 1) for index, leg in enumerate(legs)])


def _check_alike(legs: list[Leg]) -> None:
    spread_m = np.ptp(mirrored_joints_m(legs), axis=0).max(axis=1)
    for name, apart_m in zip(("hips", "thigh joints", "knees", "feet"), spread_m, strict=True):
        if apart_m > 2 * TOLERANCE_M:
            raise InputError(
                f"its four legs must mirror each other, but their {name} differ by {apart_m * 1e3:.0f} mm"
            )


def _sign(value: float | Floats) -> float:
    return -1.0 if value < 0 else 1.0
