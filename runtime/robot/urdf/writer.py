"""Writes a robot as a URDF of primitive shapes, for PyBullet and for ROS."""

from collections.abc import Iterable

from visloco.runtime.robot.links import (
    JOINT_AXES,
    LEG_LINKS,
    TRUNK_LINK,
    Mass,
    joint_name,
    joint_origins_m,
    link_mass,
    parent_link,
    trunk_mass,
)
from visloco.runtime.robot.model import CALF, FOOT, HIP, THIGH, Robot

_GREY = '<material name="grey"><color rgba="0.6 0.6 0.65 1"/></material>'


def links_and_joints(robot: Robot, *, limb: str, visible: bool) -> str:
    """What goes inside `<robot>`. The trunk comes first, then hip, thigh, calf and foot for each leg.

    `limb` is the shape of thighs and calves. Standard URDF has a `cylinder`, and PyBullet a `capsule` too.
    """
    box = _shape(f'<box size="{_text(robot.trunk_size_m)}"/>', robot.trunk_centre_body_m)
    shapes = {
        HIP: "",
        THIGH: _limb(limb, robot.thigh_radius_m, robot.thigh_m),
        CALF: _limb(limb, robot.calf_radius_m, robot.calf_m),
        FOOT: _shape(f'<sphere radius="{robot.foot_radius_m}"/>', (0, 0, 0)),
    }
    parts = [_link(TRUNK_LINK, trunk_mass(robot), box, visible)]
    for leg, names in enumerate(LEG_LINKS):
        for link, name in enumerate(names):
            parts += _link(name, link_mass(robot, leg, link), shapes[link], visible), _joint(robot, leg, link)
    return "\n".join(parts)  # PyBullet breaks a line of over 8 kB wherever it happens to be.


def inertial(mass: Mass) -> str:
    moments = " ".join(
        f'i{"xyz"[row]}{"xyz"[column]}="{mass.inertia_kgm2[row, column]}"'
        for row in range(3)
        for column in range(row, 3)
    )
    fields = f'<origin xyz="{_text(mass.centre_m)}"/><mass value="{mass.kg}"/><inertia {moments}/>'
    return f"<inertial>{fields}</inertial>"


def _joint(robot: Robot, leg: int, link: int) -> str:
    kind, hinge = ("fixed", "") if link == FOOT else ("revolute", _hinge(robot, leg, link))
    return (
        f'<joint name="{joint_name(leg, link)}" type="{kind}">'
        f'<parent link="{parent_link(leg, link)}"/><child link="{LEG_LINKS[leg][link]}"/>'
        f'<origin xyz="{_text(joint_origins_m(robot, leg)[link])}"/>{hinge}</joint>'
    )


def _hinge(robot: Robot, leg: int, joint: int) -> str:
    return (
        f'<axis xyz="{_text(JOINT_AXES[joint])}"/>'
        f'<limit lower="{robot.joint_min_rad[leg, joint]}" upper="{robot.joint_max_rad[leg, joint]}"'
        f' effort="{robot.torque_limit_nm[joint]}" velocity="{robot.speed_limit_radps[joint]}"/>'
    )


def _link(name: str, mass: Mass, shape: str, visible: bool) -> str:
    collision = f"<collision>{shape}</collision>" if shape else ""
    visual = f"<visual>{shape}{_GREY}</visual>" if shape and visible else ""
    return f'<link name="{name}">{inertial(mass)}{collision}{visual}</link>'


def _limb(kind: str, radius_m: float, length_m: float) -> str:
    return _shape(f'<{kind} radius="{radius_m}" length="{length_m}"/>', (0, 0, -length_m / 2))


def _shape(geometry: str, centre_m: Iterable[float]) -> str:
    return f'<origin xyz="{_text(centre_m)}"/><geometry>{geometry}</geometry>'


def _text(numbers: Iterable[float]) -> str:
    return " ".join(str(float(number)) for number in numbers)
