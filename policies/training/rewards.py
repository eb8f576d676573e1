"""What one policy step earns, judged from the simulator's truth."""

import math

from visloco.runtime.records import Command, Verb
from visloco.runtime.vectors import turn_z, vec
from visloco.sim_backend.truth import Truth

SIDEWAYS_WEIGHT, YAW_WEIGHT = 1.25, 0.125
TRACKING_SCALE_MPS, TURN_ARM_M = 0.25, 0.25  # An error in the turn counts as the speed of a hip would.


def _yaw_rad(truth: Truth) -> float:
    return math.atan2(truth.rotation[1, 0], truth.rotation[0, 0])


def paper_reward(truth: Truth, speed_mps: float) -> float:
    """Equation 1 of the paper, whose speed limit is here the commanded speed."""
    forward_mps, sideways_mps, _ = truth.velocity_mps.tolist()
    return float(
        min(max(forward_mps, -speed_mps), speed_mps)
        - SIDEWAYS_WEIGHT * (abs(float(truth.position_m[1])) + abs(sideways_mps))
        - YAW_WEIGHT * abs(_yaw_rad(truth))
    )


def tracking_reward(truth: Truth, command: Command) -> float:
    """It is 1 where the trunk moves as commanded, and falls toward 0 with the error."""
    asked = (
        (*command.velocity_heading_mps, command.yaw_rate_radps) if command.verb == Verb.WALK else (0, 0, 0)
    )
    velocity = turn_z(vec(truth.velocity_mps), -_yaw_rad(truth))
    turn_error_mps = TURN_ARM_M * (truth.angular_velocity_body_radps[2] - asked[2])
    error_mps = math.hypot(velocity.x - asked[0], velocity.y - asked[1], turn_error_mps)
    return math.exp(-((error_mps / TRACKING_SCALE_MPS) ** 2))
