"""The Laikago as a URDF of primitive shapes, written from the figures that the controller uses."""

from collections.abc import Iterable

import numpy as np

from visloco.runtime.config.control import Payload
from visloco.runtime.record_types import Floats
from visloco.runtime.robot import laikago

Mass = tuple[float, Floats, Floats]  # kg, its centre, and the inertia about that


def with_payload(trunk: Mass, payload: Payload) -> Mass:
    """The payload is a point mass fixed to the trunk."""
    trunk_kg, trunk_centre_m, inertia_kgm2 = trunk
    mass_kg = trunk_kg + payload.mass_kg
    arm_m = np.array(payload.position_m) - trunk_centre_m
    spread_m2 = arm_m @ arm_m * np.eye(3) - np.outer(arm_m, arm_m)
    share = payload.mass_kg / mass_kg
    return mass_kg, trunk_centre_m + share * arm_m, inertia_kgm2 + trunk_kg * share * spread_m2


def laikago_urdf(mass_scale: float, payload: Payload) -> str:
    """Links are numbered hip, thigh, calf, foot for each leg in turn."""
    trunk = (mass_scale * laikago.TRUNK_MASS_KG, laikago.TRUNK_COM_M, mass_scale * laikago.TRUNK_INERTIA_KGM2)
    box = _collision(f'<box size="{_text(laikago.TRUNK_SIZE_M)}"/>', laikago.TRUNK_CENTRE_BODY_M)
    legs = "".join(_leg(leg, mass_scale) for leg in range(4))
    return f'<robot name="laikago">{_link("trunk", with_payload(trunk, payload), box)}{legs}</robot>'


def _leg(leg: int, mass_scale: float) -> str:
    down_m = (0.0, 0.0, -laikago.LINK_M)
    origins_m = (laikago.HIP_BODY_M[leg], (0, laikago.SIDE[leg] * laikago.THIGH_OFFSET_M, 0), down_m, down_m)
    foot = _collision(f'<sphere radius="{laikago.FOOT_RADIUS_M}"/>', (0, 0, 0))
    shapes = ("", _capsule(laikago.THIGH_RADIUS_M), _capsule(laikago.CALF_RADIUS_M), foot)
    names = ["trunk", *(f"{laikago.LEGS[leg]}_{link}" for link in (*laikago.JOINTS, "foot"))]
    parts = []
    for link in range(4):
        mass = (
            mass_scale * laikago.LINK_MASS_KG[link],
            laikago.LINK_COM_M[leg, link],
            mass_scale * laikago.LINK_INERTIA_KGM2[leg, link],
        )
        parts += [
            _link(names[link + 1], mass, shapes[link]),
            f'<joint name="{names[link + 1]}" type="{"revolute" if link < 3 else "fixed"}">',
            f'<parent link="{names[link]}"/><child link="{names[link + 1]}"/>',
            f'<origin xyz="{_text(origins_m[link])}"/>{_hinge(leg, link) if link < 3 else ""}</joint>',
        ]
    return "\n".join(parts)  # PyBullet breaks a line of over 8 kB wherever it happens to be


def _hinge(leg: int, joint: int) -> str:
    return (
        f'<axis xyz="{"0 1 0" if joint else "1 0 0"}"/>'
        f'<limit lower="{laikago.JOINT_MIN_RAD[leg, joint]}" upper="{laikago.JOINT_MAX_RAD[leg, joint]}"'
        f' effort="{laikago.TORQUE_LIMIT_NM[joint]}" velocity="{laikago.SPEED_LIMIT_RADPS[joint]}"/>'
    )


def inertial(mass: Mass) -> str:
    mass_kg, centre_m, inertia_kgm2 = mass
    moments = " ".join(
        f'i{"xyz"[row]}{"xyz"[column]}="{inertia_kgm2[row, column]}"'
        for row in range(3)
        for column in range(row, 3)
    )
    fields = f'<origin xyz="{_text(centre_m)}"/><mass value="{mass_kg}"/><inertia {moments}/>'
    return f"<inertial>{fields}</inertial>"


def _link(name: str, mass: Mass, collision: str) -> str:
    return f'<link name="{name}">{inertial(mass)}{collision}</link>'


def _capsule(radius_m: float) -> str:
    return _collision(
        f'<capsule radius="{radius_m}" length="{laikago.LINK_M}"/>', (0, 0, -laikago.LINK_M / 2)
    )


def _collision(shape: str, centre_m: Iterable[float]) -> str:
    return f'<collision><origin xyz="{_text(centre_m)}"/><geometry>{shape}</geometry></collision>'


def _text(numbers: Iterable[float]) -> str:
    return " ".join(str(float(number)) for number in numbers)
