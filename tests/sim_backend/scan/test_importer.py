import numpy as np
import pytest
from daemons import visloco
from scipy.spatial.transform import Rotation

from visloco.runtime.errors import InputError
from visloco.sim_backend.scan.importer import Options, import_scan
from visloco.sim_backend.terrain.course_file import load_course


def yard(x, y):
    """Level, then a step of 0.15 m at x = 1, then from x = 2 a ramp that also leans to the left."""
    return 0.15 * (x > 1) + np.maximum(x - 2, 0) * (0.2 + 0.05 * y)


def cloud(count=60_000, noise=0.002):
    rng = np.random.default_rng(0)
    x, y = rng.uniform((-1, -1), (4, 1), (count, 2)).T
    return np.column_stack([x, y, yard(x, y) + rng.normal(0, noise, count)])


def write_ply(path, points):
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n"
    header += "".join(f"property double {axis}\n" for axis in "xyz") + "end_header\n"
    path.write_bytes(header.encode() + points.astype("<f8").tobytes())
    return path


def places(ground, cell=0.02):
    return np.indices(ground.heights_m.shape) * cell + ground.corner_m[:, None, None]


def assert_is_yard(ground, within=0.012, but=False):
    x, y = places(ground)
    inside = (x > -0.95) & (x < 3.95) & (abs(y) < 0.95) & (abs(x - 1) > 0.06) & ~np.asarray(but)
    assert inside.sum() > 15_000
    assert abs(ground.heights_m - yard(x, y))[inside].max() < within


@pytest.fixture
def trimesh():
    return pytest.importorskip("trimesh")


@pytest.mark.parametrize(
    ("up", "turn", "level"),
    [
        ("z", (0, 0, 0), [0, 1]),
        ("y", (-90, 0, 0), [0, 2]),
        ("-z", (180, 0, 0), [0, 1]),
        ("x", (90, 0, 90), [1, 2]),
    ],
)
def test_units_axes_start_and_heading_place_the_ground(up, turn, level, tmp_path, trimesh):
    shift = np.array([5e8, -3e7, 1234.0])
    rotation = Rotation.from_euler("xyz", turn, degrees=True) * Rotation.from_euler("z", 130, degrees=True)
    path = write_ply(tmp_path / "a.PLY", rotation.apply(cloud()) * 1000 + shift)
    ground = import_scan(path, Options("mm", up, tuple(shift[level]), 130))
    assert_is_yard(ground)
    assert ground.finish_x == pytest.approx(3.0, abs=0.05)


def test_strays_and_ceilings_go_but_walls_stay_and_only_small_holes_are_filled(tmp_path, trimesh):
    rng, points = np.random.default_rng(1), cloud(120_000)
    x, y, _ = points.T
    points = points[(np.hypot(x - 3, y) > 0.1) & (np.hypot(x - 1.6, y - 0.4) > 0.3)]
    ceiling = rng.uniform((-1, -1, 2.4), (4, 1, 2.41), (40_000, 3))
    wall = rng.uniform((3.7, -1, 0.5), (3.705, 1, 2.4), (30_000, 3))
    strays = [*rng.uniform((-3, -3, -3), (6, 3, 4), (1000, 3)), (1e9, 0, 0), (np.nan, 0, 0), (0.7, 0, 0.05)]
    ground = import_scan(write_ply(tmp_path / "a.ply", np.vstack([points, ceiling, wall, strays])), Options())
    x, y = places(ground)
    from_hole, at_wall = np.hypot(x - 1.6, y - 0.4), abs(x - 3.7) < 0.08
    assert_is_yard(ground, but=(from_hole < 0.34) | at_wall)
    assert ground.heights_m[from_hole < 0.26].max() < -0.9
    assert np.where(at_wall, ground.heights_m, 0).max(axis=0)[abs(y[0]) < 0.95].min() > 2
    assert ground.finish_x == pytest.approx(2.7, abs=0.06)
    assert 950 < ground.strays <= 1002


@pytest.mark.parametrize("suffix", ["ply", "obj", "stl", "off", "glb"])
def test_a_solid_mesh_gives_its_top(suffix, tmp_path, trimesh):
    def box(low, high):
        return trimesh.creation.box(bounds=[low, high])

    mesh = box((2, -1, -3), (7, 1, 5)) + box((5, -1, 5), (7, 0, 5.2)) + box((2, -1, 7), (7, 1, 7.2))
    mesh.export(tmp_path / f"a.{suffix}")
    ground = import_scan(tmp_path / f"a.{suffix}", Options())
    assert ground.start == pytest.approx((2.6, 0), abs=0.02)
    x, y = places(ground) + ground.start[:, None, None]
    inside = (abs(x - 4.5) < 2.45) & (abs(y) < 0.95) & (abs(x - 5) > 0.03) & (abs(y) > 0.03)
    np.testing.assert_allclose(ground.heights_m[inside], (0.2 * ((x > 5) & (y < 0)))[inside], atol=1e-3)


def test_a_mesh_that_is_inside_out_is_still_ground(tmp_path):
    pytest.importorskip("trimesh")
    (tmp_path / "a.obj").write_text("v -1 -1 0\nv -1 1 0\nv 3 1 0.2\nv 3 -1 0.2\nf 1 2 3 4\n")
    ground = import_scan(tmp_path / "a.obj", Options())
    x, _ = places(ground)
    np.testing.assert_allclose(ground.heights_m[x > 0.7], 0.05 * x[x > 0.7], atol=4e-3)


@pytest.mark.parametrize(
    ("name", "heading", "row"),
    [
        ("a.xyz", "", "{} {}\t{}"),
        ("a.txt", '"Time","Z","X","Y"\n', '"7","{2}","{0}","{1}"'),
        ("a.CSV", "X,Y,Z,name\n\n", "{}, {}, {},a b"),
        ("a.pts", "4000\n", "{};{};{};9"),
    ],
)
def test_text_is_read_as_people_save_it(name, heading, row, tmp_path):
    points = cloud(4000, noise=0)
    text = heading + "\n".join(row.format(*point) for point in points) + "\n \n"
    (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    ground = import_scan(tmp_path / name, Options())
    assert_is_yard(ground, within=0.02, but=abs(places(ground)[0] - 1) < 0.12)


@pytest.mark.parametrize(
    ("name", "content", "options", "reason"),
    [
        ("a.las", "", {}, "must end in one of"),
        ("a.xyz", "", {}, "no points"),
        ("a.xyz", "1 2 3\n4 5\n", {}, "three numbers"),
        ("a.csv", "1,5;2,5;3,5\n", {}, "decimal commas"),
        ("a.xyz", "0 0 0\n9 9 9\n", {}, "no surface"),
        ("a.ply", "ply\nformat binary_little_endian 1.0\nelement vertex 99999999999\n", {}, "damaged"),
        ("a.obj", "v 0 0 0\nv 300 0 0\nv 0 300 0\nf 1 2 3\n", {}, "too much"),
        ("a.ply", 1000, {}, "check --units"),
        ("a.ply", 1, {"units": "cm"}, "too small"),
        ("a.ply", 1, {"up": "y"}, "no level place"),
        ("a.ply", 1, {"start": (1, 0)}, "from level"),
        ("a.ply", 1, {"start": (-0.9, 0)}, "wholly within"),
    ],
)
def test_a_bad_scan_gets_the_file_and_the_cause(name, content, options, reason, tmp_path, trimesh):
    path = tmp_path / name
    if isinstance(content, str):
        path.write_text(content)
    else:
        write_ply(path, cloud(10_000) * content)
    with pytest.raises(InputError, match=f"^{path}: .*{reason}"):
        import_scan(path, Options(**options))


def test_the_command_writes_a_course_and_never_overwrites(tmp_path):
    np.savetxt(tmp_path / "yard.xyz", cloud(20_000, noise=0.005) + np.array([-3, 0, 7]))
    command = "course", "import", "yard.xyz", "--out", 'my "yard".toml', "--start", -3, 0
    assert visloco(*command, cwd=tmp_path).returncode == 0
    course = load_course(tmp_path / 'my "yard".toml')
    (field,) = course.height_fields
    assert field.window(np.array([1.5, 0]), 0.2).heights_m.mean() == pytest.approx(0.15, abs=0.003)
    assert (course.finish_x, course.judge) == (pytest.approx(3, abs=0.05), "field")

    (tmp_path / 'my "yard".toml').unlink()
    again = visloco(*command, cwd=tmp_path)
    assert (again.returncode, 'yard".npy: it exists already' in again.stderr) == (2, True)
