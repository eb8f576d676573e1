import numpy as np
import pytest

from visloco.runtime.camera.capture_clock import CaptureClock

NUMBERS = np.arange(450)
# A simulator exposes its frames on the next control tick.
CAPTURE_S = 0.004 * np.ceil((7.01 + NUMBERS / 30) / 0.004)
# Walking is known to tolerate stamps that are off by this much.
TOLERATED_S = 0.03


def stream(seed, jitter_s=0.015, latency_s=(0.03, 0.06)):
    rng = np.random.default_rng(seed)
    stamps_s = CAPTURE_S + rng.uniform(-jitter_s, jitter_s, len(NUMBERS))
    return stamps_s, CAPTURE_S + rng.uniform(*latency_s, len(NUMBERS))


def times_s(stamps_s, arrivals_s, numbers=NUMBERS):
    """A dropped frame has NaN."""
    clock = CaptureClock()
    frames = zip(numbers.tolist(), stamps_s.tolist(), arrivals_s.tolist(), strict=True)
    return np.array([clock.capture_s(*frame) for frame in frames], float)


@pytest.mark.parametrize("read_share", [1.0, 0.6, 0.05])
@pytest.mark.parametrize(
    "latency_s", [(0.03, 0.06), (0.03, 0.03), (0.06, 0.06), (0.03 + 0.03 * (NUMBERS // 100 % 2),) * 2]
)
def test_sound_stamps_pass_bit_for_bit(latency_s, read_share):
    for seed in range(30):
        stamps_s, arrivals_s = stream(seed, latency_s=latency_s)
        read = np.random.default_rng([seed, 1]).random(len(NUMBERS)) < read_share
        assert times_s(stamps_s[read], arrivals_s[read], NUMBERS[read]).tolist() == stamps_s[read].tolist()


@pytest.mark.parametrize("jitter_s", [0.0, 0.005, 0.015])
@pytest.mark.parametrize("frames", [1, 30, 1000])
@pytest.mark.parametrize("size_s", [0.03, 1 / 30, 0.05, 0.1, 0.2, 0.49, 7200, np.inf, np.nan])
def test_a_stamp_that_breaks_the_cadence_gives_way_to_an_estimate(size_s, frames, jitter_s):
    wrong = (NUMBERS >= 100) & (100 + frames > NUMBERS)
    for seed, sign in enumerate([1, -1] * 2):
        stamps_s, arrivals_s = stream(seed, jitter_s)
        found_s = times_s(stamps_s + np.where(wrong, sign * size_s, 0), arrivals_s)
        assert np.abs(found_s - CAPTURE_S).max() < TOLERATED_S
        assert (found_s[~wrong] == stamps_s[~wrong]).all()


@pytest.mark.parametrize("error_s", [-7200, -0.2, -0.1, -0.07, 0.08, 0.2, 7200])
def test_stamps_that_are_wrong_from_the_first_frame_are_replaced_once_there_is_a_cadence(error_s):
    for seed in range(10):
        stamps_s, arrivals_s = stream(seed)
        found_s = times_s(stamps_s + error_s * (NUMBERS < 300), arrivals_s)
        assert np.isnan(found_s[:2]).all()
        assert np.abs(found_s - CAPTURE_S)[2:].max() < TOLERATED_S
        assert (found_s[300:] == stamps_s[300:]).mean() > 0.95


@pytest.mark.parametrize("error_s", [-0.05, -0.04])
def test_a_small_error_from_the_first_frame_is_found_by_its_mean_latency(error_s):
    for seed in range(20):
        stamps_s, arrivals_s = stream(seed, 0.005)
        assert np.abs(times_s(stamps_s + error_s, arrivals_s) - CAPTURE_S)[20:].max() < TOLERATED_S


@pytest.mark.parametrize("rate", [-0.3, -0.03, -0.01, 0.01, 0.03, 0.3])
def test_an_error_that_creeps_in_is_bounded(rate):
    stamps_s, arrivals_s = stream(0, 0.005)
    found_s = times_s(stamps_s + rate * np.maximum(NUMBERS - 100, 0) / 30, arrivals_s)
    assert np.abs(found_s - CAPTURE_S).max() < 0.05


@pytest.mark.parametrize("frames", [1, 1000])
def test_a_frame_that_was_held_up_keeps_its_stamp_and_is_dropped_if_that_is_wrong_too(frames):
    held_up = (NUMBERS >= 100) & (100 + frames > NUMBERS)
    stamps_s, arrivals_s = stream(0)
    assert (times_s(stamps_s, arrivals_s + 0.2 * held_up) == stamps_s).all()
    assert (np.isnan(times_s(stamps_s - 0.3 * held_up, arrivals_s + 0.2 * held_up)) == held_up).all()


@pytest.mark.parametrize("numbers", [NUMBERS % 100, NUMBERS + 5000 * (NUMBERS > 99)])
def test_a_counter_that_jumps_is_outvoted(numbers):
    stamps_s, arrivals_s = stream(0)
    assert (times_s(stamps_s, arrivals_s, numbers) == stamps_s).all()
