"""What only the simulator knows. It reaches the judge, the renderer and the teacher, and nothing else."""

from visloco.runtime.legacy_records import floats, layout

TRUTH = layout(
    time_s=float,
    position_m=floats(3),  # of the body frame, which is centred between the hips
    rotation=floats(3, 3),  # course from body
    velocity_mps=floats(3),
    joint_rad=floats(4, 3),
    leg_points_m=floats(4, 3, 3),  # each leg's thigh joint, knee and foot centre
    foot_load_n=floats(4),  # upward
)
