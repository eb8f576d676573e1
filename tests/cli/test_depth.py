import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from depth_devices import needs_sdk, record
from rosbags import rosbag1, rosbag2

from visloco.cli.depth import depth
from visloco.client.ros.cdr import TYPES
from visloco.hw_backend.realsense.depth_file import read_frames
from visloco.runtime.errors import InputError

REAL = Path(__file__).parents[3] / "shared/data/d435"


def png_of(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


WALL = png_of(np.random.default_rng(0).integers(790, 811, (270, 480), np.uint16))
SCENE_MM = np.add.outer(np.arange(500, 1040, 2), np.arange(480) // 4)
SCENE_MM[100:140, 200:260] = 0


def command(*arguments):
    program = [sys.executable, "-m", "visloco.cli", "depth", *arguments]
    return subprocess.run(program, capture_output=True, text=True, timeout=120)


def test_the_command_writes_an_array_and_a_picture(tmp_path):
    (tmp_path / "Wall.PNG").write_bytes(WALL)
    assert command(tmp_path / "Wall.PNG", "--out", tmp_path / "new/v1.2").returncode == 0
    image_m = np.load(tmp_path / "new/v1.2.npy")
    assert (image_m.shape, image_m.dtype) == ((24, 32), np.float32)
    np.testing.assert_allclose(image_m, 0.8, atol=0.003)
    assert cv2.imread(str(tmp_path / "new/v1.2.png")).std() > 10


def test_a_damaged_png_gets_one_line_and_status_2(tmp_path):
    (tmp_path / "cut.png").write_bytes(WALL[:20000])
    result = command(tmp_path / "cut.png", "--out", tmp_path / "out")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "cut.png: the PNG is damaged" in result.stderr
    assert not list(tmp_path.glob("out*"))


@pytest.mark.parametrize("size", [(168, 640), (480, 270), (60, 106), (1080, 1920)])
def test_an_odd_size_fills_the_view(tmp_path, size, capsys):
    ramp = np.linspace(500, 1500, size[0])[:, None].repeat(size[1], axis=1).astype(np.uint16)
    (tmp_path / "ramp.png").write_bytes(png_of(ramp))
    depth(tmp_path / "ramp.png", tmp_path / "out.npy")
    np.testing.assert_allclose(np.load(tmp_path / "out.npy")[:, 5], np.linspace(0.543, 1.457, 24), atol=0.012)
    assert "stretched" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent.png", None, "No such file"),
        ("empty.png", b"", "not a PNG"),
        ("photo.png", png_of(np.zeros((9, 9, 3), np.uint8)), "8-bit colour"),
        ("grey.png", png_of(np.zeros((9, 9), np.uint8)), "8-bit greyscale"),
        ("wide.png", png_of(np.zeros((1, 5000), np.uint16)), "over the limit"),
        ("text.bag", b"hello", "not a RealSense recording"),
        pytest.param("cut.bag", b"#ROSBAG V2.0\n\x01", "damaged recording", marks=needs_sdk),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        depth(tmp_path / name, tmp_path / "out")


def save(path, pixels):
    if path.suffix == ".npy":
        np.save(path, pixels)
    elif path.suffix == ".raw":
        pixels.tofile(path)
    else:
        assert cv2.imwrite(str(path), pixels)
    return path


@pytest.mark.parametrize(
    ("name", "pixels", "unit"),
    [
        ("a.npy", SCENE_MM.astype(np.uint16), None),
        ("a.npy", SCENE_MM.astype(">u2"), None),
        ("a.npy", SCENE_MM.astype(np.int32)[None], None),
        ("a.npy", np.asfortranarray(SCENE_MM / 1000), None),
        ("a.npy", np.where(SCENE_MM, SCENE_MM / 1000, np.nan).astype(np.float32)[..., None], None),
        ("a.npy", np.where(SCENE_MM, SCENE_MM / 1000, np.inf).astype(np.float16), None),
        ("a.npy", np.where(SCENE_MM, SCENE_MM, -1.0), "MM"),
        ("a.tif", SCENE_MM.astype(np.uint16), None),
        ("a.tiff", (SCENE_MM / 1000).astype(np.float32), None),
        ("a.tiff", SCENE_MM / 10, "cm"),
        ("a.png", (SCENE_MM * 10).astype(np.uint16), "0.1 mm"),
        ("a.png", (SCENE_MM * 5).astype(np.uint16), "0.0002"),
        ("a.raw", SCENE_MM.astype(np.uint16), None),
    ],
    ids=lambda value: str(getattr(value, "dtype", value)),
)
def test_every_way_to_save_a_scene_gives_the_same_image(tmp_path, name, pixels, unit):
    depth(save(tmp_path / "plain.png", SCENE_MM.astype(np.uint16)), tmp_path / "expected")
    depth(save(tmp_path / name, pixels), tmp_path / "out", unit)
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), np.load(tmp_path / "expected.npy"), atol=5e-4)


@pytest.mark.parametrize(
    ("name", "pixels", "unit", "cause"),
    [
        ("a.png", (SCENE_MM * 10).astype(np.uint16), None, "another unit than mm.*--unit 0.1mm"),
        ("a.png", (SCENE_MM // 10).astype(np.uint16), None, "another unit than mm.*--unit cm"),
        ("a.npy", SCENE_MM.astype(np.float32), None, "another unit than m,.*--unit mm"),
        ("a.png", SCENE_MM.astype(np.uint16), "m", "another unit than m,.*--unit mm"),
        ("a.npy", SCENE_MM / -1000, None, "negative"),
        ("a.png", np.full((9, 9, 4), 99, np.uint8), None, "picture of depth.*raw file"),
        ("a.npy", np.ones((5, 9, 9)), None, r"shape \(5, 9, 9\)"),
        ("a.npy", np.array([[None]]), None, "objects"),
        ("a.npy", np.ones((1, 5000)), None, "over the limit"),
        ("a.raw", np.ones(100), None, "any mode"),
        ("a.npy", SCENE_MM, "feet", "give m, cm"),
        ("a.npy", SCENE_MM, "nan", "give m, cm"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause_and_the_way_out(tmp_path, name, pixels, unit, cause):
    with pytest.raises(InputError, match=cause):
        depth(save(tmp_path / name, pixels), tmp_path / "out", unit)


def test_a_far_scene_is_believed_once_its_unit_is_stated(tmp_path, capsys):
    depth(save(tmp_path / "far.png", np.full((270, 480), 8000, np.uint16)), tmp_path / "out", "mm")
    assert "Most of the scene is beyond" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["ros1.bag", "sqlite", "sqlite/sqlite.db3", "mcap/mcap.mcap"])
def test_a_bag_from_ros_is_not_called_damaged(tmp_path, name):
    writers = (
        rosbag1.Writer(tmp_path / "ros1.bag"),
        rosbag2.Writer(tmp_path / "sqlite", version=8),
        rosbag2.Writer(tmp_path / "mcap", version=8, storage_plugin=rosbag2.StoragePlugin.MCAP),
    )
    for writer in writers:
        with writer:
            topic = writer.add_connection("/camera/depth", "sensor_msgs/msg/Image", typestore=TYPES)
            writer.write(topic, 1, bytes(64))
    with pytest.raises(InputError, match=r"ROS recorded this bag.*\.npy"):
        depth(tmp_path / name, tmp_path / "out")


@pytest.mark.skipif(not REAL.exists(), reason="no real frames")
def test_real_frames_pass_in_millimetres_and_not_in_tenths(tmp_path):
    for path in REAL.glob("*.png"):
        (frame,) = read_frames(path)
        with pytest.raises(InputError, match="another unit"):
            read_frames(save(tmp_path / "tenths.npy", frame.depth.astype(np.int32) * 10))


@pytest.mark.parametrize("out", [".", ".."])
def test_a_folder_is_no_name_for_the_output(tmp_path, monkeypatch, out):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "wall.png").write_bytes(WALL)
    with pytest.raises(InputError, match="is a folder"):
        depth(Path("wall.png"), Path(out))


def test_the_input_is_never_overwritten(tmp_path):
    (tmp_path / "wall.png").write_bytes(WALL)
    with pytest.raises(InputError, match="would overwrite"):
        depth(tmp_path / "wall.png", tmp_path / "wall")
    assert (tmp_path / "wall.png").read_bytes() == WALL


@needs_sdk
def test_a_recording_gives_its_last_frame_in_its_own_scale(tmp_path):
    path = record(tmp_path / "walls.db3", range(4000, 9001, 1000), scale_m=0.0001)
    result = command(path, "--out", tmp_path / "out")
    assert result.stdout.startswith("6 frames of 480 × 270")
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), 0.9, rtol=1e-6)
    assert [time.sleep(0.06) or frame.depth[0, 0] for frame in read_frames(path)] == [
        *range(4000, 9001, 1000)
    ]


@needs_sdk
def test_a_recording_without_frames_does_not_hang(tmp_path):
    result = command(record(tmp_path / "none.db3", []), "--out", tmp_path / "out")
    assert (result.returncode, "no depth frames" in result.stderr) == (2, True)


@needs_sdk
@pytest.mark.skipif(not REAL.exists(), reason="no real frames")
def test_a_real_recording_matches_the_frames_extracted_from_it():
    frames = list(read_frames(REAL / "single_depth_color_640x480.bag"))
    for frame, number in zip(frames, (169, 170), strict=True):
        (extracted,) = read_frames(REAL / f"librealsense_wall_{number}_640x480.png")
        np.testing.assert_array_equal(frame.depth, extracted.depth)
        assert frame.intrinsics[2:] == pytest.approx((390.431, 390.431, 331.388, 242.187), abs=0.001)
