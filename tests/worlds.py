"""Worlds in either engine, and simple ways to drive them without the controller."""

from functools import partial

import numpy as np
import pytest

from visloco.runtime.config import Settings
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.physics.engine import ENGINES
from visloco.sim_backend.terrain.generators import make_course
from visloco.sim_backend.world import World

EXACT = Conditions(noise_scale=0.0)
LAIKAGO = Settings().robot.record()
WEIGHT_N = 25.433 * 9.81
STANDING_RAD = np.array([0.0, 0.75, -1.5])


@pytest.fixture
def make_world():
    worlds = []

    def make(conditions=EXACT, course=None, settings=None, seed=1, **options):
        course = course or make_course("flat", 0)
        worlds.append(World(course, seed, settings or Settings(), conditions=conditions, **options))
        return worlds[-1]

    yield make
    for world in worlds:
        world.close()


@pytest.fixture(params=ENGINES)
def make(request, make_world):
    return partial(make_world, physics=request.param)


@pytest.fixture(params=[*ENGINES, "mesh"])
def make_any_body(request, make_world):
    return partial(make_world, **({"mesh": True} if request.param == "mesh" else {"physics": request.param}))


def servo(world, target_rad, ticks):
    """Ramp to a pose over the first second, under a joint PD."""
    start_rad = world.sensors.joint_rad.copy()
    for tick in range(ticks):
        error_rad = start_rad + min(tick / 250, 1) * (target_rad - start_rad) - world.sensors.joint_rad
        world.step([100, 150, 100] * error_rad - [1.0, 1.5, 0.7] * world.sensors.joint_radps)


def brake(world, ticks):
    for _ in range(ticks):
        world.step(None)
