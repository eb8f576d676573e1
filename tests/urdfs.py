"""URDFs written from a robot file, plainly or with every frame, axis, zero and name scrambled."""

from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

LEGS, LINKS = ("FR", "FL", "RR", "RL"), ("hip", "thigh", "calf", "foot")


def text(numbers):
    return " ".join(repr(float(number)) for number in numbers)


def origin(frame):
    rpy = Rotation.from_matrix(frame[:3, :3]).as_euler("xyz")
    return f'<origin xyz="{text(frame[:3, 3])}" rpy="{text(rpy)}"/>'


def frame(position=(0, 0, 0), rotation=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(rotation).as_matrix(), position
    return matrix


def link(name, own, mass, centre, inertia, shape="", shape_at=(0, 0, 0)):
    """`own` is the link's frame within the plain one, in which the other arguments are given."""
    back = np.linalg.inv(own)
    moments = " ".join(
        f'i{"xyz"[row]}{"xyz"[column]}="{inertia[row, column]}"'
        for row in range(3)
        for column in range(row, 3)
    )
    inertial = f'{origin(back @ frame(centre))}<mass value="{mass}"/><inertia {moments}/>'
    shape = shape and f"<collision>{origin(back @ frame(shape_at))}<geometry>{shape}</geometry></collision>"
    return f'<link name="{name}"><inertial>{inertial}</inertial>{shape}</link>'


def joint(name, kind, parent, child, placed, more=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{origin(placed)}{more}</joint>'


def urdf_of(description, seed=None):
    robot, rng, wild = description.record(), np.random.default_rng(seed), float(seed is not None)
    trunk = frame(wild * rng.normal(0, 0.1, 3), wild * rng.normal(0, 2, 3))
    box = f'<box size="{text(robot.trunk_size_m)}"/>'
    mass = robot.trunk_mass_kg, robot.trunk_com_m, robot.trunk_inertia_kgm2
    parts = [
        '<link name="base"/>',
        joint("base", "fixed", "base", "trunk", np.eye(4)),
        link("trunk", trunk, *mass, box, robot.trunk_centre_body_m),
    ]
    lengths = robot.thigh_m, robot.calf_m
    shapes = [
        ("", (0, 0, 0)),
        (f'<cylinder radius="{robot.thigh_radius_m}" length="{lengths[0]}"/>', (0, 0, -lengths[0] / 2)),
        (f'<cylinder radius="{robot.calf_radius_m}" length="{lengths[1]}"/>', (0, 0, -lengths[1] / 2)),
        (f'<sphere radius="{robot.foot_radius_m}"/>', (0, 0, 0)),
    ]
    for leg in range(4):
        outboard = (0, robot.thigh_offset_m * (1 if leg % 2 else -1), 0)
        places = robot.hip_body_m[leg], outboard, (0, 0, -lengths[0]), (0, 0, -lengths[1])
        parent, above = "trunk", trunk
        for index, place in enumerate(places):
            name = f"n{rng.integers(10**9)}" if wild else f"{LEGS[leg]}_{LINKS[index]}"
            axis, moves = np.eye(3)[min(index, 1)], index < 3
            own = frame(wild * moves * rng.normal(0, 0.03) * axis, wild * rng.normal(0, 2, 3))
            zero = wild * moves * rng.uniform(-0.7, 0.7) * (1 if index else 0.5)
            placed = np.linalg.inv(above) @ frame(place, zero * axis) @ own
            more = ""
            if moves:
                sign = rng.choice([-1, 1]) if wild else 1
                ends = np.array([robot.joint_min_rad[leg, index], robot.joint_max_rad[leg, index]])
                low, high = sorted(sign * (ends - zero))
                more = (
                    f'<axis xyz="{text(sign * own[:3, :3].T @ axis)}"/><limit lower="{low}" upper="{high}" '
                    f'effort="{robot.torque_limit_nm[index]}" velocity="{robot.speed_limit_radps[index]}"/>'
                )
            mass = (
                robot.link_mass_kg[index],
                robot.link_com_m[leg, index],
                robot.link_inertia_kgm2[leg, index],
            )
            parts += [
                link(name, own, *mass, *shapes[index]),
                joint(name, "revolute" if moves else "fixed", parent, name, placed, more),
            ]
            parent, above = name, own
    if wild:
        rng.shuffle(parts)
    return ElementTree.fromstring(f'<robot name="{description.name}">{"".join(parts)}</robot>')
