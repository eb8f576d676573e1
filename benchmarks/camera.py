"""Time the camera stage beside OpenCV's two orders of work, and the simulator's depth on long courses.

python benchmarks/camera.py [REAL_FRAME.png ...] [--json]
"""

import argparse
import json
import time
from pathlib import Path

import cv2
import numpy as np
from rich.console import Console
from rich.table import Table

from visloco.hw_backend.depth_file import read_frames
from visloco.runtime.camera.d435 import MODES
from visloco.runtime.camera.model import MAX_DEPTH_M, MODEL
from visloco.runtime.camera.reduce import MIN_VALID_SHARE
from visloco.runtime.camera.stage import INPAINT_RADIUS_CELLS, CameraStage
from visloco.runtime.config import Settings
from visloco.sim_backend.camera import SimCamera
from visloco.sim_backend.courses import make_course
from visloco.sim_backend.world import World

SIZE = MODEL.width, MODEL.height
ROUNDS = 9
SEED = 1


def crop(frame):
    """Drop about a tenth on the left, leaving whole cells: OpenCV resizes those fastest."""
    height, width = frame.depth.shape
    rows, columns = height // SIZE[1] * SIZE[1], round(0.9 * width / SIZE[0]) * SIZE[0]
    return cv2.min(frame.depth[:rows, -columns:], round(MAX_DEPTH_M / frame.scale_m))


def inpaint_first(frame):
    depth = crop(frame)
    filled = cv2.inpaint(depth, cv2.compare(depth, 0, cv2.CMP_EQ), 3, cv2.INPAINT_NS)
    return cv2.resize(filled, SIZE, interpolation=cv2.INTER_AREA) * frame.scale_m


def reduce_first(frame):
    depth = crop(frame)
    total = cv2.resize(depth.astype(np.float32), SIZE, interpolation=cv2.INTER_AREA)
    share = cv2.resize((depth > 0).astype(np.float32), SIZE, interpolation=cv2.INTER_AREA)
    holes = share <= MIN_VALID_SHARE
    mean_m = np.where(holes, 0, total * frame.scale_m / share.clip(MIN_VALID_SHARE))
    return cv2.inpaint(mean_m, holes.view(np.uint8), INPAINT_RADIUS_CELLS, cv2.INPAINT_NS)


def error_mm(frame):
    """The largest distance of a valid cell from the mean over the valid pixels whose rays fall in it."""
    lens, (v, u) = frame.intrinsics, np.nonzero(frame.depth)
    rays = (v - lens.cy) / lens.fy, (u - lens.cx) / lens.fx
    edges = [(np.arange(n + 1) - n / 2) / f for n, f in ((MODEL.height, MODEL.fy), (MODEL.width, MODEL.fx))]
    depth_m = np.minimum(frame.depth[v, u] * frame.scale_m, MAX_DEPTH_M)
    mean_m = np.histogram2d(*rays, edges, weights=depth_m)[0] / np.histogram2d(*rays, edges)[0].clip(1)
    image = CameraStage().step(frame)
    return 1000 * float(np.max(np.abs(image["depth_m"] - mean_m) * image["valid"]))


def median_us(jobs):
    """Thread CPU time of a call. The jobs take turns, so that a change of load touches all alike."""
    times_us = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        for name, (job, calls) in jobs.items():
            job()
            start_s = time.thread_time()
            for _ in range(calls):
                job()
            times_us[name].append(1e6 * (time.thread_time() - start_s) / calls)
    return {name: float(np.median(times)) for name, times in times_us.items()}


def time_stage(name, frame):
    stage = CameraStage()
    times = median_us(
        {
            "visloco_us": (lambda: stage.step(frame), 30),
            "reduce_first_us": (lambda: reduce_first(frame), 10),
            "inpaint_first_us": (lambda: inpaint_first(frame), 1),
        }
    )
    ratios = {
        f"vs_{peer}": times[f"{peer}_us"] / times["visloco_us"] for peer in ("reduce_first", "inpaint_first")
    }
    holes = {"missing_percent": 100 * float(np.mean(frame.depth == 0))}
    return {"frame": name, **holes, **times, **ratios, "error_mm": error_mm(frame)}


def scene():
    """The robot over the middle of `piles`, with its legs as they lie."""
    with World(make_course("piles", SEED), SEED, Settings()) as world:
        truth, boxes = world.truth.copy(), world.boxes.copy()
    shift_m = np.array([3.0, 0.0, 0.4]) - truth["position_m"]
    truth["position_m"] += shift_m
    truth["leg_points_m"] += shift_m
    return truth, boxes


def time_simulation(truth, boxes, count):
    """Render, noise and stage, averaged over both cameras. The course repeats until it has `count` boxes."""
    course = np.resize(boxes, count)
    course["centre_m"][:, 0] += 12.0 * (np.arange(count) // len(boxes))
    course["size_m"][len(boxes) :: len(boxes)] = 0.1  # one floor is enough
    cameras = [(SimCamera(mount, i, SEED), CameraStage()) for i, mount in enumerate(Settings().camera.both())]
    both = median_us({"us": (lambda: [stage.step(eye.render(truth, course)) for eye, stage in cameras], 50)})
    return {"boxes": count, "frame_us": both["us"] / 2}


def show(title, rows):
    table = Table(*(name.replace("_", " ") for name in rows[0]), title=title)
    for row in rows:
        table.add_row(*(f"{value:.1f}" if isinstance(value, float) else str(value) for value in row.values()))
    Console().print(table)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="real frames to time as well")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    truth, boxes = scene()
    front = Settings().camera.front
    frames = {mode.name: SimCamera(front, 0, SEED, mode.size).render(truth, boxes) for mode in MODES.values()}
    frames |= {path.stem: list(read_frames(path))[-1] for path in arguments.files}
    results = {
        "stage": [time_stage(name, frame) for name, frame in frames.items()],
        "simulation": [time_simulation(truth, boxes, count) for count in (10, len(boxes), 1000, 10_000)],
    }
    if arguments.json:
        print(json.dumps(results))
    else:
        show("A frame to 32 × 24", results["stage"])
        show("Simulated depth on piles: render, noise and stage", results["simulation"])


if __name__ == "__main__":
    main()
