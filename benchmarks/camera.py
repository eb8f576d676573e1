"""The camera stage beside OpenCV's two orders of work, and the simulator's depth on long courses."""

import cv2
import numpy as np
from figures import SEED, Figure, median_us

from visloco.hw_backend.realsense.depth_file import read_frames
from visloco.runtime.camera.reduce import MIN_VALID_SHARE
from visloco.runtime.camera.stage import INPAINT_RADIUS_CELLS, CameraStage
from visloco.runtime.config import Settings
from visloco.runtime.config.d435 import MODES
from visloco.runtime.pinhole import MAX_DEPTH_M, MODEL
from visloco.sim_backend.sensors.camera import SimCamera
from visloco.sim_backend.terrain.generators import make_course
from visloco.sim_backend.terrain.ground import make_terrain
from visloco.sim_backend.world import World

SIZE = MODEL.width, MODEL.height
REPEATS = 7
LEAST_RATIOS = {"reducing first": 2, "inpainting first": 50}
REAL = "d435/*848x480.png"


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


def time_stage(frame):
    stage = CameraStage()
    jobs = {
        "visloco": (lambda: stage.step(frame), 30),
        "reducing first": (lambda: reduce_first(frame), 10),
        "inpainting first": (lambda: inpaint_first(frame), 1),
    }
    return median_us(jobs, REPEATS)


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
    course = boxes[np.arange(count) % len(boxes)]
    course["centre_m"][:, 0] += 12.0 * (np.arange(count) // len(boxes))
    course["size_m"][len(boxes) :: len(boxes)] = 0.1  # one floor is enough
    terrain = make_terrain(course)
    cameras = [
        (SimCamera(mount, i, SEED, Settings().robot.record()), CameraStage())
        for i, mount in enumerate(Settings().camera.mounted().values())
    ]
    both = {"us": (lambda: [stage.step(eye.render(truth, terrain)) for eye, stage in cameras], 50)}
    return Figure(f"A simulated frame on {count:,} boxes", median_us(both, REPEATS)["us"] / 2, "µs")


def frames(options):
    cv2.setNumThreads(1)
    (truth, boxes), front = scene(), Settings().camera.front
    real = {f"Real `{path.stem}`": list(read_frames(path))[-1] for path in sorted(options.data.glob(REAL))}
    simulated = {
        f"Simulated `{mode.name}`": SimCamera(
            front, 0, SEED, Settings().robot.record(), native=mode.size
        ).render(truth, make_terrain(boxes))
        for mode in MODES.values()
    }
    times_us = {name: time_stage(frame) for name, frame in (real | simulated).items()}
    for name, row in times_us.items():
        beside = tuple(Figure(f"OpenCV {peer}", row[peer], "µs") for peer in LEAST_RATIOS)
        yield Figure(f"{name} to 32 × 24", row["visloco"], "µs", beside)
    for peer, least in LEAST_RATIOS.items() if real else ():
        ratio = min(times_us[name][peer] / times_us[name]["visloco"] for name in real)
        yield Figure(f"Against OpenCV {peer}, on the worse real frame", ratio, "×", at_least=least)
    error = max(map(error_mm, (real | simulated).values()))
    yield Figure("Largest distance from the mean over valid pixels", error, "mm", at_most=1)
    for count in (10, 10_000):
        yield time_simulation(truth, boxes, count)
