"""Moving boxes ride on driven rails. One that was merely put in place would not carry a foot along."""

import math
from typing import NamedTuple

import numpy as np

from visloco.runtime.record_types import Floats
from visloco.sim_backend.physics.engine import PHYSICS_STEP_S
from visloco.sim_backend.terrain.course import Course

RIDER_MASS_KG = 1e4  # A box this heavy does not feel the robot.


class Rail(NamedTuple):
    axis: Floats  # A unit vector in the box's own frame.
    amplitude_m: float
    frequency_hz: float
    phase_rad: float

    def offset_m(self, time_s: float) -> float:
        return self.amplitude_m * math.sin(2 * math.pi * self.frequency_hz * time_s + self.phase_rad)

    def speed_mps(self, time_s: float) -> float:
        """The mean speed over the physics step that starts at `time_s`."""
        return (self.offset_m(time_s + PHYSICS_STEP_S) - self.offset_m(time_s)) / PHYSICS_STEP_S


def rail_of(course: Course, index: int) -> Rail | None:
    """The rail of one of the course's boxes, or None if that box stands still."""
    if course.motion is None or not course.motion[index].amplitude_m.any():
        return None
    motion = course.motion[index]
    axis = course.boxes[index].rotation.T @ motion.amplitude_m / np.linalg.norm(motion.amplitude_m)
    return Rail(axis, math.hypot(*motion.amplitude_m), float(motion.frequency_hz), float(motion.phase_rad))
