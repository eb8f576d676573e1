from dataclasses import replace

import numpy as np
import pytest
from constant_policy import Constant
from rigs import Rig

from visloco.runtime.config import Settings
from visloco.runtime.perception.elevation_map import CELL_M, remembered_points
from visloco.runtime.records import GAITS, Mode, Verb
from visloco.sim_backend.injection import robot_faults
from visloco.sim_backend.terrain.boxes import make_boxes
from visloco.sim_backend.terrain.course import with_floor
from visloco.sim_backend.terrain.generators import make_course


def ground(*tops):
    """Each top is x from and to, y from and to, and a height."""
    boxes = [
        (((x0 + x1) / 2, (y0 + y1) / 2, z - 0.75), (x1 - x0, y1 - y0, 1.5), 0.0) for x0, x1, y0, y1, z in tops
    ]
    return replace(make_course("flat", 0), boxes=with_floor(make_boxes(boxes), -2.5))


PLATFORM = (-1.0, 1.0, -0.8, 0.8, 0.0)
HAZARDS = {
    "cliff": ([], "drop"),
    "gap": ([(1.6, 3.0, -0.8, 0.8, 0.0)], "drop"),
    "step down": ([(1.0, 3.0, -0.8, 0.8, -0.4)], "drop"),
    "step up": ([(1.0, 3.0, -0.8, 0.8, 0.4)], "wall"),
    "wall": ([(1.0, 1.1, -0.8, 0.8, 1.2)], "wall"),
}


@pytest.mark.parametrize("hazard", HAZARDS)
def test_it_halts_before_a_hazard_says_why_and_can_back_away(hazard):
    beyond, fault = HAZARDS[hazard]
    with Rig(ground(PLATFORM, *beyond), network=Constant()) as rig:
        rig.stand().walk().reach(Mode.STANDING).wait(1.2)
        halted_x = rig.position_m[0]
        assert rig.faults == [fault]
        assert 0.8 < rig.world.truth.leg_points_m[:, 2, 0].max() < 0.97
        for _ in range(3):
            rig.walk().reach(Mode.STANDING, 1.0).wait(0.1)
        assert rig.faults == [fault]
        assert rig.world.truth.leg_points_m[:, 2, 0].max() < 0.97
        rig.walk(-0.25).wait(2.0)
        assert rig.mode == Mode.WALKING
        assert not rig.faults
        assert rig.position_m[0] < halted_x - 0.3
        assert rig.unharmed


def test_it_can_be_turned_at_a_cliff_and_walk_back():
    with Rig(ground(PLATFORM), network=Constant()) as rig:
        rig.stand().walk().reach(Mode.STANDING).wait(0.2)
        rig.walk(0.0, turn_radps=0.8).wait(4.1).walk().wait(2.0)
        assert rig.mode == Mode.WALKING
        assert rig.position_m[0] < 0.1
        assert rig.unharmed


@pytest.mark.parametrize(
    ("velocity", "least_m"),
    [((-0.2, 0.0), 0.12), ((0.0, 0.3), 0.15), ((0.0, -0.1), 0.15), ((-0.375, 0.0), 0.06)],
)
def test_with_a_blind_reach_it_steps_any_way_but_not_over_an_edge(velocity, least_m):
    settings = Settings(safety={"blind_reach_m": 0.25})
    with Rig(ground((-0.6, 1.0, -0.65, 0.65, 0.0)), settings=settings, network=Constant()) as rig:
        rig.stand().walk(*velocity).reach(Mode.STANDING, 25.0).wait(0.5)
        assert rig.faults in (["unseen_ground"], ["drop"])
        assert rig.unharmed
        assert np.linalg.norm(rig.position_m[:2]) > least_m


@pytest.mark.parametrize(
    ("top", "settings"),
    [((-0.5, 1.0, -0.6, 0.19, 0.0), {"blind_reach_m": 0.25}), ((-0.5, 1.0, -0.6, 0.6, 0.0), {})],
    ids=["an edge in view", "no blind reach"],
)
def test_unseen_floor_is_not_always_trusted(top, settings):
    with Rig(ground(top), settings=Settings(safety=settings), network=Constant()) as rig:
        rig.stand().walk(-0.2)
        while not (rig.state.is_looking or rig.faults == ["unseen_ground"]):
            assert rig.wait(0.05).time_s < 4
        assert abs(rig.position_m[0]) < 0.05


@pytest.mark.parametrize("velocity", [(-0.3, 0.0), (0.0, 0.3), (0.0, -0.2), (-0.2, 0.2), (0.15, -0.25)])
def test_just_after_rising_it_looks_and_then_goes_where_it_was_sent(velocity):
    with Rig(ground((-3.0, 3.0, -3.0, 3.0, 0.0))) as rig:
        rig.stand().walk(*velocity)
        while np.linalg.norm(rig.position_m[:2]) < 0.5:
            assert rig.wait(0.1).time_s < 14
        way = np.divide(velocity, np.linalg.norm(velocity))
        assert rig.position_m[:2] @ way > 0.47
        assert abs(rig.state.rpy_rad[2]) < 0.1
        assert not rig.seen_faults


def test_a_stop_ends_a_look_at_once():
    with Rig() as rig:
        assert rig.stand().walk(-0.3).wait(1.5).state.is_looking
        rig.order(Verb.STOP)
        yaw_rad = rig.reach(Mode.STANDING, 0.8).state.rpy_rad[2].copy()
        assert not rig.wait(1.0).state.is_looking
        assert rig.state.rpy_rad[2] == pytest.approx(yaw_rad, abs=0.1)


def test_it_turns_on_the_spot_just_after_rising():
    with Rig() as rig:
        rig.stand().walk(0.0, turn_radps=-1.0).wait(3.0)
        assert rig.mode == Mode.WALKING
        assert rig.state["rpy_rad"][2] < -2


def test_it_walks_through_a_doorway():
    posts = (1.0, 1.2, 0.3, 0.8, 1.2), (1.0, 1.2, -0.8, -0.3, 1.2)
    with Rig(ground((-1.0, 4.0, -0.8, 0.8, 0.0), *posts), network=Constant()) as rig:
        assert rig.stand().walk().wait(4.5).position_m[0] > 1.4
        assert not rig.seen_faults


@pytest.mark.parametrize("camera", [0, 1])
@pytest.mark.parametrize(("mishap", "fault"), [("blank", "lens_covered"), ("frozen", "camera_stale")])
def test_a_blank_or_frozen_image_does_not_cross_the_stones(mishap, fault, camera):
    """Not even with the teacher, which needs no image to find its footholds."""
    with Rig("stones", seed=camera) as rig:
        rig.stand().walk().wait(0.5)
        eye = rig.camera_rig.cameras[camera]
        depth = eye.render(rig.world.truth, rig.world.terrain).depth * np.uint16(mishap == "frozen")
        eye.render = lambda *scene: type(eye).render(eye, *scene)._replace(depth=depth)
        rig.reach(Mode.STANDING, 1.2).wait(0.5)
        name = f"{fault}:{('front', 'rear')[camera]}"
        assert rig.faults == [name]
        assert rig.order(Verb.WALK) == name
        assert rig.position_m[0] < 0.6
        assert rig.unharmed
        del eye.render
        assert rig.wait(1.0).mode == Mode.STANDING
        assert not rig.faults
        assert rig.walk().wait(1.5).mode == Mode.WALKING


def test_inpainted_ground_is_not_walked_on():
    """A mirror on the floor: the images are paved over there, and show no edge."""
    with Rig() as rig:
        eye = rig.camera_rig.cameras[0]

        def render(truth, boxes):
            frame = type(eye).render(eye, truth, boxes)
            lens = frame.intrinsics
            rows = (np.arange(lens.height)[:, None] - lens.cy) / lens.fy
            x_body = Settings().camera.front.rotation_body_from_optical()[0]
            x_m = truth["position_m"][0] + 0.32 + (x_body[1] * rows + x_body[2]) * frame.depth * frame.scale_m
            frame.depth[(x_m > 1.0) & (x_m < 1.48)] = 0
            return frame

        eye.render = render
        rig.stand().walk().reach(Mode.STANDING)
        assert rig.faults == ["unseen_ground"]
        assert rig.state["foot_odom_m"][:, 0].max() < 1.0 + CELL_M


def test_the_ground_is_forgotten_when_the_robot_is_carried_off():
    with Rig() as rig:
        rig.stand().walk().wait(2.0)
        behind_x = rig.state["position_odom_m"][0] - 0.4
        assert (remembered_points(rig.pilot.memory.elevation)[:, 0] < behind_x).any()
        robot_faults.lift(rig.world, 0.1)
        assert not (remembered_points(rig.wait(1.0).pilot.memory.elevation)[:, 0] < behind_x).any()


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("output", ["foothold", "body"])
def test_a_decision_that_is_not_finite_halts_the_robot(output, value):
    class Broken(Constant):
        broken = False

        def decide(self, observation, decision):
            super().decide(observation, decision)
            if self.broken:
                decision[output].flat[0] = value

    with Rig(network=(network := Broken())) as rig:
        rig.stand().walk().wait(1.0)
        network.broken = True
        rig.reach(Mode.STANDING, 1.0).wait(1.0)
        assert rig.faults == ["policy_output"]
        assert rig.unharmed


@pytest.mark.parametrize(
    ("terrain", "gait", "speed_mps"),
    [("piles", "trot", 0.375), ("stairs", "trot", 0.375), ("stones", "pace", 0.375), ("step", "trot", 0.75)],
)
def test_it_does_not_halt_on_ground_that_it_can_cross(terrain, gait, speed_mps):
    with Rig(terrain, seed=1, gait=gait) as rig:
        rig.stand().walk(speed_mps).wait(2.2 / min(speed_mps, 0.6))
        assert not rig.seen_faults
        assert rig.position_m[0] > 1.3


@pytest.mark.parametrize(("can_trot", "gait"), [(True, "trot"), (False, "walk")])
def test_a_step_changes_the_gait_only_to_one_that_the_policy_knows(can_trot, gait):
    network = Constant()
    network.can_trot = can_trot
    with Rig(ground(PLATFORM, (1.0, 3.0, -0.8, 0.8, 0.1)), network=network, gait="walk") as rig:
        assert GAITS[rig.stand().walk().wait(2.2).state.gait] == gait
