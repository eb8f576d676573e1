"""Leg kinematics and dynamics, against PyBullet's and against finite differences."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from visloco.runtime.config import Settings
from visloco.runtime.robot.description import load_robot
from visloco.runtime.robot.dynamics import leg_torque, rigid_body
from visloco.runtime.robot.kinematics import jacobian, joint_angles, leg_points
from visloco.runtime.vectors import Vec
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.physics.bullet.library import pybullet
from visloco.sim_backend.terrain.generators import make_course
from visloco.sim_backend.world import World

ROBOT = load_robot("laikago").record()

LEGS = st.integers(0, 3)
POSES = st.builds(Vec, st.floats(-0.8, 0.8), st.floats(0.2, 1.6), st.floats(-2.4, -0.8))
POINTS = st.builds(Vec, *[st.floats(-2, 2)] * 3)
quick = settings(max_examples=100, deadline=None, derandomize=True)


def foot(leg, q_rad):
    return np.array(leg_points(ROBOT, leg, Vec(*q_rad))[2])


@pytest.mark.parametrize(
    ("q_rad", "foot_mm"),
    [((0.0, 0.67, -1.25), (201.1, -124.5, -405.1)), ((0.2, 0.9, -1.7), (202.9, -58.3, -330.4))],
)
def test_the_foot_is_where_unitrees_model_has_it(q_rad, foot_mm):
    assert 1000 * foot(0, q_rad) == pytest.approx(foot_mm, abs=0.06)


@quick
@given(LEGS, POSES)
def test_inverse_kinematics_undoes_forward_kinematics(leg, q_rad):
    assert joint_angles(ROBOT, leg, Vec(*foot(leg, q_rad))) == pytest.approx(q_rad, abs=1e-9)


@quick
@given(LEGS, POINTS)
def test_any_point_gives_angles_within_the_joints_ranges(leg, point):
    q_rad = joint_angles(ROBOT, leg, point)
    thigh, _, toe = leg_points(ROBOT, leg, q_rad)
    assert (ROBOT.joint_min_rad[leg] <= q_rad).all()
    assert (ROBOT.joint_max_rad[leg] >= q_rad).all()
    assert np.linalg.norm(toe - thigh) <= ROBOT.longest_leg_m + 1e-9


@quick
@given(LEGS, POSES)
def test_the_jacobian_matches_finite_differences(leg, q_rad):
    slopes = [
        (foot(leg, np.add(q_rad, step)) - foot(leg, np.subtract(q_rad, step))) / 2e-6
        for step in 1e-6 * np.eye(3)
    ]
    assert np.array(jacobian(ROBOT, leg, q_rad)) == pytest.approx(np.array(slopes), abs=1e-8)


def test_inverse_dynamics_match_pybullets(tmp_path):
    from visloco.sim_backend.physics.bullet.urdf import robot_urdf

    path = tmp_path / "laikago.urdf"
    path.write_text(robot_urdf(Settings().robot.record()))
    client = pybullet.connect(pybullet.DIRECT)
    pybullet.setGravity(1.0, -2.0, -9.0, client)
    body = pybullet.loadURDF(
        str(path), useFixedBase=True, flags=pybullet.URDF_USE_INERTIA_FROM_FILE, physicsClientId=client
    )
    random = np.random.default_rng(0)
    for _ in range(10):
        q, dq, ddq = (
            random.uniform(ROBOT.joint_min_rad, ROBOT.joint_max_rad),
            random.normal(0, 5, (4, 3)),
            random.normal(0, 50, (4, 3)),
        )
        expected = pybullet.calculateInverseDynamics(
            body, *(x.ravel().tolist() for x in (q, dq, ddq)), physicsClientId=client
        )
        ours = [
            leg_torque(ROBOT, leg, Vec(*q[leg]), Vec(*dq[leg]), Vec(*ddq[leg]), Vec(1.0, -2.0, -9.0))
            for leg in range(4)
        ]
        assert np.ravel(ours) == pytest.approx(expected, abs=1e-3)
    pybullet.disconnect(client)


def test_the_rigid_body_has_the_simulated_robots_mass_and_centre():
    settings = Settings.model_validate({"payload": {"mass_kg": 3.0, "position_m": (0.1, 0.0, 0.2)}})
    mass_kg, com_m, inertia = rigid_body(ROBOT, 3.0, (0.1, 0.0, 0.2))
    with World(make_course("flat", 0), 0, settings, conditions=Conditions()) as world:
        world.place((0.0, 0.0, 0.0), np.tile([0.0, 0.75, -1.5], (4, 1)))
        body, client = world.engine.body.id, world.engine.client
        links = range(pybullet.getNumJoints(body, client))
        masses = [pybullet.getDynamicsInfo(body, link, client)[0] for link in (-1, *links)]
        centres = [pybullet.getBasePositionAndOrientation(body, client)[0]]
        centres += [pybullet.getLinkState(body, link, 0, 1, client)[0] for link in links]
    assert mass_kg == pytest.approx(ROBOT.mass_kg + 3) == pytest.approx(sum(masses))
    assert com_m == pytest.approx(np.average(centres, axis=0, weights=masses), abs=1e-5)
    assert (np.linalg.eigvalsh(inertia) > 0.3).all()
