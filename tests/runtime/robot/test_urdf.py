import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pybullet
import pybullet_data
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from urdfs import LEGS, urdf_of

from visloco.runtime.errors import InputError
from visloco.runtime.robot.description import load_robot
from visloco.runtime.robot.urdf.importer import import_urdf

BULLET = Path(pybullet_data.getDataPath())
UNITREE = Path(__file__).parents[4] / "shared" / "data" / "unitree"
GEARS = ("rotor_inertia_kgm2", "joint_friction_nm", "joint_damping_nmsprad")


def imported(robot, folder):
    path = folder / "robot.urdf"
    path.write_bytes(robot if isinstance(robot, bytes) else ElementTree.tostring(robot))
    return import_urdf(path)


def assert_same(one, other, but=GEARS):
    one, other = one.record(), other.record()
    for name in set(one.dtype.names) - set(but):
        np.testing.assert_allclose(one[name], other[name], rtol=1e-4, atol=2e-6, err_msg=name)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.sampled_from(["laikago", "go2"]), st.integers(0, 2**32))
def test_frames_axes_zeros_names_and_order_do_not_matter(tmp_path_factory, name, seed):
    robot = load_robot(name)
    assert_same(imported(urdf_of(robot, seed), tmp_path_factory.mktemp("urdf")).robot, robot)


def our_bodies(robot, angles):
    """Each link's mass, centre and inertia in the body frame, and the feet."""
    bodies, feet = [(robot.trunk_mass_kg, robot.trunk_com_m, robot.trunk_inertia_kgm2)], []
    for leg, (hip, thigh, knee) in enumerate(angles):
        turns = [Rotation.from_euler("XY", [hip, pitch]).as_matrix() for pitch in (0, thigh, thigh + knee)]
        steps = [(0, robot.thigh_offset_m * (1 if leg % 2 else -1), 0), (0, 0, -robot.thigh_m)]
        place = robot.hip_body_m[leg]
        for link, step in enumerate([*steps, (0, 0, -robot.calf_m), (0, 0, 0)]):
            turn = turns[min(link, 2)]
            inertia = turn @ robot.link_inertia_kgm2[leg, link] @ turn.T
            bodies.append((robot.link_mass_kg[link], place + turn @ robot.link_com_m[leg, link], inertia))
            place = place + turn @ step
        feet.append(place)
    return bodies, np.array(feet)


def whole(bodies):
    mass = sum(body[0] for body in bodies)
    centre = sum(kg * at for kg, at, _ in bodies) / mass
    arms = [(kg, at - centre, own) for kg, at, own in bodies]
    return mass, centre, sum(own + kg * (arm @ arm * np.eye(3) - np.outer(arm, arm)) for kg, arm, own in arms)


def bullet_bodies(path, folder, angles):
    """The same from PyBullet. The files list their legs as FR, FL, RR, RL, or name them so."""
    robot = ElementTree.parse(path).getroot()
    for link in robot.findall("link"):
        link[:] = link.findall("inertial") or [
            ElementTree.XML('<inertial><mass value="0"/><inertia ixx="0" iyy="0" izz="0"/></inertial>')
        ]
    ElementTree.indent(robot)
    ElementTree.ElementTree(robot).write(folder / "bare.urdf")
    client = pybullet.connect(pybullet.DIRECT)
    on = {"physicsClientId": client}
    body = pybullet.loadURDF(str(folder / "bare.urdf"), flags=pybullet.URDF_USE_INERTIA_FROM_FILE, **on)
    joints = [pybullet.getJointInfo(body, i, **on) for i in range(pybullet.getNumJoints(body, **on))]

    def of_leg(leg):
        return [
            joint
            for joint in joints
            if leg.lower() in joint[12].decode().lower().replace("toe", "_").split("_")
            or (leg[0] == "R" and joint[12].decode().endswith("_h" + leg[1].lower()))
        ]

    feet = []
    for leg, leg_angles in zip(LEGS, angles, strict=True):
        hinges = [joint[0] for joint in of_leg(leg) if joint[2] == pybullet.JOINT_REVOLUTE]
        for hinge, angle in zip(hinges, leg_angles, strict=True):
            pybullet.resetJointState(body, hinge, angle, **on)
        (foot,) = [joint[0] for joint in of_leg(leg) if b"foot" in joint[12] or b"toe" in joint[12]]
        feet.append(pybullet.getLinkState(body, foot, computeForwardKinematics=True, **on)[4])
    poses = [pybullet.getBasePositionAndOrientation(body, **on)]
    poses += [pybullet.getLinkState(body, joint[0], **on)[:2] for joint in joints]
    bodies = []
    for index, (centre, quaternion) in enumerate(poses, -1):
        mass, _, moments, *_ = pybullet.getDynamicsInfo(body, index, **on)
        turn = Rotation.from_quat(quaternion).as_matrix()
        bodies.append((mass, np.array(centre), turn * moments @ turn.T))
    pybullet.disconnect(client)
    return bodies, np.array(feet)


@pytest.mark.parametrize(
    ("path", "signs", "zeros", "origin", "within"),
    [
        (UNITREE / "a1.urdf", 1, 0, 0, 1e-5),
        (UNITREE / "go2.urdf", 1, 0, 0, 1e-5),
        (BULLET / "a1/a1.urdf", 1, 0, 0, 1e-5),
        (BULLET / "aliengo/aliengo.urdf", 1, 0, 0, 1e-5),
        (BULLET / "mini_cheetah/mini_cheetah.urdf", (1, -1, -1), 0, 0, 1e-5),
        # This one's legs are not quite alike.
        (
            BULLET / "laikago/laikago_toes_zup.urdf",
            [(-1, 1, 1), (1, 1, 1)] * 2,
            (0, -0.5989, 0.5112),
            (0.01955, 0, 0.03),
            3e-3,
        ),
    ],
)
def test_feet_and_mass_agree_with_pybullet(path, signs, zeros, origin, within, tmp_path):
    if not path.exists():
        pytest.skip("Unitree's URDFs are not here")
    robot = import_urdf(path).robot.record()
    angles = np.random.default_rng(1).uniform((-0.6, -0.4, -2.5), (0.6, 2.0, -1.0), (4, 3))
    ours, our_feet = our_bodies(robot, angles)
    theirs, their_feet = bullet_bodies(path, tmp_path, np.multiply(signs, angles) + zeros)
    np.testing.assert_allclose(our_feet, their_feet + origin, atol=within)
    (mass, centre, inertia), (their_mass, their_centre, their_inertia) = whole(ours), whole(theirs)
    assert mass == pytest.approx(their_mass, rel=1e-5)
    if "cheetah" in path.name:
        return  # Its right legs' masses are copies of the left ones, not mirror images, so no more can agree.
    np.testing.assert_allclose(centre, their_centre + origin, atol=max(within, 1e-4))
    np.testing.assert_allclose(inertia, their_inertia, atol=max(within, 2e-3) * their_inertia.max())


@pytest.mark.skipif(not UNITREE.exists(), reason="Unitree's URDFs are not here")
def test_the_shipped_go2_is_unitrees():
    assert_same(import_urdf(UNITREE / "go2.urdf").robot, load_robot("go2"))


def test_a_y_up_urdf_gives_the_robot_of_its_z_up_twin():
    y_up, z_up = (import_urdf(BULLET / f"laikago/laikago_toes{end}.urdf").robot for end in ("", "_zup"))
    assert y_up.hip.position_m == pytest.approx(z_up.hip.position_m)
    assert y_up.thigh.com_mm == pytest.approx(z_up.thigh.com_mm, abs=0.01)


def remove(robot, parent, *children):
    for element in robot.findall(parent):
        element[:] = [child for child in element if child.tag not in children]


def change(robot, path, **attributes):
    assert robot.findall(path)
    for element in robot.findall(path):
        element.attrib.update(attributes)


def test_what_is_missing_is_estimated_and_said(tmp_path):
    go2 = load_robot("go2")
    robot = urdf_of(go2)
    robot[:] = [element for element in robot if not element.get("name").endswith("foot")]
    assert imported(robot, tmp_path).robot.calf.length_m == go2.calf.length_m

    remove(robot, "joint", "limit")
    remove(robot, "link/inertial", "inertia")
    for geometry in robot.iter("geometry"):
        geometry[:] = [ElementTree.Element("mesh", filename="package://absent.dae")]
    bare, notes, text = imported(robot, tmp_path)
    assert bare.record().mass_kg == pytest.approx(go2.record().mass_kg - 4 * go2.foot.mass_kg)
    assert bare.trunk.inertia_gm2[1] == pytest.approx(go2.trunk.inertia_gm2[1], rel=0.2)
    assert go2.thigh.torque_nm < bare.calf.torque_nm < go2.calf.torque_nm
    for key in ("calf.length_m", "trunk.size_m", "hip.range_rad", "calf.torque_nm", "believable inertia"):
        assert any(key in note and f"# {note}" in text for note in notes)


def add(robot, kind, parent):
    ends = f'<parent link="{parent}"/><child link="more"/>'
    robot.extend(
        ElementTree.XML(f'<a><link name="more"/><joint name="more" type="{kind}">{ends}</joint></a>')
    )


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda r: add(r, "continuous", "FL_foot"), "13 moving joints"),
        (lambda r: add(r, "fixed", "nowhere"), "'nowhere', is not a link"),
        (lambda r: change(r, "joint[@name='FL_calf']", type="prismatic"), "a leg's joints turn"),
        (lambda r: change(r, "joint[@name='RL_hip']/parent", link="FL_foot"), "3 limbs"),
        (lambda r: change(r, "joint[@name='RL_calf']/parent", link="FL_calf"), "not a chain of three"),
        (lambda r: change(r, "joint[@name='RL_hip']/parent", link="RL_foot"), "loop"),
        (lambda r: change(r, "joint[@name='RL_calf']/limit", lower="0.8", upper="2.7"), "points forward"),
        (lambda r: change(r, "joint[@name='RL_calf']/limit", lower="2", upper="1"), "above its upper"),
        (lambda r: change(r, "joint[@name='RL_calf']/origin", xyz="0 0 -0.25"), "knees differ by 37 mm"),
        (lambda r: change(r, "joint[@name='RL_thigh']/origin", xyz="0 0.0955 -0.03"), "must meet"),
        (lambda r: change(r, "joint[@name='RL_hip']/axis", xyz="0 0 1"), "parallel lines"),
        (lambda r: change(r, "joint[@name='RL_calf']/axis", xyz="1 0 0"), "across the trunk"),
        (lambda r: change(r, "joint[@name='RL_calf']/axis", xyz="0 0 0"), "no direction"),
        (lambda r: change(r, "link[@name='RL_thigh']/inertial/mass", value="3"), "must be alike"),
        (lambda r: change(r, "link/inertial/mass", value="nan"), "finite number"),
        (lambda r: change(r, "link/inertial/mass", value="${mass}"), "xacro"),
        (lambda r: change(r, "link[@name='trunk']/inertial/mass", value="7279"), "trunk.mass_kg"),
        (lambda r: change(r, "link[@name='RL_foot']", name="FL_foot"), "given twice"),
        (lambda r: remove(r, "link[@name='trunk']", "inertial"), "trunk has no mass"),
    ],
)
def test_another_kind_of_robot_is_refused_with_the_reason(edit, reason, tmp_path):
    robot = urdf_of(load_robot("go2"))
    edit(robot)
    with pytest.raises(InputError, match=f"^{tmp_path}/robot.urdf: [^\n]*{reason}[^\n]*$"):
        imported(robot, tmp_path)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not valid XML"),
        (b"<robot><link></robot>", "not valid XML"),
        (b"<mujoco/>", "not a URDF"),
        (b"<robot><xacro:leg/></robot>", "xacro"),
        (b'<!DOCTYPE r [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><robot name="&b;"/>', "entities"),
        (b"<robot>" + b"<a>" * 100_000 + b"</a>" * 100_000 + b"</robot>", "one tree"),
        (b" " * (5 << 20), "limit of 4 MB"),
        ((BULLET / "kuka_iiwa/model.urdf").read_bytes(), "7 moving joints"),
    ],
    ids=range(8),
)
def test_what_is_no_urdf_is_refused(content, reason, tmp_path):
    with pytest.raises(InputError, match=reason):
        imported(content, tmp_path)


def test_the_command_needs_no_simulator_and_never_overwrites(tmp_path):
    urdf, out = tmp_path / "my\ndog.urdf", tmp_path / "dog.toml"
    text = '\n<?xml version="1.0"?>\n' + ElementTree.tostring(urdf_of(load_robot("go2")), "unicode")
    urdf.write_text(text, encoding="utf-8-sig", newline="\r\n")
    code = "import sys; sys.modules['visloco.sim_backend'] = None; from visloco.cli.main import main; main()"
    command = [sys.executable, "-c", code, "robot", "import", urdf, "--out", out, "--name", "Rex"]
    assert subprocess.run(command).returncode == 0
    assert load_robot(out).name == "rex"
    assert_same(load_robot(out), load_robot("go2"))

    out.write_text("# Mine.")
    again = subprocess.run(command, capture_output=True, text=True)
    assert (again.returncode, out.read_text()) == (2, "# Mine.")
    assert "exists already" in again.stderr
