"""The URDF from which PyBullet builds a robot."""

from visloco.runtime.robot.model import Robot
from visloco.runtime.robot.urdf.writer import links_and_joints
from visloco.sim_backend.physics.bullet.rotors import flywheels_urdf


def robot_urdf(robot: Robot) -> str:
    """Links are numbered hip, thigh, calf and foot for each leg in turn."""
    body = links_and_joints(robot, limb="capsule", visible=False)
    return f'<robot name="robot">{body}\n{flywheels_urdf(robot)}</robot>'
