import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from visloco.runtime.config import Settings
from visloco.runtime.record_types import blank
from visloco.runtime.records import Mode
from visloco.sim_backend.evaluation.paper_judge import PaperJudge
from visloco.sim_backend.terrain.boxes import make_boxes
from visloco.sim_backend.terrain.course import Course, Motion, with_floor
from visloco.sim_backend.terrain.ground import make_terrain
from visloco.sim_backend.truth import Truth

R = 0.0265


def slabs(*spans):
    """Boxes 1 m wide, each from one x to another with its top at a height."""
    boxes = [(((near + far) / 2, 0, top - 0.1), (far - near, 1, 0.2), 0) for near, far, top in spans]
    return with_floor(make_boxes(boxes), -1.0)


class Scene:
    def __init__(self, speed_mps=0.5, **course):
        self.boxes = slabs((-1, 1, 0), (1.2, 5, 0))
        self.judge = PaperJudge(
            Course("test", self.boxes, 2.0, **course), Settings().robot.record(), speed_mps
        )
        self.truth = truth = blank(Truth)
        truth["position_m"], truth["rotation"], truth["foot_load_n"] = (0, 0, 0.4), np.eye(3), 60
        truth["joint_rad"] = 0, 0.7, -1.4
        self.feet_m = truth["leg_points_m"][:, 2]
        self.feet_m[:] = [(x, y, R) for x in (0.2, -0.2) for y in (-0.1, 0.1)]

    def update(self, mode=Mode.WALKING, after_s=0.004):
        self.truth["time_s"] += after_s
        return self.judge.update(self.truth, make_terrain(self.boxes), mode)

    def step(self, leg, x_m, airborne_s=0.2):
        self.truth["foot_load_n"][leg] = 0
        for _ in range(round(airborne_s / 0.004)):
            self.update()
        self.feet_m[leg, 0], self.truth["foot_load_n"][leg] = x_m, 60
        return self.update()


def test_edge_needs_a_load_or_a_foot_in_the_gap():
    scene = Scene()
    scene.feet_m[0, 0], scene.truth["foot_load_n"][0] = 0.99, 9.9
    assert scene.update() is None
    scene.truth["foot_load_n"][0] = 10.1
    assert scene.update() == "edge"
    scene.feet_m[0], scene.truth["foot_load_n"][0] = (1.1, 0, -0.01), 0
    assert scene.update() == "edge"


def test_finished_once_every_foot_has_landed_past_the_finish():
    scene = Scene(marks_x=(1.2,))
    scene.update()
    assert [scene.step(leg, x_m) for leg, x_m in enumerate((2.3, 2.3, 2.01, 1.99))] == [None] * 4
    assert scene.judge.crossings == 4
    assert scene.step(3, 2.01) == "finished"
    assert [touchdown[1:] for touchdown in scene.judge.touchdowns[:2]] == [
        (0, 2.3, -0.1, R),
        (1, 2.3, 0.1, R),
    ]


def test_chatter_is_no_touchdown_and_an_edge_is_no_crossing():
    scene = Scene(marks_x=(1.2,))
    scene.update()
    scene.step(0, 0.2, airborne_s=0.008)
    assert scene.judge.touchdowns == []
    assert scene.step(0, 1.21) == "edge"
    assert (len(scene.judge.touchdowns), scene.judge.crossings) == (1, 0)


@pytest.mark.parametrize(
    ("height_m", "roll_rad", "pitch_rad", "outcome"),
    [(0.151, 0.29, -0.99, None), (0.149, 0, 0, "fell"), (0.4, -0.31, 0, "fell"), (0.4, 0, 1.01, "fell")],
)
def test_fell(height_m, roll_rad, pitch_rad, outcome):
    scene = Scene()
    scene.truth["position_m"][2] = R + height_m
    scene.truth["rotation"] = Rotation.from_euler("xyz", [roll_rad, pitch_rad, 2.0]).as_matrix()
    assert scene.update(Mode.RISING) is None
    assert scene.update(Mode.STANDING) == scene.update(Mode.WALKING) == outcome


@pytest.mark.parametrize(
    ("knee_rad", "outcome"), [(-2.82, None), (-2.83, "joint_limit"), (-0.56, "joint_limit")]
)
def test_joint_limit(knee_rad, outcome):
    scene = Scene()
    scene.truth["joint_rad"][2, 2] = knee_rad
    assert scene.update() == outcome


@pytest.mark.parametrize(
    ("speed_mps", "motion", "limit_s"),
    [(0.25, None, 15.0), (0.5, None, 11.0), (0.5, np.zeros(3, Motion.layout), 19.0)],
)
def test_timeout_counts_from_the_start_of_walking(speed_mps, motion, limit_s):
    scene = Scene(speed_mps, motion=motion)
    assert scene.update(Mode.STANDING, after_s=100) is None
    scene.update()
    assert scene.update(after_s=limit_s - 0.01) is None
    assert scene.update(after_s=0.02) == "timeout"


def test_halting_succeeds_only_near_a_hazard():
    scene = Scene(hazard_x=1.5)
    scene.update()
    assert scene.update(Mode.STANDING) == "halted"
    assert not scene.judge.is_success("halted")
    scene.truth["position_m"][0] = 0.51
    assert scene.update(Mode.FAULT) == "fault"
    assert [scene.judge.is_success(name) for name in ("halted", "finished", "fault")] == [True, False, False]
    assert not Scene().judge.is_success("halted")
