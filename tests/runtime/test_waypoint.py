import math

from hypothesis import given, settings
from hypothesis import strategies as st

from visloco.runtime.waypoint import Pose, steer_to

PLACES = st.floats(-3, 3)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(PLACES, PLACES, st.floats(-7, 7), st.floats(0.1, 1))
def test_a_robot_that_obeys_arrives_without_a_detour(goal_x_m, goal_y_m, yaw_rad, speed_mps):
    x_m = y_m = walked_m = elapsed_s = 0.0
    distance_m = math.hypot(goal_x_m, goal_y_m)
    while velocity := steer_to((goal_x_m, goal_y_m), Pose(x_m, y_m, yaw_rad), speed_mps):
        forward_mps, sideways_mps, turn_radps = velocity
        assert abs(forward_mps) <= speed_mps
        assert (abs(sideways_mps) <= 0.3, abs(turn_radps) <= 1) == (True, True)  # The daemon's limits.
        x_m += 0.05 * (forward_mps * math.cos(yaw_rad) - sideways_mps * math.sin(yaw_rad))
        y_m += 0.05 * (forward_mps * math.sin(yaw_rad) + sideways_mps * math.cos(yaw_rad))
        yaw_rad += 0.05 * turn_radps
        walked_m, elapsed_s = walked_m + 0.05 * math.hypot(forward_mps, sideways_mps), elapsed_s + 0.05
        assert elapsed_s < distance_m / speed_mps + 9
    assert math.hypot(goal_x_m - x_m, goal_y_m - y_m) <= 0.05
    assert walked_m <= 1.1 * distance_m
