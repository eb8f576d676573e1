"""Exports are read back by other readers, and compared with the recording by other maths."""

import csv
import json
from collections import defaultdict
from xml.etree import ElementTree

import numpy as np
import pytest
from daemons import visloco
from mcap.reader import make_reader
from pyarrow import parquet
from recordings import editing, read_all, recorded_walk, rewrite
from rosbags.highlevel import AnyReader

from visloco.cli.export import export
from visloco.client import Cost, table
from visloco.runtime.errors import InputError, VislocoError
from visloco.runtime.recording.layouts import leaves
from visloco.runtime.recording.reader import Recording
from visloco.runtime.records import LEGS


def turned_and_tilted(ticks):
    """A straight, level walk would hide a slip between frames."""
    state = ticks["state"]
    state["rpy_rad"], state["velocity_odom_mps"] = (0.2, -0.3, 8.0), (0.1, 0.2, 0.3)


def read_bag(folder):
    """The messages by topic, decoded with the definitions that the bag itself holds."""
    topics = defaultdict(list)
    with AnyReader([folder]) as bag:
        for connection, time_ns, cdr in bag.messages():
            message = bag.deserialize(cdr, connection.msgtype)
            if hasattr(message, "header"):
                assert message.header.stamp.sec * 10**9 + message.header.stamp.nanosec == time_ns
            topics[connection.topic].append(message)
    return topics


def xyz(vector):
    return np.array([vector.x, vector.y, vector.z])


def rotate(quaternion, vector):
    return vector + 2 * np.cross(xyz(quaternion), np.cross(xyz(quaternion), vector) + quaternion.w * vector)


@pytest.fixture(scope="module")
def ticks():
    return read_all(recorded_walk(), "tick")


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "bag"
    assert visloco("export", recorded_walk(), "--out", folder).returncode == 0
    return read_bag(folder)


def test_parquet_has_every_number_of_every_tick(tmp_path, ticks, monkeypatch):
    monkeypatch.setattr(table, "BLOCK_TICKS", 1000)
    export(recorded_walk(), str(tmp_path / "a.PARQUET"))
    read = parquet.read_table(tmp_path / "a.PARQUET")
    assert read.num_columns == 3 + sum(np.prod(shape, dtype=int) for shape in leaves(ticks.dtype).values())
    for column, expected in {
        "tick": np.arange(len(ticks)),
        "sensors.joint_rad.RR.thigh": ticks["sensors"]["joint_rad"][:, 2, 1],
        "sensors.quaternion.z": ticks["sensors"]["quaternion"][:, 3],
        "state.foot_odom_m.FL.z": ticks["state"]["foot_odom_m"][:, 1, 2],
        "state.rpy_rad.yaw": ticks["state"]["rpy_rad"][:, 2],
    }.items():
        np.testing.assert_array_equal(read[column], expected)
    assert read["mode"].unique().to_pylist()[:2] == ["passive", "rising"]
    assert json.loads(read.schema.metadata[b"visloco"])["robot"] == "laikago"


def test_csv_rounds_nothing(tmp_path, ticks):
    def spoil(records):
        records["state"]["faults"] = 1 << 62 | 1
        records["sensors"]["foot_force_n"] = np.nan, np.inf, 0, 0

    source = rewrite(recorded_walk(), tmp_path / "a.mcap", editing(tick=spoil))
    export(source, str(tmp_path / "a.csv"), from_s=8.0, to_s=9.0)
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    torques_nm = [float(row["state.torque_nm.RL.calf"]) for row in rows]
    assert torques_nm == ticks["state"]["torque_nm"][2000:2250, 3, 2].tolist()
    names = "time_s", "faults", "state.faults", "state.brake", "sensors.foot_force_n.FR"
    assert [rows[1][name] for name in names] == ["8.004", "estop+watchdog", str(1 << 62 | 1), "0", "nan"]


def test_the_frames_of_a_bag_put_the_feet_where_the_robot_had_them(bag, ticks):
    for moving, state in list(zip(bag["/tf"], ticks["state"][::5], strict=True))[100::50]:
        frames = {one.child_frame_id: one for one in moving.transforms + bag["/tf_static"][0].transforms}
        for leg, name in enumerate(LEGS):
            point_m, frame = np.zeros(3), f"{name}_foot"
            while frame != "odom":
                step = frames[frame].transform
                point_m = rotate(step.rotation, point_m) + xyz(step.translation)
                frame = frames[frame].header.frame_id
            assert point_m == pytest.approx(state["foot_odom_m"][leg], abs=1e-4)


def test_the_description_has_the_frames_and_the_joints(bag, ticks):
    urdf = ElementTree.fromstring(bag["/robot_description"][0].data)
    joints = {joint.get("name"): joint for joint in urdf.findall("joint")}
    frames = bag["/tf"][0].transforms[1:] + bag["/tf_static"][0].transforms
    assert {(one.header.frame_id, one.child_frame_id) for one in frames} == {
        (joint.find("parent").get("link"), joint.find("child").get("link")) for joint in joints.values()
    }
    assert {shape.tag for shape in urdf.findall("link/visual/geometry/*")} == {"box", "cylinder", "sphere"}
    states, tick = bag["/joint_states"][400], ticks[2000]
    assert states.name == [name for name, joint in joints.items() if joint.get("type") == "revolute"]
    index = states.name.index("RR_thigh_joint")
    assert (states.position[index], states.velocity[index], states.effort[index]) == (
        tick["state"]["joint_rad"][2, 1],
        tick["state"]["joint_radps"][2, 1],
        tick["sensors"]["joint_torque_nm"][2, 1],
    )


def test_the_imu_the_map_and_the_diagnostics(bag, ticks):
    imu, sensors = bag["/imu"][400], ticks["sensors"][2000]
    assert [imu.orientation.w, *xyz(imu.orientation)] == sensors["quaternion"].tolist()
    assert xyz(imu.angular_velocity).tolist() == sensors["gyro_body_radps"].tolist()
    assert xyz(imu.linear_acceleration).tolist() == sensors["accel_body_mps2"].tolist()
    cloud = bag["/map_points"][len(bag["/map_points"]) * 3 // 4]
    points_m, state = cloud.data.view("<f4").reshape(cloud.width, 3), ticks["state"][len(ticks) * 3 // 4]
    assert np.median(points_m[:, 2]) == pytest.approx(state["foot_odom_m"][:, 2].min() - 0.02, abs=0.03)
    assert np.median(points_m[:, :2], axis=0) == pytest.approx(state["position_odom_m"][:2], abs=0.6)
    assert "walking" in {array.status[0].message for array in bag["/diagnostics"]}


def test_the_grid_is_laid_out_as_ros_does_and_a_drop_is_occupied(tmp_path):
    def mark(grids):
        grids["cost"], grids["corner_odom_m"], grids["cell_m"] = -1, (1.0, 2.0, 0.5), 0.25
        grids["cost"][:, 7, 3], grids["cost"][:, 8, 3] = Cost.DROP, Cost.STEP_ACROSS

    source = rewrite(recorded_walk(), tmp_path / "a.mcap", editing(traversability=mark))
    export(source, str(tmp_path / "bag"), from_s=4.0, to_s=5.0)
    grid = read_bag(tmp_path / "bag")["/traversability"][0]
    (known,) = np.nonzero(grid.data >= 0)
    assert (known.tolist(), grid.data[known].tolist()) == ([3 * 60 + 7, 3 * 60 + 8], [100, 30])
    assert [*xyz(grid.info.origin.position), grid.info.resolution] == [1.0, 2.0, 0.5, 0.25]


def test_odometry_gives_its_velocity_in_the_body_frame(tmp_path):
    def edit(ticks):
        turned_and_tilted(ticks)
        ticks["state"]["position_odom_m"][ticks["tick"] == 1001] = np.nan

    source = rewrite(recorded_walk(), tmp_path / "a.mcap", editing(tick=edit))
    (tmp_path / "run.two").mkdir()
    export(source, str(tmp_path / "run.two"), from_s=4.0, to_s=4.1, rate=250)
    odom, *others = read_bag(tmp_path / "run.two")["/odom"]
    assert (odom.header.frame_id, odom.child_frame_id, len(others)) == ("odom", "base_link", 23)
    attitude = odom.pose.pose.orientation
    assert rotate(attitude, xyz(odom.twist.twist.linear)) == pytest.approx([0.1, 0.2, 0.3])
    ahead = np.cos(8.0) * np.cos(0.3), np.sin(8.0) * np.cos(0.3), np.sin(0.3)
    assert rotate(attitude, np.array([1.0, 0, 0])) == pytest.approx(ahead)
    with (tmp_path / "run.two/run.two.mcap").open("rb") as file:
        first = next(make_reader(file).iter_messages("/odom"))[2]
    assert first.log_time == Recording(source).header.start_ns + 4 * 10**9


@pytest.mark.parametrize(
    ("out", "options", "cause"),
    [
        ("a.cvs", {}, "must end in .csv"),
        ("b.mcap", {}, "must end in .csv"),
        ("full", {}, "exists already"),
        ("full/old.csv/", {}, "exists already"),
        ("absent/bag", {}, "cannot write"),
        ("bag", {"rate": float("nan")}, "from 1 to 250"),
        ("a.csv", {"rate": 50}, "every tick"),
        ("bag", {"from_s": 999}, "no tick"),
        ("full/old.csv", {"from_s": 999}, "no tick"),
    ],
)
def test_a_refusal_leaves_everything_as_it_was(tmp_path, out, options, cause):
    (tmp_path / "full").mkdir()
    (tmp_path / "full/old.csv").write_text("old")
    with pytest.raises(InputError, match=cause):
        export(recorded_walk(), f"{tmp_path}/{out}", **options)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["full", "old.csv"]
    assert (tmp_path / "full/old.csv").read_text() == "old"


def test_a_full_disk_gets_one_line(tmp_path, monkeypatch):
    write_csv = table.write_csv
    monkeypatch.setattr(table, "write_csv", lambda recording, _: write_csv(recording, "/dev/full"))
    with pytest.raises(VislocoError, match=r"a\.csv: No space left on device$"):
        export(recorded_walk(), str(tmp_path / "a.csv"))
    assert not list(tmp_path.iterdir())
