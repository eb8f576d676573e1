"""How well `visloco calibrate` finds mounts that are off by 3° and 1 cm, under the benchmark's conditions.

python benchmarks/calibration.py [--robots N] [--json]
"""

import argparse
import json

import numpy as np
from scipy.spatial.transform import Rotation

from visloco.hw_backend.doctor.calibration import calibrate
from visloco.runtime.camera.floor import tilt_error_deg
from visloco.runtime.camera.stage import CameraStage
from visloco.runtime.config import Settings
from visloco.runtime.config.camera import Camera
from visloco.sim_backend.evaluation.episode import Episode
from visloco.sim_backend.sensors.camera import SimCamera
from visloco.sim_backend.terrain.generators import make_course

UP = np.array([0.0, 0.0, 1.0])
SETTLE_TICKS, WATCH_TICKS, TICKS_A_FRAME = 1250, 750, 8


def misplaced(mount, rng):
    """Tilt a mount by 3° about any level axis, and put it 1 cm higher or lower."""
    bearing_rad = rng.uniform(0, 2 * np.pi)
    tilt = Rotation.from_rotvec([3 * np.cos(bearing_rad), 3 * np.sin(bearing_rad), 0], degrees=True)
    angles_deg = mount.roll_deg, mount.pitch_deg, mount.yaw_deg
    roll, pitch, yaw = (tilt * Rotation.from_euler("xyz", angles_deg, degrees=True)).as_euler(
        "xyz", degrees=True
    )
    position_m = mount.position_m + rng.choice([-0.01, 0.01]) * UP
    return Camera(position_m=tuple(position_m), roll_deg=roll, pitch_deg=pitch, yaw_deg=yaw)


def errors(seed):
    """Give each camera's error in tilt (degrees) and height (mm)."""
    settings, rng = Settings(), np.random.default_rng(seed)
    cameras = [
        SimCamera(misplaced(mount, rng), i, seed, settings.robot.record())
        for i, mount in enumerate(settings.camera.mounted().values())
    ]
    states, images = [], {name: [] for name in settings.camera.mounted()}
    with Episode(make_course("flat", seed), seed, settings, None, vision=False, walk=False) as episode:
        for tick in range(-SETTLE_TICKS, WATCH_TICKS):
            episode.tick()
            if tick >= 0:
                states.append(episode.state.copy())
            if tick >= 0 and tick % TICKS_A_FRAME == 0:
                for camera, taken in zip(cameras, images.values(), strict=True):
                    taken.append(
                        CameraStage().step(camera.render(episode.world.truth, episode.world.terrain))
                    )
    tables = calibrate(
        settings, np.array(states), {name: np.array(taken) for name, taken in images.items()}
    ).tables
    for role, camera in zip(images, cameras, strict=True):
        found, true = Camera.model_validate(tables[f"camera.{role}"]), camera.true_mount
        tilt_deg = tilt_error_deg(found, UP @ true.rotation_body_from_optical(), UP)
        yield tilt_deg, 1000 * abs(found.position_m[2] - true.position_m[2])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robots", type=int, default=50)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    tilts_deg, heights_mm = np.array([pair for seed in range(arguments.robots) for pair in errors(seed)]).T
    results = {
        "cameras": len(tilts_deg),
        "share_within_0.3_deg_and_3_mm": np.mean((tilts_deg < 0.3) & (heights_mm < 3)),
        "tilt_deg_p50": np.median(tilts_deg),
        "tilt_deg_max": tilts_deg.max(),
        "height_mm_p50": np.median(heights_mm),
        "height_mm_max": heights_mm.max(),
    }
    lines = (f"{name:32}{value:.3g}" for name, value in results.items())
    print(json.dumps(results) if arguments.json else "\n".join(lines))


if __name__ == "__main__":
    main()
