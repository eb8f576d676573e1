import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from depth_devices import needs_sdk, record

from visloco.cli.depth import depth
from visloco.hw_backend.realsense.depth_file import read_frames
from visloco.runtime.errors import InputError

REAL = Path(__file__).parents[3] / "shared/data/d435"


def png_of(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


WALL = png_of(np.random.default_rng(0).integers(790, 811, (270, 480), np.uint16))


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
