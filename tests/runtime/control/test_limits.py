from hypothesis import given, settings
from hypothesis import strategies as st

from visloco.runtime.control.limits import LARGEST_CHANGE, limit_torque
from visloco.runtime.record_types import blank
from visloco.runtime.records import Sensors
from visloco.runtime.robot.description import load_robot

ROBOT = load_robot("laikago").record()


def limited(wanted_nm, last_nm, joint, angle_rad, speed_radps=0.0):
    sensors = blank(Sensors)
    sensors["joint_rad"][0, joint], sensors["joint_radps"][0, joint] = angle_rad, speed_radps
    return limit_torque(wanted_nm, 1.0, last_nm, 0, joint, sensors, ROBOT)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.floats(), st.floats(-1, 1), st.integers(0, 2), st.floats(), st.floats())
def test_whatever_goes_in_a_torque_within_the_limit_comes_out(wanted_nm, last, joint, angle_rad, speed_radps):
    limit_nm = ROBOT.torque_limit_nm[joint]
    torque_nm = limited(wanted_nm, last * limit_nm, joint, angle_rad, speed_radps)
    assert abs(torque_nm) <= limit_nm
    assert torque_nm == 0 or abs(torque_nm - last * limit_nm) <= LARGEST_CHANGE * limit_nm + 1e-9


def test_a_joint_is_never_driven_into_the_end_of_its_range():
    assert limited(10.0, 0.0, 2, -1.5) == 10.0
    assert limited(10.0, 0.0, 2, ROBOT.joint_max_rad[0, 2]) < 0
    assert limited(-10.0, 0.0, 2, ROBOT.joint_min_rad[0, 2]) > 0
