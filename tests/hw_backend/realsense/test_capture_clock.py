import numpy as np
import pytest

from visloco.hw_backend.realsense.capture_clock import TYPICAL_LATENCY_S, CaptureClock

WALL_S = 1.8e9  # the wall clock when the monotonic one read zero
CAPTURE_S = 500 + np.arange(9000) / 30
ARRIVAL_S = CAPTURE_S + TYPICAL_LATENCY_S + np.random.default_rng(0).exponential(0.005, 9000)


def errors_s(domain, stamps_s, arrivals_s=ARRIVAL_S):
    clock = CaptureClock()
    mapped_s = [clock.capture_s(domain, s, a, a + WALL_S) for s, a in zip(stamps_s, arrivals_s, strict=True)]
    assert (mapped_s <= arrivals_s).all()
    return np.abs(mapped_s - CAPTURE_S)


def test_plausible_global_time_is_exact_whatever_the_latency():
    assert errors_s("global_time", CAPTURE_S + WALL_S, ARRIVAL_S + 0.1).max() < 1e-6


@pytest.mark.parametrize("drift", [-1e-4, 0, 1e-4])
@pytest.mark.parametrize(
    ("domain", "origin_s"),
    [("hardware_clock", -321), ("global_time", WALL_S + 7200), ("global_time", WALL_S - 7200)],
)
def test_any_origin_and_a_drifting_clock_are_followed(domain, origin_s, drift):
    assert errors_s(domain, origin_s + CAPTURE_S * (1 + drift))[30:].max() < 0.002


def test_a_frame_that_was_held_up_shows_its_age():
    late_s = ARRIVAL_S + 0.8 * (CAPTURE_S > 799)
    assert errors_s("hardware_clock", CAPTURE_S, late_s)[30:].max() < 0.002


@pytest.mark.parametrize("step_s", [-4295, 3600])
def test_a_clock_that_wraps_or_is_set_costs_no_more_than_one_frames_jitter(step_s):
    assert errors_s("system_time", CAPTURE_S + step_s * (CAPTURE_S > 600)).max() < 0.03
