"""Reads a URDF as a trunk and four chains of three hinges, all in the frame of its root link."""

import codecs
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np
from scipy.spatial.transform import Rotation

from visloco.runtime.errors import InputError
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.urdf.bodies import Hinge, Mass, Part, Pose, Segment, Shape, shift

MAX_URDF_BYTES = 4 << 20
MAX_LINKS = 1000
MAX_NUMBER = 1e100  # Squares of it stay finite.
HINGE_TYPES = ("revolute", "continuous")
RIGID_TYPES = ("fixed", "floating")  # A floating joint only ties the trunk to a link named `world`.
XACRO = "it is a xacro file; expand it first, as in `xacro robot.xacro > robot.urdf`"


class Quadruped(NamedTuple):
    name: str
    trunk: list[Part]
    legs: list[list[Segment]]  # In no particular order. Each is hip, thigh, calf.


def read_urdf(path: Path) -> Quadruped:
    robot = _parse(path)
    links = _by_name(robot, "link")
    if len(links) > MAX_LINKS:
        raise InputError(f"it has {len(links)} links, and the limit is {MAX_LINKS}")
    joints = list(_by_name(robot, "joint").values())
    root, hinges = _root(links, joints), _hinges(joints)
    joints_of: dict[str, list[Element]] = defaultdict(list)
    for joint in joints:
        joints_of[_end(joint, "parent")].append(joint)

    # The walk gathers links into rigid pieces. A piece is known by the name of its hinge.
    trunk: list[Part] = []
    segments_on: dict[str | None, list[Segment]] = defaultdict(list)
    pending: list[tuple[str, Pose, str | None, list[Part]]] = [(root, shift(np.zeros(3)), None, trunk)]
    while pending:
        name, pose, piece, parts = pending.pop()
        parts.append(_part(links.pop(name)).moved(pose))
        for joint in joints_of[name]:
            child, child_pose = _end(joint, "child"), pose.after(_origin(joint, joint))
            if joint in hinges:
                segment = Segment(_hinge(joint).moved(child_pose), [])
                segments_on[piece].append(segment)
                pending.append((child, child_pose, segment.hinge.name, segment.parts))
            else:
                pending.append((child, child_pose, piece, parts))
    if links:
        raise InputError(f"link {next(iter(links))!r:.60} is in a loop of joints")
    return Quadruped(robot.get("name", ""), trunk, _legs(segments_on))


def _parse(path: Path) -> Element:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_URDF_BYTES + 1)
    except OSError as error:
        raise InputError(error.strerror) from None
    if len(content) > MAX_URDF_BYTES:
        raise InputError(f"larger than the limit of {MAX_URDF_BYTES >> 20} MB")
    # Expat is used bare, since Gazebo's tags often have prefixes that no namespace declares.
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.EntityDeclHandler = _refuse_entity
    try:
        parser.Parse(content.removeprefix(codecs.BOM_UTF8).lstrip(), True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"not valid XML: {error}") from None
    robot = builder.close()
    if robot.tag != "robot":
        raise InputError(f"not a URDF: it opens with <{robot.tag:.40}>, not <robot>")
    if any(element.tag.startswith("xacro:") for element in robot.iter()):
        raise InputError(XACRO)
    return robot


def _refuse_entity(*_: object) -> NoReturn:
    raise InputError("it declares XML entities, which a URDF does not need; write them out")


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    named: dict[str, Element] = {}
    for element in robot.findall(tag):
        if "name" not in element.attrib:
            raise InputError(f"a {tag} has no name")
        if named.setdefault(element.attrib["name"], element) is not element:
            raise InputError(f"{_label(element)} is given twice")
    return named


def _root(links: dict[str, Element], joints: list[Element]) -> str:
    roots = dict.fromkeys(links)
    for joint in joints:
        for end in ("parent", "child"):
            if _end(joint, end) not in links:
                raise InputError(f"{_label(joint)}: its {end}, {_end(joint, end)!r:.60}, is not a link")
        if _end(joint, "child") not in roots:
            raise InputError(f"link {_end(joint, 'child')!r:.60} is the child of two joints")
        del roots[_end(joint, "child")]
    if len(roots) != 1:
        raise InputError(f"its links must form one tree, but {len(roots)} of them have no parent")
    return next(iter(roots))


def _hinges(joints: list[Element]) -> list[Element]:
    moving = [joint for joint in joints if _type(joint) not in RIGID_TYPES]
    if len(moving) > 12:  # Some URDFs fix a rotor or a foot by giving its joint no travel.
        moving = [joint for joint in moving if not _is_locked(joint)]
    if len(moving) != 12:
        raise InputError(f"it has {len(moving)} moving joints, and a quadruped of this kind has 12")
    for joint in moving:
        if _type(joint) not in HINGE_TYPES:
            raise InputError(f"{_label(joint)} has the type {_type(joint)!r:.20}, but a leg's joints turn")
        if joint.find("mimic") is not None:
            raise InputError(f"{_label(joint)} mimics another, but each joint needs a motor of its own")
    return moving


def _is_locked(joint: Element) -> bool:
    limit = joint.find("limit")
    return _type(joint) == "revolute" and _number(joint, limit, "lower") == _number(joint, limit, "upper")


def _legs(segments_on: dict[str | None, list[Segment]]) -> list[list[Segment]]:
    if len(segments_on[None]) != 4:
        raise InputError(f"it has {len(segments_on[None])} limbs on its trunk, and a quadruped has 4")
    legs = [[hip] for hip in segments_on[None]]
    for leg in legs:
        while len(onward := segments_on[leg[-1].hinge.name]) == 1:
            leg += onward
        if onward or len(leg) != 3:
            raise InputError(f"the limb at joint {leg[0].hinge.name!r:.60} is not a chain of three joints")
    return legs


def _hinge(joint: Element) -> Hinge:
    axis = _numbers(joint, joint.find("axis"), "xyz", "1 0 0")
    if np.linalg.norm(axis) == 0:
        raise InputError(f"{_label(joint)}: its axis has no direction")
    limit, dynamics = joint.find("limit"), joint.find("dynamics")
    low_rad, high_rad = _number(joint, limit, "lower"), _number(joint, limit, "upper")
    if low_rad > high_rad:
        raise InputError(f"{_label(joint)}: its lower limit is above its upper limit")
    return Hinge(
        name=joint.attrib["name"],
        origin_m=np.zeros(3),
        axis=axis / np.linalg.norm(axis),
        range_rad=(low_rad, high_rad) if low_rad < high_rad else None,
        torque_nm=max(_number(joint, limit, "effort"), 0) or None,
        speed_radps=max(_number(joint, limit, "velocity"), 0) or None,
        friction_nm=_number(joint, dynamics, "friction"),
        damping_nmsprad=_number(joint, dynamics, "damping"),
    )


def _part(link: Element) -> Part:
    kg, moments = _number(link, link.find("inertial/mass"), "value"), link.find("inertial/inertia")
    if kg < 0:
        raise InputError(f"{_label(link)}: its mass is negative")
    inertia_kgm2 = [[_number(link, moments, "i" + "".join(sorted(a + b))) for b in "xyz"] for a in "xyz"]
    mass = Mass(kg, np.zeros(3), np.array(inertia_kgm2)).moved(_origin(link, link.find("inertial")))
    shapes = (_shape(link, collision) for collision in link.findall("collision"))
    return Part(link.attrib["name"], np.zeros(3), mass, tuple(shape for shape in shapes if shape))


def _shape(link: Element, collision: Element) -> Shape | None:
    """A mesh gives None, since its file is never opened."""
    solid = collision.find("geometry/*")
    if solid is None or solid.tag not in ("box", "cylinder", "capsule", "sphere"):
        return None
    if solid.tag == "box":
        size_m = _numbers(link, solid, "size", "0 0 0")
    else:
        across_m = 2 * _number(link, solid, "radius")
        caps_m = 0.0 if solid.tag == "cylinder" else across_m
        size_m = np.array([across_m, across_m, _number(link, solid, "length") + caps_m])
    return Shape(_origin(link, collision), size_m, solid.tag == "sphere") if size_m.min() > 0 else None


def _origin(owner: Element, element: Element | None) -> Pose:
    origin = None if element is None else element.find("origin")
    rotation = Rotation.from_euler("xyz", _numbers(owner, origin, "rpy", "0 0 0")).as_matrix()
    return Pose(rotation, _numbers(owner, origin, "xyz", "0 0 0"))


def _number(owner: Element, element: Element | None, key: str) -> float:
    return float(_numbers(owner, element, key, "0")[0])


def _numbers(owner: Element, element: Element | None, key: str, default: str) -> Floats:
    """As many numbers as `default` has. An error names `owner`, which is the link or the joint."""
    text, count = default if element is None else element.get(key, default), len(default.split())
    if "${" in text or "$(" in text:
        raise InputError(XACRO)
    try:
        numbers = np.array([float(word) for word in text.split()])
        if len(numbers) == count and (abs(numbers) < MAX_NUMBER).all():
            return numbers
    except ValueError:
        pass
    wanted = "a finite number" if count == 1 else f"{count} finite numbers"
    raise InputError(f"{_label(owner)}: {key}={text!r:.60} must be {wanted}")


def _end(joint: Element, end: str) -> str:
    element = joint.find(end)
    return "" if element is None else element.get("link", "")


def _type(joint: Element) -> str:
    return joint.get("type", "").lower()


def _label(element: Element) -> str:
    return f"{element.tag} {element.attrib['name']!r:.60}"
