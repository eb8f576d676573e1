"""Find a flat floor in a camera's images, and the mount that explains it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from visloco.runtime.config.camera import Camera
from visloco.runtime.pinhole import MAX_DEPTH_M, MODEL
from visloco.runtime.record_types import Floats, Records
from visloco.runtime.records import Image

MIN_FLOOR_SHARE = 0.6  # The floor must fill this much of the image. The legs hide some.
# The tolerance is in inverse depth, where a stereo camera's noise is the same at every distance.
_TOLERANCE_PER_M = 0.04
_TRIALS = 100


class Plane(NamedTuple):
    """A floor as seen from some frame: its upward unit normal, and the height of the origin above it."""

    up: Floats
    height_m: float


def find_floor(images: Records[Image]) -> Plane | None:
    """The plane, in the optical frame, that fills most of these images of one still scene."""
    seen = (images["valid"] == 1) & (images["depth_m"] < 0.99 * MAX_DEPTH_M)
    v, u = np.nonzero(seen.mean(axis=0) > 0.5)
    enough = MIN_FLOOR_SHARE * MODEL.width * MODEL.height
    if len(u) < enough:
        return None
    inverse_depth = 1 / np.nanmedian(np.where(seen, images["depth_m"], np.nan)[:, v, u], axis=0)
    rays = np.column_stack([(u - MODEL.cx) / MODEL.fx, (v - MODEL.cy) / MODEL.fy, np.ones(len(u))])

    # Inverse depth is linear in the ray. Start from the three cells whose plane most others agree with.
    triples = np.random.default_rng(0).integers(len(u), size=(_TRIALS, 3))
    guesses = (np.linalg.pinv(rays[triples]) @ inverse_depth[triples, None])[..., 0]
    plane = guesses[(np.abs(guesses @ rays.T - inverse_depth) < _TOLERANCE_PER_M).sum(axis=1).argmax()]
    for _ in range(3):
        on_floor = np.abs(rays @ plane - inverse_depth) < _TOLERANCE_PER_M
        plane = np.linalg.lstsq(rays[on_floor], inverse_depth[on_floor])[0]
    height_m = 1 / float(np.linalg.norm(plane))
    return Plane(-plane * height_m, height_m) if on_floor.sum() >= enough else None


def tilt_error_deg(mount: Camera, up_optical: Floats, up_body: Floats) -> float:
    """The angle between the vertical that a camera sees through `mount` and the true one."""
    cosine = up_body @ mount.rotation_body_from_optical() @ up_optical
    return math.degrees(math.acos(np.clip(cosine, -1, 1)))


def body_height_m(mount: Camera, floor_optical: Plane, up_body: Floats) -> float:
    """How high above the floor this camera puts the body's origin."""
    return floor_optical.height_m - float(up_body @ mount.position_m)


def refit_mount(mount: Camera, floor_optical: Plane, floor_body: Plane) -> Camera:
    """The mount nearest to `mount` from which the floor looks as it does.

    A floor says nothing of heading or of place along it, so the camera turns about a level axis only,
    and moves only up or down.
    """
    rotation = mount.rotation_body_from_optical()
    turn = Rotation.align_vectors(floor_body.up, rotation @ floor_optical.up)[0]
    right, down, ahead = (turn.as_matrix() @ rotation).T
    yaw, pitch, roll = Rotation.from_matrix(np.column_stack([ahead, -right, -down])).as_euler("ZYX", True)
    x_m, y_m, z_m = mount.position_m
    z_m += (body_height_m(mount, floor_optical, floor_body.up) - floor_body.height_m) / float(
        floor_body.up[2]
    )
    angles_deg = {"roll_deg": float(roll), "pitch_deg": float(pitch), "yaw_deg": float(yaw)}
    return mount.model_copy(update={"position_m": (x_m, y_m, z_m), **angles_deg})
