"""Poses and terrain for the cameras to look at, made without any physics."""

import numpy as np
from scipy.spatial.transform import Rotation

from visloco.runtime.record_types import blank
from visloco.runtime.robot.description import load_robot
from visloco.runtime.robot.model import SIDE
from visloco.sim_backend.terrain.boxes import make_boxes
from visloco.sim_backend.terrain.ground import make_terrain
from visloco.sim_backend.truth import Truth

ROBOT = load_robot("laikago").record()


def terrain_of(*rows):
    return make_terrain(make_boxes(rows))


FLOOR = terrain_of(((0, 0, -0.5), (40, 40, 1), 0))


def piles(rng, rows=17):
    tops = [(0.3 * i - 1, 0.3 * j, rng.normal(0, 0.015)) for i in range(rows) for j in range(-3, 4)]
    posts = [((x, y, z - 0.5), (0.15, 0.15, 1.0), 0.08) for x, y, z in tops]
    return terrain_of(((0, 0, -1.5), (1000, 40, 1), 0), *posts)


def pose(position_m=(0, 0, 0.4), rpy_rad=(0, 0, 0), thigh_rad=0.7, robot=ROBOT):
    truth = blank(Truth)
    turn = Rotation.from_euler("xyz", rpy_rad)
    truth["position_m"], truth["rotation"] = position_m, turn.as_matrix()
    for leg, angle in enumerate(np.broadcast_to(thigh_rad, 4)):
        hip = robot.hip_body_m[leg] + (0, SIDE[leg] * robot.thigh_offset_m, 0)
        knee = hip - robot.thigh_m * np.array([np.sin(angle), 0, np.cos(angle)])
        foot = knee - robot.calf_m * np.array([np.sin(angle - 1.4), 0, np.cos(angle - 1.4)])
        truth["leg_points_m"][leg] = turn.apply([hip, knee, foot]) + position_m
    return truth


def random_pose(rng, robot=ROBOT):
    position_m = rng.uniform((0, -0.3, 0.36), (1.5, 0.3, 0.44))
    return pose(position_m, rng.normal(0, 0.08, 3), rng.uniform(0.3, 1.1, 4), robot)
