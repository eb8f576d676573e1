"""What version 2 adds to course files: tilt, friction, height fields, commands and events."""

import io
import math
import pickle
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from visloco.runtime.errors import InputError
from visloco.runtime.vectors import Vec
from visloco.sim_backend.terrain.boxes import tops_m
from visloco.sim_backend.terrain.course_file import load_course
from visloco.sim_backend.terrain.ground import surface_below

START = "[[box]]\ncenter = [0.0, 0.0, -0.5]\nsize = [2.0, 1.2, 1.0]\n"
FIELD = '[[heightfield]]\nfile = "yard.npy"\ncorner = [1.0, -1.0, 0.25]\ncell = 0.5\n'
PNG_FIELD = FIELD.replace("npy", "png") + "metres_per_count = 0.001\n"
WALK = '[[command]]\nverb = "walk"\nseconds = 3\n'
GOOD = f"""version = 2
{START}
[[box]]
center = [3, 0, 0]
size = [1, 1, 0.2]
yaw = 0.1
pitch = 0.2
roll = 0.3
friction = 0.8

{FIELD}
{WALK}speed = -0.5
sideways = 0.1
turn = 0.2
gait = "Pace"

[[command]]
verb = "GOTO"
seconds = 9
x = 2
y = -1

[[event]]
kind = "yaw-jump"
at = 5
size = 0.5
"""
COUNTS = np.array([[0, 10, 20], [40_000, 50_000, 65_535]], np.uint16)
CASES = Path(__file__).parents[4] / "shared" / "cases"


def npy(array):
    file = io.BytesIO()
    np.save(file, array, allow_pickle=True)
    return file.getvalue()


def png(array):
    return cv2.imencode(".png", array)[1].tobytes()


def npy_header(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
    return file.getvalue()


@pytest.fixture
def load(tmp_path):
    def load(text, data=None):
        (tmp_path / "yard.npy").write_bytes(npy(COUNTS / 1000) if data is None else data)
        (tmp_path / "yard.png").write_bytes(png(COUNTS) if data is None else data)
        (tmp_path / "yard.toml").write_bytes(text.encode())
        return load_course(tmp_path / "yard.toml")

    return load


def test_reads_every_key(load):
    course = load(GOOD)
    assert (course.finish_x, course.judge) == (None, "field")
    assert course.boxes[2].item()[2:6] == (0.1, 0.2, 0.3, 0.8)
    assert math.isnan(course.boxes[1].friction)
    (walk, goto), (event,) = course.commands, course.events
    assert (walk.seconds, walk.speed, walk.sideways, walk.turn, walk.gait) == (3, -0.5, 0.1, 0.2, "pace")
    assert (goto.verb, goto.x, goto.y) == ("goto", 2, -1)
    assert (event.kind, event.at, event.size, event.seconds) == ("yaw-jump", 5, 0.5, None)


def test_the_version_chooses_the_judge_unless_the_file_does(load):
    heads = "", "version = 2\n", 'version = 2\njudge = "paper"\n'
    assert [load(f"{head}finish_x = 1\n{START}").judge for head in heads] == ["paper", "field", "paper"]


@pytest.mark.parametrize(
    ("table", "data"),
    [
        (FIELD, None),
        (FIELD, npy(np.asfortranarray(COUNTS / 1000).astype(">f4"))),
        (FIELD + "metres_per_count = 0.001\n", npy(COUNTS)),
        (PNG_FIELD, None),
    ],
)
def test_rows_run_along_x_from_the_corner(load, table, data):
    terrain = load(f"version = 2\n{START}{table}{WALK}", data).terrain
    for (row, column), count in np.ndenumerate(COUNTS):
        place = Vec(1 + 0.5 * row, -1 + 0.5 * column, 99.0)
        assert surface_below(terrain, place).height_m == pytest.approx(0.25 + count / 1000)


def test_a_height_field_can_be_the_whole_ground_and_the_floor_is_below_it(load):
    heights_m = np.zeros((9, 5))
    heights_m[-1] = -3
    course = load(f"version = 2\n{FIELD.replace('1.0, -1.0, 0.25', '-1, -1, 0')}{WALK}", npy(heights_m))
    assert -5 <= tops_m(course.boxes).item() <= -3.5


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version = 2", "", "heightfield needs version = 2"),
        ("version = 2", "version = 3", "version = 3"),
        ("pitch = 0.2", "pitch = 20", r"box\[2\].pitch = 20 is out of range.*rad"),
        ("friction = 0.8", "friction = -1", r"box\[2\].friction = -1 is out of range"),
        ("cell = 0.5", "cell = 0", r"heightfield\[1\].cell = 0 is out of range"),
        ("yard.npy", "none.npy", r"heightfield\[1\].file = 'none.npy': No such file"),
        ("yard.npy", "yard.tif", r"\.npy or a \.png"),
        ("yard.npy", r"a\u0000\n.npy", r"heightfield\[1\].file"),
        ("yard.npy", "yard.png", "needs metres_per_count"),
        ("1.0, -1.0, 0.25", "0, -0.5, 0.25", r"heightfield\[1\] rises to z = .* where the robot lies"),
        ("[3, 0, 0]", "[0.7, 0, 0]", r"box\[2\] rises"),
        ("[2.0, 1.2, 1.0]", "[2.0, 1.2, 0.9]\npitch = 0.01", "no box or heightfield has its top at z = 0"),
        ("speed = -0.5", "speed = 2", r"command\[1\].speed = 2 is out of range"),
        ('"Pace"', '"gallop"', r"command\[1\].gait.*'trot'"),
        ('"walk"', '"sit"', r"command\[1\]: speed is for walk, not for sit"),
        ("y = -1", "", r"command\[2\]: goto needs x and y"),
        ("seconds = 9", "", r"command\[2\].seconds is required"),
        ('"yaw-jump"', '"quake"', r"event\[1\].kind"),
        ("size = 0.5", "size = 90", r"event\[1\]: size = 90 is out of range.*rad"),
        ("size = 0.5", "size = nan", r"event\[1\].size"),
    ],
)
def test_a_bad_key_gets_one_line(load, old, new, cause):
    with pytest.raises(InputError, match=rf"yard\.toml: .*{cause}") as caught:
        load(GOOD.replace(old, new))
    assert "\n" not in str(caught.value)


def test_a_version_1_file_has_no_new_keys(load):
    with pytest.raises(InputError, match=r"box\[1\].roll needs version = 2"):
        load(f"finish_x = 1\n{START}roll = 0.0")


BAD_HEIGHTS = {
    r"entry \[1, 0\] is nan": (FIELD, npy([[0, 0], [np.nan, 0]])),
    r"entry \[0, 1\] is inf": (FIELD, npy([[0, 1e300], [0, 0]])),
    "from -1000 to 1000 m": (FIELD, npy(COUNTS)),
    r"shape is \(4,\)": (FIELD, npy(np.zeros(4))),
    r"shape is \(2, 2, 3\)": (FIELD, npy(np.zeros((2, 2, 3)))),
    r"shape is \(1, 5\)": (FIELD, npy(np.zeros((1, 5)))),
    "holds complex128": (FIELD, npy(np.zeros((2, 2), complex))),
    "plain numbers": (FIELD, npy(np.array([[None, 1], [2, 3]]))),
    "numpy.save": (FIELD, pickle.dumps(np.zeros((2, 2)))),
    "not a whole array": (FIELD, npy_header((10**6, 10**6))),
    "8 bits": (PNG_FIELD, png(COUNTS.astype(np.uint8))),
    "colour": (PNG_FIELD, png(np.dstack([COUNTS] * 3))),
    "not a PNG": (PNG_FIELD, b""),
    "cut short": (PNG_FIELD, png(COUNTS)[:45]),
}


@pytest.mark.parametrize("cause", BAD_HEIGHTS)
def test_bad_heights_get_one_line(load, cause):
    table, data = BAD_HEIGHTS[cause]
    with pytest.raises(InputError, match=rf"yard\.toml: heightfield\[1\]\.file = 'yard\....': .*{cause}"):
        load(f"version = 2\n{START}{table}{WALK}", data)


def test_too_many_heights_are_refused(load):
    with pytest.raises(
        InputError, match="5,001 × 5,000 heights take the course past the limit of 25,000,000"
    ):
        load(f"version = 2\n{START}{FIELD}{WALK}", npy_header((5001, 5000)) + bytes(5001 * 5000))


@settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.booleans(), st.integers(0, 170), st.integers(0, 3), st.binary(max_size=3))
def test_a_damaged_height_file_is_sound_or_refused_in_one_line(load, is_png, start, length, damage):
    table, data = (PNG_FIELD, png(COUNTS)) if is_png else (FIELD, npy(COUNTS / 1000))
    try:
        course = load(f"version = 2\n{START}{table}{WALK}", data[:start] + damage + data[start + length :])
    except InputError as error:
        assert str(error).count("\n") == 0  # noqa: PT017
    else:
        assert np.isfinite(course.height_fields[0].heights_m).all()


@pytest.mark.skipif(not CASES.is_dir(), reason="the outside cases are not here")
def test_the_outside_cases_load():
    courses = [load_course(path) for path in CASES.glob("*.toml")]
    assert courses
    assert all(course.commands and course.judge == "field" for course in courses)
