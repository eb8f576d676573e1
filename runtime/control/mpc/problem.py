"""The MPC's quadratic program, as one record. docs/mpc.md gives the equations."""

from typing import Annotated

from visloco.runtime.record_types import Flags, Floats, Layout, Record, layout_of

# A state has these four parts, of three numbers each. The first two are its pose.
ATTITUDE, POSITION, SPIN, VELOCITY = 0, 3, 6, 9
POSE_SIZE, STATE_SIZE = 6, 12

STEPS = "steps"  # The length of the horizon is a named size, which `layout_of` fills in.


class Problem(Record):
    """All vectors are in one level frame."""

    mass_kg: float
    gravity_mps2: float  # It is positive.
    friction: float
    force_weight: float  # It is positive. A force costs half of this times its square.
    inverse_inertia: Annotated[Floats, 3, 3]
    euler_rate: Annotated[Floats, 3, 3]  # It turns angular velocity into the rates of roll, pitch and yaw.
    weights: Annotated[Floats, STATE_SIZE]  # They weigh the squared state errors, and any may be zero.
    state: Annotated[Floats, STATE_SIZE]
    step_s: Annotated[Floats, STEPS]
    step_weight: Annotated[Floats, STEPS]  # It is positive, and scales all the costs of its step.
    reference: Annotated[Floats, STEPS, STATE_SIZE]  # The state that is wanted at the end of each step.
    stance: Annotated[Flags, STEPS, 4]
    lever_m: Annotated[Floats, STEPS, 4, 3]  # From the centre of mass to each foot.
    min_force_n: Annotated[Floats, STEPS, 4]  # These two bound the vertical force.
    max_force_n: Annotated[Floats, STEPS, 4]
    motor_limited: Annotated[Flags, STEPS, 4]  # Where it is set, `torque_per_force @ force` has bounds.
    torque_per_force: Annotated[Floats, 4, 3, 3]
    torque_low_nm: Annotated[Floats, 4, 3]
    torque_high_nm: Annotated[Floats, 4, 3]
    force_n: Annotated[Floats, STEPS, 4, 3]  # The answer is the ground's force on each foot, or 0 in swing.


def problem_layout(steps: int) -> Layout:
    return layout_of(Problem, steps=steps)
