"""PyBullet's joints have no rotor inertia, so each is geared to a small flywheel on the trunk."""

from visloco.runtime.robot.links import TRUNK_LINK
from visloco.runtime.robot.model import Robot
from visloco.sim_backend.physics.bullet.library import pybullet
from visloco.sim_backend.physics.bullet.robots import FEET, JOINTS, Body
from visloco.sim_backend.physics.readout import TRUNK

GEAR_RATIO = 100.0  # At this ratio a flywheel hardly feels the trunk turn.
FLYWHEEL_KG = 1e-6
GEAR_FORCE_N = 1e6
TOP_SPEED_RADPS = 100 * GEAR_RATIO  # PyBullet would otherwise hold every joint to 100 rad/s.
FIRST_FLYWHEEL = FEET[-1] + 1
AXIS, NOWHERE = (0, 1, 0), (0, 0, 0)


def flywheels_urdf(robot: Robot) -> str:
    """Their links and joints, which must follow the legs."""
    return "\n".join(
        f'<link name="rotor{joint}"><inertial><mass value="{FLYWHEEL_KG}"/>'
        f'<inertia ixx="{kgm2}" iyy="{kgm2}" izz="{kgm2}" ixy="0" ixz="0" iyz="0"/></inertial></link>'
        f'<joint name="rotor{joint}" type="continuous"><axis xyz="0 1 0"/>'
        f'<parent link="{TRUNK_LINK}"/><child link="rotor{joint}"/></joint>'
        for joint, kgm2 in _flywheels_kgm2(robot).items()
    )


def gear_flywheels(body: Body, robot: Robot) -> list[int]:
    """Couple each flywheel to its joint, and return their links."""
    joints, client = list(_flywheels_kgm2(robot)), body.client
    flywheels = list(range(FIRST_FLYWHEEL, FIRST_FLYWHEEL + len(joints)))
    for flywheel, joint in zip(flywheels, joints, strict=True):
        body.change(TRUNK, maxJointVelocity=TOP_SPEED_RADPS)
        # PyBullet starts every joint with a motor that holds it still.
        pybullet.setJointMotorControl2(
            body.id, flywheel, pybullet.VELOCITY_CONTROL, force=0, physicsClientId=client
        )
        gear = pybullet.createConstraint(
            body.id,
            joint,
            body.id,
            flywheel,
            pybullet.JOINT_GEAR,
            AXIS,
            NOWHERE,
            NOWHERE,
            physicsClientId=client,
        )
        pybullet.changeConstraint(
            gear, gearRatio=1 / GEAR_RATIO, maxForce=GEAR_FORCE_N, physicsClientId=client
        )
    return flywheels


def _flywheels_kgm2(robot: Robot) -> dict[int, float]:
    """The inertia of the flywheel of each joint that has a rotor."""
    rotors_kgm2 = 4 * robot.rotor_inertia_kgm2.tolist()
    return {joint: kgm2 / GEAR_RATIO**2 for joint, kgm2 in zip(JOINTS, rotors_kgm2, strict=True) if kgm2}
