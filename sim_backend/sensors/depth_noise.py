"""What a D435 makes of a perfect image: band, minimum range, shadows, holes, noise and quantisation.

Sizes are in the pixels of the mode being imitated, and carry over to any grid of rays.
"""

from functools import lru_cache
from statistics import NormalDist
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from visloco.runtime.config.d435 import BASELINE_M, DEPTH_UNIT_M, DepthMode
from visloco.runtime.jit import kernel, vector_kernel
from visloco.runtime.pinhole import Intrinsics
from visloco.runtime.record_types import Floats, Floats32, Record, blank

Blend = tuple[tuple[float, float], ...]  # Shares of the variance, each with its Gaussian blur in pixels.

# Each range is drawn once for a camera.
NOISE_PX = (0.08, 0.14)  # The RMS error of the disparity.
RIPPLE_PX = (0.05, 0.13)  # A smooth error that is fixed to the image.
SHADOW_GAIN = (1.2, 1.5)  # A shadow is this much wider than geometry makes it.
BAND_EXTRA_PX = (7.0, 12.0)
MEDIAN_HOLE_SHARE, MAX_HOLE_SHARE = 0.01, 0.12

NOISE_BLEND: Blend = ((0.97, 3.9), (0.03, 0.0))  # The second is the paper's white Gaussian noise.
RIPPLE_BLEND: Blend = ((1.0, 30.0),)
HOLE_BLEND: Blend = ((0.75, 8.0), (0.25, 1.0))
BAND_RAGGED_PX = 2.0
HOLE_FLICKER = 0.25  # The weight of the part of the hole pattern that is new in each frame.
HOLE_RENEWAL = 0.1  # The chance that the rest is new too.
GRAZING_TAN, GRAZING_SIGMAS = 3.0, 2.0  # From this slope to three times it, holes grow by so many σ.
DISPARITY_STEPS = 32
MAX_RANGE_M = 20.0
_SPARE_RAYS = 320  # A texture is this much larger than the window that a frame takes from it.


class Stereo(Record):
    """One device's flaws."""

    focal_baseline: np.float32  # Turns inverse depth into disparity in pixels.
    nearest: np.float32  # The inverse depth at the minimum range.
    rays_per_tan: Annotated[Floats32, 2]
    band_end: np.float32  # The first column that the right imager can match, at infinite depth.
    band_ragged: np.float32
    shadow_gain: np.float32
    noise_px: np.float32
    ripple_px: np.float32
    hole_threshold: np.float32


@lru_cache(maxsize=12)
def _texture(blend: Blend, height: int, width: int, pitch_px: float) -> Floats32:
    """A Gaussian field of unit variance, sampled every `pitch_px`. Frames take windows from it at random."""
    shape = height + _SPARE_RAYS, width + _SPARE_RAYS
    power = np.zeros((shape[0], shape[1] // 2 + 1))
    lag_v, lag_u = (np.fft.fftfreq(size) * size * pitch_px for size in shape)
    for share, blur_px in blend:
        blur_px = max(blur_px, 1e-3)
        down, across = (np.exp(-((lag / (2 * blur_px)) ** 2)) for lag in (lag_v, lag_u))
        # A ray that stands for many pixels averages away the detail that is finer than itself.
        kept = min(1.0, max(4 * np.pi * blur_px**2, 1.0) / pitch_px**2)
        power += share * kept * np.outer(np.fft.fft(down).real, np.fft.rfft(across).real)
    white = np.fft.rfft2(np.random.default_rng(len(blend) + int(blend[0][1])).standard_normal(shape))
    return np.fft.irfft2(white * np.sqrt(power.clip(0)), shape).astype(np.float32)


@kernel
def _corner(place: Floats) -> tuple[int, int]:
    return int(place[0] * _SPARE_RAYS), int(place[1] * _SPARE_RAYS)


@vector_kernel
def _measure_row(
    stereo: Stereo, true: Floats32, noise: Floats32, ripple: Floats32, depth: NDArray[np.uint16]
) -> None:
    focal_baseline, nearest = stereo.focal_baseline, stereo.nearest
    noise_px, ripple_px = stereo.noise_px, stereo.ripple_px
    units_from_steps = np.float32(focal_baseline * DISPARITY_STEPS / DEPTH_UNIT_M)
    fewest_steps = np.float32(focal_baseline * DISPARITY_STEPS / MAX_RANGE_M)
    for u in range(len(depth)):
        disparity_px = focal_baseline * true[u] + noise_px * noise[u] + ripple_px * ripple[u]
        steps = np.rint(disparity_px * np.float32(DISPARITY_STEPS))
        in_range = (true[u] > 0) & (true[u] < nearest) & (steps > fewest_steps)
        depth[u] = np.int32(np.rint(units_from_steps / steps) if in_range else np.float32(0))


@vector_kernel
def _punch_holes(
    stereo: Stereo, canvas: Floats32, v: int, lasting: Floats32, fresh: Floats32, depth: NDArray[np.uint16]
) -> None:
    """Matching fails in blobs, and more often on a surface seen at a grazing angle."""
    above, true, below = canvas[max(v - 1, 0)], canvas[v], canvas[min(v + 1, len(canvas) - 1)]
    per_u, per_v, threshold = stereo.rays_per_tan[0], stereo.rays_per_tan[1], stereo.hole_threshold
    for u in range(1, len(depth) - 1):
        # Take the smaller of two differences, so that an edge does not count as a slope.
        across = per_u * min(abs(true[u] - true[u - 1]), abs(true[u + 1] - true[u]))
        down = per_v * min(abs(true[u] - above[u]), abs(below[u] - true[u]))
        excess = max(across, down) / (true[u] * np.float32(2 * GRAZING_TAN)) - np.float32(0.5)
        grazing = np.float32(GRAZING_SIGMAS) * min(max(excess, np.float32(0)), np.float32(1))
        pattern = np.float32((1 - HOLE_FLICKER**2) ** 0.5) * lasting[u] + np.float32(HOLE_FLICKER) * fresh[u]
        depth[u] *= pattern + grazing < threshold


@kernel
def _hide_from_right_imager(stereo: Stereo, true: Floats32, ragged: float, depth: NDArray[np.uint16]) -> None:
    """Drop what lies outside its view (the band), or behind something nearer on the right (shadows)."""
    shift = np.float32(stereo.rays_per_tan[0] * BASELINE_M)
    shadow_shift, band_end = shift * stereo.shadow_gain, stereo.band_end + stereo.band_ragged * ragged
    covered_from = np.float32(np.inf)
    for u in range(len(depth) - 1, -1, -1):
        column = np.float32(u) - shadow_shift * true[u]
        depth[u] *= (column < covered_from) & (np.float32(u) - shift * true[u] > band_end)
        covered_from = min(covered_from, column)


@kernel
def _measure(
    stereo: Stereo,
    canvas: Floats32,
    textures: tuple[Floats32, Floats32, Floats32],
    places: Floats,
    depth: NDArray[np.uint16],
) -> None:
    noises, ripples, holes = textures
    (noise_v, noise_u), (fresh_v, fresh_u) = _corner(places[0]), _corner(places[1])
    (lasting_v, lasting_u), (ripple_v, ripple_u) = _corner(places[2]), _corner(places[3])
    for v in range(len(canvas)):
        noise, ripple = noises[noise_v + v, noise_u:], ripples[ripple_v + v, ripple_u:]
        lasting, fresh = holes[lasting_v + v, lasting_u:], holes[fresh_v + v, fresh_u:]
        _measure_row(stereo, canvas[v], noise, ripple, depth[v])
        _punch_holes(stereo, canvas, v, lasting, fresh, depth[v])
        _hide_from_right_imager(stereo, canvas[v], noise[0], depth[v])


class DepthNoise:
    """One device in `mode`, whose own intrinsics are `device`, sampled by the grid `rays`."""

    def __init__(
        self, mode: DepthMode, device: Intrinsics, rays: Intrinsics, rng: np.random.Generator
    ) -> None:
        pitch_px = round(mode.focal_px / rays.fx, 1)
        self._rng = rng
        self._textures = (
            _texture(NOISE_BLEND, rays.height, rays.width, pitch_px),
            _texture(RIPPLE_BLEND, rays.height, rays.width, pitch_px),
            _texture(HOLE_BLEND, rays.height, rays.width, pitch_px),
        )
        self._places = rng.random((4, 2))  # Of the windows for noise, fresh holes, lasting holes and ripple.
        stereo = self._stereo = blank(Stereo)
        stereo.focal_baseline = np.float32(device.fx * BASELINE_M)
        stereo.nearest = np.float32(1 / mode.min_range_m)
        stereo.rays_per_tan[:] = rays.fx, rays.fy
        stereo.band_end = np.float32(
            (rng.uniform(*BAND_EXTRA_PX) - 0.5 - device.cx) / device.fx * rays.fx + rays.cx
        )
        stereo.band_ragged = np.float32(BAND_RAGGED_PX / pitch_px)
        stereo.shadow_gain = np.float32(rng.uniform(*SHADOW_GAIN))
        stereo.noise_px = np.float32(rng.uniform(*NOISE_PX))
        stereo.ripple_px = np.float32(rng.uniform(*RIPPLE_PX))
        hole_share = min(MEDIAN_HOLE_SHARE * rng.lognormal(), MAX_HOLE_SHARE)
        stereo.hole_threshold = np.float32(NormalDist().inv_cdf(1 - hole_share))

    def measure(self, inverse_depth: Floats32) -> NDArray[np.uint16]:
        """A new frame, in units of DEPTH_UNIT_M."""
        self._rng.random(out=self._places[: 3 if self._rng.random() < HOLE_RENEWAL else 2])
        depth = np.empty(inverse_depth.shape, np.uint16)
        _measure(self._stereo, inverse_depth, self._textures, self._places, depth)
        return depth
