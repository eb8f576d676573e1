"""What only the simulator knows. It reaches the sensors, judges, renderer and teacher, and nothing else."""

from typing import Annotated

from visloco.runtime.record_types import Floats, Record


class Truth(Record):
    """Vectors are in the course frame, unless their names say otherwise."""

    time_s: float
    position_m: Annotated[Floats, 3]  # Of the body frame, which is centred between the hips.
    rotation: Annotated[Floats, 3, 3]  # Course from body.
    quaternion: Annotated[Floats, 4]  # The same rotation, as w, x, y, z.
    velocity_mps: Annotated[Floats, 3]
    angular_velocity_body_radps: Annotated[Floats, 3]
    joint_rad: Annotated[Floats, 4, 3]
    joint_radps: Annotated[Floats, 4, 3]
    leg_points_m: Annotated[Floats, 4, 3, 3]  # Each leg's thigh joint, knee and foot centre.

    foot_load_n: Annotated[Floats, 4]  # The upward part of the force on each foot.
    foot_normal_n: Annotated[Floats, 4]  # The part along the contact normals, which a foot sensor feels.

    # Each of these is the size of the whole force that the terrain puts on a link.
    trunk_contact_n: float
    thigh_contact_n: Annotated[Floats, 4]
    calf_contact_n: Annotated[Floats, 4]
    foot_contact_n: Annotated[Floats, 4]
    foot_obstacle_n: Annotated[Floats, 4]  # Only faces too steep to stand on count, such as a riser.
