import re

import pytest

from visloco.runtime.errors import InputError
from visloco.runtime.robot.description import load_robot, shipped_robots


@pytest.mark.parametrize(
    ("table", "line", "message"),
    [
        ("hip", "range_rad = [1.0, -1.0]", "hip.range_rad: the lower end must come first"),
        ("hip", "range_rad = [0.1, 1.0]", "hip.range_rad: it must include 0.00"),
        ("thigh", "rear_range_rad = [1.0, 3.0]", "thigh.rear_range_rad: it must include 0.72"),
        ("calf", "range_rad = [0.8, 2.7]", "calf.range_rad: a knee points backward"),
        (
            "calf",
            "range_rad = [-2.7, -1.8]",
            "calf.range_rad: the knee must reach from -1.98 to crouch to -1.45",
        ),
        ("calf", "range_rad = [-1.5, -0.8]", "calf.range_rad: the knee must reach"),
        ("calf", "torque_nm = 4.5", "calf.torque_nm: each knee needs 5.6 N·m"),
        ("calf", "length_m = 0.45", "calf.length_m: it must be from 2/3 to 3/2"),
        ("calf", "inertia_gm2 = [1, 1, 3, 0, 0, 0]", "calf.inertia_gm2: no body has"),
        ("calf", "inertia_gm2 = [1, 0, 0, 1, 0, 1]", "calf.inertia_gm2: no body has"),
        ("calf", "inertia_gm2 = [1080, 1100, 33, 0, 0, 0]", "calf.inertia_gm2: too large"),
        ("trunk", "inertia_gm2 = [0.026, 0.1, 0.11, 0, 0, 0]", "trunk.inertia_gm2: too small"),
        ("trunk", "com_mm = [210, 0, 0]", "trunk.com_mm: the centre of mass must lie between"),
        ("trunk", "mass_kg = 7279", "trunk.mass_kg = 7279 is out of range"),
    ],
)
def test_an_impossible_robot_gets_file_key_and_cause(table, line, message, tmp_path):
    before, heading, after = shipped_robots()["go2"].read_text().partition(f"[{table}]")
    path = tmp_path / "robot.toml"
    path.write_text(before + heading + re.sub(f"(?m)^{line.split()[0]} = .*", line, after, count=1))
    with pytest.raises(InputError) as refusal:
        load_robot(path)
    assert str(refusal.value).startswith(f"{path}: {message}")


def test_a_name_is_plain_text_in_any_letter_case(tmp_path):
    path, text = tmp_path / "robot.toml", shipped_robots()["go2"].read_text()
    path.write_text(text.replace('"go2"', '"Go2"'))
    assert load_robot(path) == load_robot("go2")
    path.write_text(text.replace('"go2"', '"../<go2>"'))
    with pytest.raises(InputError, match="name: it must be"):
        load_robot(path)
