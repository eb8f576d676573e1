"""The MPC's quadratic program, as one record. docs/mpc.md gives the equations."""

import numpy as np

from visloco.runtime.legacy_records import flags, floats, layout


def problem_layout(steps: int) -> np.dtype[np.void]:
    """Vectors are in one level frame. A state is roll, pitch, yaw, position, angular velocity, velocity."""
    return layout(
        mass_kg=float,
        gravity_mps2=float,  # positive
        friction=float,
        force_weight=float,  # positive; a force costs half of this times its square
        inverse_inertia=floats(3, 3),
        euler_rate=floats(3, 3),  # from angular velocity to the rates of roll, pitch and yaw
        weights=floats(12),  # of the squared state errors; any may be zero
        state=floats(12),
        step_s=floats(steps),
        step_weight=floats(steps),  # positive; scales a step's force cost and the state cost at its end
        reference=floats(steps, 12),  # the state wanted at the end of each step
        stance=flags(steps, 4),
        lever_m=floats(steps, 4, 3),  # from the centre of mass to each foot
        min_force_n=floats(steps, 4),  # vertical
        max_force_n=floats(steps, 4),
        motor_limited=flags(steps, 4),  # where set, torque_per_force @ force stays within low and high
        torque_per_force=floats(4, 3, 3),
        torque_low_nm=floats(4, 3),
        torque_high_nm=floats(4, 3),
        force_n=floats(steps, 4, 3),  # the answer: the ground's force on each foot, zero in swing
    )
