"""The record in which kernels get a robot's figures."""

from typing import Annotated

import numpy as np

from visloco.runtime.record_types import Floats, Record

GRAVITY_MPS2 = 9.81
FORE = np.array([1.0, 1.0, -1.0, -1.0])  # It is +1 for the front legs.
SIDE = np.array([-1.0, 1.0, -1.0, 1.0])  # It is +1 for the left legs.
BESIDE = (1, 0, 3, 2)  # For each leg, the one at the same end of the trunk.
HIP, THIGH, CALF, FOOT = range(4)  # A leg's links. Each of the first three turns on the joint of its name.

# Gains and thresholds are stated for a robot of this size, which is the Laikago's, and scale from there.
REFERENCE_LEG_M = 0.5
REFERENCE_MASS_KG = 25.433
REFERENCE_HALF_TRACK_M = 0.0875 + 0.037
STANDING_HEIGHT_M = 0.36  # Of the hips above the centres of the feet.


class Robot(Record):
    """The body frame lies in the middle of the four hip joints. Each link has the frame of its joint."""

    length_scale: float  # Thigh plus calf, over REFERENCE_LEG_M.
    weight_scale: float  # The whole mass, over REFERENCE_MASS_KG.
    width_scale: float  # From the centre line to a thigh joint, over REFERENCE_HALF_TRACK_M.
    # These follow from dynamic similarity: gravity is the same for a robot of any size.
    time_scale: float
    speed_scale: float
    torque_scale: float

    hip_body_m: Annotated[Floats, 4, 3]
    thigh_offset_m: float  # Outboard, from the hip joint to the thigh joint.
    thigh_m: float
    calf_m: float  # From the knee to the centre of the foot.
    shortest_leg_m: float  # From the thigh joint to the foot, with the knee a little short of its stop.
    longest_leg_m: float

    trunk_size_m: Annotated[Floats, 3]
    trunk_centre_body_m: Annotated[Floats, 3]
    thigh_radius_m: float
    calf_radius_m: float
    foot_radius_m: float

    joint_min_rad: Annotated[Floats, 4, 3]
    joint_max_rad: Annotated[Floats, 4, 3]
    torque_limit_nm: Annotated[Floats, 3]
    speed_limit_radps: Annotated[Floats, 3]
    rotor_inertia_kgm2: Annotated[Floats, 3]  # As the joint feels it, through the gears.
    joint_friction_nm: Annotated[Floats, 3]
    joint_damping_nmsprad: Annotated[Floats, 3]

    mass_kg: float
    trunk_mass_kg: float
    trunk_com_m: Annotated[Floats, 3]
    trunk_inertia_kgm2: Annotated[Floats, 3, 3]  # Each inertia is about the centre of mass.
    link_mass_kg: Annotated[Floats, 4]
    link_com_m: Annotated[Floats, 4, 4, 3]  # By leg, then by link.
    link_inertia_kgm2: Annotated[Floats, 4, 4, 3, 3]
