"""`plot`, `view` and `video`, with no display."""

import os
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from daemons import visloco
from hypothesis import given, settings
from hypothesis import strategies as st
from recordings import WALK_S, editing, entities, read_all, recorded_walk, rewrite, seeing_policy

from visloco.client.shapes import ground_points, patch_points
from visloco.client.summary import BINS, Envelope, RunSummary
from visloco.runtime.recording.channels import LAYOUTS
from visloco.runtime.recording.layouts import convert
from visloco.runtime.recording.reader import Recording
from visloco.runtime.robot.description import load_robot

FOOT_RADIUS_M = load_robot("laikago").foot.radius_m
NO_DISPLAY = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}


@settings(max_examples=10, deadline=None, derandomize=True)
@given(count=st.integers(1, 5 * BINS), first=st.integers(0, 10**6))
def test_an_envelope_keeps_every_peak_where_it_was(count, first):
    values, envelope = np.random.default_rng(count).normal(size=(count, 1)), Envelope(1)
    for rows in np.array_split(np.arange(count), 7):
        envelope.add(first + rows, values[rows])
    times_s, low, _, high = envelope.curves()
    assert (low.min(), high.max()) == (values.min(), values.max())
    assert times_s[high.argmax()] * 250 == pytest.approx(first + values.argmax(), abs=4)


def test_footprints_lie_on_the_ground_that_was_seen_and_near_their_targets():
    summary = RunSummary(Recording(recorded_walk()))
    feet_m = np.array([each.place_odom_m for each in summary.footprints])
    assert len(feet_m) == pytest.approx(4 * WALK_S / 0.5, rel=0.2)
    assert np.abs(feet_m - [each.target_odom_m for each in summary.footprints]).max() < 0.04
    assert summary.walked_m == pytest.approx(0.3 * WALK_S, rel=0.15)
    assert np.median(ground_points(summary.maps[-1])[:, 2]) == pytest.approx(
        feet_m[-1, 2] - FOOT_RADIUS_M, abs=0.02
    )


def test_what_a_braked_robot_sees_does_not_bury_the_ground_that_it_walked_on(tmp_path):
    def brake(ticks):
        ticks["state"]["brake"][ticks["tick"] > 1500] = True

    def heave(maps):
        maps["corner_odom_m"][maps["tick"] > 1500, 2] += 0.3

    sink = editing(tick=brake, ground=heave)
    summary = RunSummary(Recording(rewrite(recorded_walk(), tmp_path / "braked.mcap", sink)))
    assert summary.last["tick"].tolist() == [1500]
    assert 1400 < summary.maps[-1]["tick"] <= 1500
    assert summary.last_tick > 3000


def test_the_best_cell_that_is_drawn_is_where_the_policy_went():
    scores, steps = (read_all(recorded_walk(), topic, from_s=6, to_s=7) for topic in ("scores", "policy"))
    scores = convert(scores, LAYOUTS["scores"])
    for score, step in zip(scores, steps, strict=True):
        for leg, cells_m in enumerate(patch_points(score)):
            misses_m = cells_m[score["score"][leg] == 0] - step["action"]["foothold_odom_m"][leg]
            assert np.linalg.norm(misses_m[:, :2], axis=1).min() < 0.025
            assert np.median(misses_m[:, 2]) == pytest.approx(-FOOT_RADIUS_M, abs=0.02)


def spoil(ticks):
    for name in ("position_odom_m", "rpy_rad", "foot_odom_m", "torque_nm"):
        ticks["state"][name][ticks["tick"] > 1000] = np.nan


@pytest.mark.parametrize(("edit", "span"), [(None, ()), (None, ("--to", 0.02)), (editing(tick=spoil), ())])
def test_plot_draws_a_page(tmp_path, edit, span):
    pytest.importorskip("matplotlib")
    path = rewrite(recorded_walk(), tmp_path / "walk.mcap", edit) if edit else recorded_walk()
    result = visloco("plot", path, *span, cwd=tmp_path, env=NO_DISPLAY)
    assert (result.returncode, result.stderr) == (0, "")
    assert 0.01 < (cv2.imread(str(tmp_path / "walk.png")) < 250).mean() < 0.5


def test_view_saves_all_that_it_shows(tmp_path):
    pytest.importorskip("rerun")
    path = rewrite(recorded_walk(), tmp_path / "walk.mcap", editing(tick=spoil))
    result = visloco("view", path, "--save", tmp_path / "a.rrd", "--from", 3, "--to", 5, env=NO_DISPLAY)
    assert (result.returncode, result.stderr) == (0, "")
    drawn = ("odom/robot/legs", "odom/remembered", "odom/scores", "odom/choices", "odom/forces", "scores/RL")
    assert {f"/{name}" for name in (*drawn, "depth/front", "depth/rear")} <= entities(tmp_path / "a.rrd")


def test_faults_that_are_close_in_time_share_a_label():
    pytest.importorskip("matplotlib")
    from visloco.client.page import _fault_labels

    incidents = [SimpleNamespace(tick=tick, faults=bits) for tick, bits in ((5, 1), (900, 2), (910, 4))]
    assert _fault_labels(SimpleNamespace(first_tick=0, last_tick=1000, incidents=incidents)) == {5: 1, 900: 6}


@pytest.mark.parametrize("command", ["plot", "view", "replay", "incident"])
def test_what_is_no_recording_gets_one_line(command):
    result = visloco(command, __file__)
    assert (result.returncode, result.stderr) == (
        2,
        f"error: {__file__}: not a recording; those are MCAP files from --record\n",
    )


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("view",), "no display"),
        (("plot", "--out", "walk.mcap"), "must end in"),
        (("plot", "--out", "absent/a.png"), "cannot write"),
        (("plot", "--from", 3, "--to", 2), "--from must come before"),
    ],
)
def test_bad_usage_gets_one_line(tmp_path, arguments, reason):
    result = visloco(*arguments, recorded_walk(), cwd=tmp_path, env=NO_DISPLAY)
    assert (result.returncode, result.stderr.count("\n"), reason in result.stderr) == (2, 1, True)


@pytest.mark.parametrize(("name", "count"), [("a.gif", 13), ("a.mp4", 25)])
def test_a_video_moves(tmp_path, name, count):
    pytest.importorskip("PIL")
    options = "--terrain", "flat", "--policy", seeing_policy(), "--duration", 1, "--width", 320
    assert visloco("video", tmp_path / name, *options, env=NO_DISPLAY).returncode == 0
    capture, frames = cv2.VideoCapture(str(tmp_path / name)), []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame.astype(int))
    assert (len(frames), frames[0].shape) == (count, (160, 320, 3))
    assert (np.abs(frames[-1] - frames[0]) > 40).mean() > 0.005
