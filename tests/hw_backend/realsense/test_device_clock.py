from itertools import product

import numpy as np
import pytest

from visloco.hw_backend.realsense.device_clock import QUICKEST_LATENCY_S
from visloco.hw_backend.realsense.frame_timer import FrameTimer
from visloco.hw_backend.realsense.sdk import RawFrame

WALL_S = 1.8e9  # The wall clock read this when the monotonic one read zero.
NUMBERS = np.arange(9000)
CAPTURE_S = 500 + NUMBERS / 30
ARRIVAL_S = CAPTURE_S + QUICKEST_LATENCY_S + np.random.default_rng(0).exponential(0.005, 9000)


def follow(domain, stamps_s, arrivals_s=ARRIVAL_S, numbers=NUMBERS):
    timer, times_s, lost = FrameTimer(1 / 30), [], 0
    for number, stamp_s, arrival_s in zip(numbers.tolist(), stamps_s, arrivals_s, strict=True):
        raw = RawFrame(number, stamp_s, domain, None, 0.001)
        assert timer.is_new(raw)
        times_s.append(timer.capture_s(raw, arrival_s))
        assert not timer.is_new(raw)
        lost += timer.lost_frames
    assert (times_s <= arrivals_s).all()
    return np.array(times_s), lost


def errors_s(*stream):
    return np.abs(follow(*stream)[0] - CAPTURE_S)


@pytest.mark.parametrize("drift", [-1e-4, 0, 1e-4])
@pytest.mark.parametrize(
    ("domain", "origin_s"),
    [("hardware_clock", -321), ("global_time", WALL_S + 7200), ("global_time", WALL_S - 0.2)],
)
def test_any_origin_and_a_drifting_clock_are_followed(domain, origin_s, drift):
    assert errors_s(domain, origin_s + CAPTURE_S * (1 + drift))[30:].max() < 0.002


def test_a_frame_that_was_held_up_shows_its_age():
    late_s = ARRIVAL_S + 0.8 * (CAPTURE_S > 799)
    assert errors_s("hardware_clock", CAPTURE_S, late_s)[30:].max() < 0.002


@pytest.mark.parametrize("seconds", [1, 1000])
@pytest.mark.parametrize(
    ("domain", "step_s"),
    [
        *product(["system_time", "global_time"], [-4295, -0.2, 0.2, 3600]),
        *product(["hardware_clock"], [-0.03, 0.03]),
    ],
)
def test_a_clock_that_wraps_or_is_set_costs_no_more_than_one_frames_jitter(domain, step_s, seconds):
    wrong = (CAPTURE_S > 600) & (600 + seconds > CAPTURE_S)
    assert errors_s(domain, CAPTURE_S + step_s * wrong).max() < 0.03


def test_a_counter_that_restarts_loses_no_frame_and_no_time():
    times_s, lost = follow("hardware_clock", CAPTURE_S, ARRIVAL_S, NUMBERS % 1000)
    assert lost == 0
    assert np.abs(times_s - CAPTURE_S)[30:].max() < 0.002


@pytest.mark.parametrize("domain", ["hardware_clock", "system_time"])
def test_lost_frames_are_counted_whoever_numbers_them(domain):
    kept = NUMBERS % 10 != 4
    numbers = np.arange(kept.sum()) if domain == "system_time" else NUMBERS[kept]
    times_s, lost = follow(domain, CAPTURE_S[kept], ARRIVAL_S[kept], numbers)
    assert lost == 900
    assert np.abs(times_s - CAPTURE_S[kept])[30:].max() < 0.002
