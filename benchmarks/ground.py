"""The cost of asking about the ground, from a row of stones to the largest courses that a file may hold."""

import numpy as np
from figures import SEED, Figure, median_us

from visloco.policies.teacher.style import default_style
from visloco.policies.teacher.terrain_cost import Survey, terrain_cost
from visloco.runtime.config import Settings
from visloco.runtime.policy.contract import PATCH_COLUMNS, PATCH_ROWS
from visloco.runtime.record_types import blank
from visloco.runtime.vectors import UP, Vec
from visloco.sim_backend.evaluation.footing import stands_clear
from visloco.sim_backend.sensors.camera import SimCamera
from visloco.sim_backend.terrain.boxes import make_boxes
from visloco.sim_backend.terrain.course import Course, with_floor
from visloco.sim_backend.terrain.generators import make_course
from visloco.sim_backend.terrain.ground import surface_below
from visloco.sim_backend.terrain.height_field import HeightField
from visloco.sim_backend.terrain.surroundings import Surroundings
from visloco.sim_backend.truth import Truth

REPEATS = 7
PLACE_M = Vec(2.0, 0.0, 0.0)


def dense_boxes():
    lines_m = 0.03 * np.arange(-86, 87)
    boxes = make_boxes(((PLACE_M.x + x, y, -0.1), (0.03, 0.03, 0.2)) for x in lines_m for y in lines_m)
    return Course("30,000 boxes of 3 cm", with_floor(boxes, -1.0), 5.0)


def large_field():
    waves_m = np.sin(np.arange(2000) / 40) * 0.15 + np.arange(2000) * 0.002
    fields = (HeightField(np.add.outer(waves_m, waves_m).astype(np.float32), (-20.0, -20.0, -4.0), 0.02),)
    return Course(
        "a 2,000 × 2,000 height field", with_floor(make_boxes([]), -6.0, fields), 5.0, height_fields=fields
    )


def costs(course):
    settings, surroundings = Settings(), Surroundings(course)
    places_m = [np.array(PLACE_M + Vec(offset_m, 0.0, 0.0)) for offset_m in (0.3, 0.0)]
    surroundings.follow(places_m[-1], 0.0)
    terrain, robot, truth = surroundings.terrain, settings.robot.record(), blank(Truth)
    ground = PLACE_M + UP * surface_below(terrain, PLACE_M + UP * 9.0).height_m
    truth.position_m[:], truth.rotation = ground + UP * 0.4, np.eye(3)
    camera, foot, style = (
        SimCamera(settings.camera.front, 0, SEED, robot),
        ground + UP * 0.02,
        default_style(),
    )
    cost, survey = np.zeros((PATCH_ROWS, PATCH_COLUMNS)), blank(Survey)
    jobs = {
        "image": (lambda: camera.inverse_depth(truth, terrain), 5),
        "choose": (lambda: [surroundings.follow(place_m, 0.0) for place_m in places_m], 2),
        "judge": (lambda: stands_clear(terrain, foot, 0.0265), 20),
        "teach": (lambda: terrain_cost(cost, survey, terrain, ground, 0.0, 1.0, style), 2),
    }
    times_us = median_us(jobs, REPEATS)
    beside = (
        Figure("choosing the ground nearby", times_us["choose"] / len(places_m), "µs"),
        Figure("judging a foot", times_us["judge"], "µs"),
        Figure("the teacher's patch", times_us["teach"], "µs"),
    )
    return Figure(f"Casting a depth image on {course.name}", times_us["image"], "µs", beside)


def queries(options):
    for terrain in "step", "piles", "rubble", "rough":
        yield costs(make_course(terrain, SEED))
    yield costs(dense_boxes())
    yield costs(large_field())
