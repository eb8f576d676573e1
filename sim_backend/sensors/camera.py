"""A simulated D435 on the robot: a slightly wrong mount, ray casting, artefacts and timing."""

import numpy as np

from visloco.runtime.config import Settings
from visloco.runtime.config.camera import Camera
from visloco.runtime.config.d435 import DEPTH_UNIT_M, MODES, DepthMode
from visloco.runtime.pinhole import MODEL, DepthFrame, Intrinsics
from visloco.runtime.record_types import Floats32, blank
from visloco.runtime.robot.model import Robot
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.sensors.depth_noise import DepthNoise
from visloco.sim_backend.sensors.raycast import Lens, View, draw_scene
from visloco.sim_backend.terrain.boxes import make_boxes
from visloco.sim_backend.terrain.ground import Terrain, make_terrain
from visloco.sim_backend.truth import Truth

LATENCY_S = (0.030, 0.060)
LENS_ERROR = 0.01  # As a share of the focal length, and of the image's size for the principal point.

# Each cell of the policy's image gets 2 × 2 rays. The columns added on the right see what casts
# shadows into the image.
COARSE_RAYS = Intrinsics(
    2 * MODEL.width + 8, 2 * MODEL.height, 2 * MODEL.fx, 2 * MODEL.fy, 2 * MODEL.cx + 0.5, 2 * MODEL.cy + 0.5
)
_STREAM = 435  # Keeps these draws apart from others that are made from the same seed.
NOMINAL = Conditions()


def _misplace(mount: Camera, conditions: Conditions, rng: np.random.Generator) -> Camera:
    shift_m = rng.uniform(-conditions.mount_error_m, conditions.mount_error_m, 3)
    angles_deg = {
        name: getattr(mount, name) + rng.uniform(-conditions.mount_error_deg, conditions.mount_error_deg)
        for name in ("roll_deg", "pitch_deg", "yaw_deg")
    }
    return mount.model_copy(update={"position_m": tuple((shift_m + mount.position_m).tolist()), **angles_deg})


def _one_device(mode: DepthMode, rng: np.random.Generator) -> Intrinsics:
    nominal = mode.intrinsics()
    zoom, right, down = rng.uniform(-LENS_ERROR, LENS_ERROR, 3).tolist()
    focal_px = mode.focal_px * (1 + zoom)
    return nominal._replace(
        fx=focal_px, fy=focal_px, cx=nominal.cx + right * mode.width, cy=nominal.cy + down * mode.height
    )


class SimCamera:
    """Camera number `index`. It casts a ray for each pixel of the D435 mode `native`, or else COARSE_RAYS."""

    def __init__(
        self,
        camera_settings: Camera,
        index: int,
        seed: int,
        robot: Robot,
        conditions: Conditions = NOMINAL,
        native: tuple[int, int] | None = None,
    ) -> None:
        rng, self._stamps, self._latencies = np.random.default_rng([seed, _STREAM, index]).spawn(3)
        mode = MODES[native] if native else camera_settings.depth_mode
        self.true_mount = _misplace(camera_settings, conditions, rng)
        device = _one_device(mode, rng)
        self.intrinsics = rays = device if native else COARSE_RAYS
        self._noise = DepthNoise(mode, device, rays, rng)
        self._robot, self._stamp_error_s = robot, conditions.stamp_error_s
        self._view = blank(View)
        self._view.axes_body = self.true_mount.rotation_body_from_optical().T
        self._view.eye_body_m[:] = self.true_mount.position_m
        self._lens = Lens(float(rays.fx), float(rays.fy), float(rays.cx), float(rays.cy))
        self._canvas = np.zeros((rays.height, rays.width), np.float32)

    def inverse_depth(self, truth: Truth, terrain: Terrain) -> Floats32:
        """The perfect image, in 1/m and 0 where a ray meets nothing. The next call overwrites it."""
        draw_scene(self._canvas, self._lens, self._view, self._robot, truth, terrain)
        return self._canvas

    def render(self, truth: Truth, terrain: Terrain) -> DepthFrame:
        depth = self._noise.measure(self.inverse_depth(truth, terrain))
        time_s = float(truth.time_s) + self._stamp_error_s * (2 * self._stamps.random() - 1)
        return DepthFrame(time_s, depth, DEPTH_UNIT_M, self.intrinsics)

    def latency_s(self) -> float:
        """How long the next frame takes to arrive."""
        return self._latencies.uniform(*LATENCY_S)


def warm_up() -> None:
    """Compile or load the kernels, so that the first real frame is not late."""
    settings, terrain = Settings(), make_terrain(make_boxes([((0, 0, 0), (1, 1, 1))]))
    SimCamera(settings.camera.front, 0, 0, settings.robot.record()).render(blank(Truth), terrain)
