"""From the tuples that PyBullet returns to the truth."""

from visloco.runtime.jit import kernel
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import Vec, cross, put, unrotate, vec
from visloco.sim_backend.physics.bullet.robots import Frames, Pose
from visloco.sim_backend.physics.quaternions import Quaternion, from_wxyz, inverse, multiply, turn
from visloco.sim_backend.physics.readout import Contacts, add_contact, place_legs, set_attitude, take_contacts
from visloco.sim_backend.truth import Truth

Triple = tuple[float, float, float]
Twist = tuple[Triple, Triple]  # The velocity of the centre of mass, and the angular velocity.
JointState = tuple[float, float, tuple[float, ...], float]  # It starts with the angle and the speed.
ContactForce = tuple[Triple, float, float, float, Triple, float, Triple]


@kernel
def read_contact(contacts: Contacts, link_number: int, force: ContactForce) -> None:
    normal, _, normal_n, friction_n, tangent, cross_friction_n, cross_tangent = force
    force_n = Vec(*normal) * normal_n + Vec(*tangent) * friction_n + Vec(*cross_tangent) * cross_friction_n
    add_contact(contacts, link_number, Vec(*normal), force_n)


@kernel
def read_state(
    truth: Truth,
    robot: Robot,
    frames: Frames,
    contacts: Contacts,
    pose: Pose,
    twist: Twist,
    joints: tuple[JointState, ...],
) -> None:
    _read_trunk(truth, frames, pose, twist)
    _read_joints(truth, frames, joints)
    place_legs(truth, robot)
    take_contacts(truth, contacts)


@kernel
def _read_trunk(truth: Truth, frames: Frames, pose: Pose, twist: Twist) -> None:
    """Move PyBullet's pose and twist from the centre of mass to the body frame."""
    centre_m, (x, y, z, w) = pose
    attitude = multiply(Quaternion(w, x, y, z), inverse(from_wxyz(frames.axes_wxyz)))
    set_attitude(truth, attitude)
    arm_m, spin_radps = turn(attitude, vec(frames.centre_m)), Vec(*twist[1])
    put(truth.position_m, Vec(*centre_m) - arm_m)
    put(truth.velocity_mps, Vec(*twist[0]) - cross(spin_radps, arm_m))
    put(truth.angular_velocity_body_radps, unrotate(truth.rotation, spin_radps))


@kernel
def _read_joints(truth: Truth, frames: Frames, joints: tuple[JointState, ...]) -> None:
    for leg in range(4):
        for joint in range(3):
            angle_rad, speed_radps, _, _ = joints[3 * leg + joint]
            direction = frames.direction[leg, joint]
            truth.joint_rad[leg, joint] = direction * (angle_rad - frames.offset_rad[leg, joint])
            truth.joint_radps[leg, joint] = direction * speed_radps
