"""From MuJoCo's arrays to the truth."""

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Integers, Integers32
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import put, vec
from visloco.sim_backend.physics.quaternions import from_wxyz
from visloco.sim_backend.physics.readout import Contacts, add_contact, place_legs, set_attitude, take_contacts
from visloco.sim_backend.truth import Truth

# These say where each part begins in MuJoCo's positions and velocities. Both start with the trunk's origin.
QUATERNION, JOINT_ANGLES, RAIL_OFFSETS = 3, 7, 19
ANGULAR_VELOCITY, JOINT_SPEEDS, RAIL_SPEEDS = 3, 6, 18
NOT_A_LINK = -2


@kernel
def read_contacts(
    contacts: Contacts,
    link_of_geom: Integers,
    geoms: Integers32,
    frames: Floats,
    rows: Integers32,
    forces_n: Floats,
) -> None:
    """A contact's frame is its normal and two tangents, and its three forces start at its row.

    The normal points from the first shape to the second, and the forces act on the second.
    """
    for contact, row in enumerate(rows):
        if row < 0:
            continue
        first, second = link_of_geom[geoms[contact, 0]], link_of_geom[geoms[contact, 1]]
        link_number, sign = (second, 1.0) if first == NOT_A_LINK else (first, -1.0)
        normal, tangent, cross_tangent = (
            vec(frames[contact]),
            vec(frames[contact, 3:]),
            vec(frames[contact, 6:]),
        )
        force_n = normal * forces_n[row] + tangent * forces_n[row + 1] + cross_tangent * forces_n[row + 2]
        add_contact(contacts, link_number, normal * sign, force_n * sign)


@kernel
def read_state(truth: Truth, robot: Robot, contacts: Contacts, qpos: Floats, qvel: Floats) -> None:
    put(truth.position_m, vec(qpos))
    set_attitude(truth, from_wxyz(qpos[QUATERNION:]))
    put(truth.velocity_mps, vec(qvel))
    put(truth.angular_velocity_body_radps, vec(qvel[ANGULAR_VELOCITY:]))
    for leg in range(4):
        put(truth.joint_rad[leg], vec(qpos[JOINT_ANGLES + 3 * leg :]))
        put(truth.joint_radps[leg], vec(qvel[JOINT_SPEEDS + 3 * leg :]))
    place_legs(truth, robot)
    take_contacts(truth, contacts)
