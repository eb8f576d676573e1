"""A robot as a URDF of primitive shapes."""

from collections.abc import Iterable

from visloco.runtime.records import JOINTS, LEGS
from visloco.runtime.robot.model import CALF, FOOT, HIP, THIGH, Robot
from visloco.sim_backend.physics.body import Mass, joint_origins_m, link_mass, trunk_mass
from visloco.sim_backend.physics.bullet.rotors import flywheels_urdf


def robot_urdf(robot: Robot) -> str:
    """Links are numbered hip, thigh, calf and foot for each leg in turn."""
    box = _collision(f'<box size="{_text(robot.trunk_size_m)}"/>', robot.trunk_centre_body_m)
    legs = "".join(_leg(robot, leg) for leg in range(4))
    return (
        f'<robot name="robot">{_link("trunk", trunk_mass(robot), box)}{legs}\n{flywheels_urdf(robot)}</robot>'
    )


def inertial(mass: Mass) -> str:
    moments = " ".join(
        f'i{"xyz"[row]}{"xyz"[column]}="{mass.inertia_kgm2[row, column]}"'
        for row in range(3)
        for column in range(row, 3)
    )
    fields = f'<origin xyz="{_text(mass.centre_m)}"/><mass value="{mass.kg}"/><inertia {moments}/>'
    return f"<inertial>{fields}</inertial>"


def _leg(robot: Robot, leg: int) -> str:
    origins_m = joint_origins_m(robot, leg)
    shapes = (
        "",
        _capsule(robot.thigh_radius_m, robot.thigh_m),
        _capsule(robot.calf_radius_m, robot.calf_m),
        _collision(f'<sphere radius="{robot.foot_radius_m}"/>', (0, 0, 0)),
    )
    names = ["trunk", *(f"{LEGS[leg]}_{link}" for link in (*JOINTS, "foot"))]
    parts = []
    for link in (HIP, THIGH, CALF, FOOT):
        parent, name = names[link], names[link + 1]
        kind, hinge = ("fixed", "") if link == FOOT else ("revolute", _hinge(robot, leg, link))
        parts += [
            _link(name, link_mass(robot, leg, link), shapes[link]),
            f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{name}"/>',
            f'<origin xyz="{_text(origins_m[link])}"/>{hinge}</joint>',
        ]
    return "\n".join(parts)  # PyBullet breaks a line of over 8 kB wherever it happens to be.


def _hinge(robot: Robot, leg: int, joint: int) -> str:
    return (
        f'<axis xyz="{"1 0 0" if joint == HIP else "0 1 0"}"/>'
        f'<limit lower="{robot.joint_min_rad[leg, joint]}" upper="{robot.joint_max_rad[leg, joint]}"'
        f' effort="{robot.torque_limit_nm[joint]}" velocity="{robot.speed_limit_radps[joint]}"/>'
    )


def _link(name: str, mass: Mass, collision: str) -> str:
    return f'<link name="{name}">{inertial(mass)}{collision}</link>'


def _capsule(radius_m: float, length_m: float) -> str:
    return _collision(f'<capsule radius="{radius_m}" length="{length_m}"/>', (0, 0, -length_m / 2))


def _collision(shape: str, centre_m: Iterable[float]) -> str:
    return f'<collision><origin xyz="{_text(centre_m)}"/><geometry>{shape}</geometry></collision>'


def _text(numbers: Iterable[float]) -> str:
    return " ".join(str(float(number)) for number in numbers)
