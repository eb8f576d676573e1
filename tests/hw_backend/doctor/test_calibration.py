"""A simulated robot that differs from its settings stands, and is measured through its sensors alone."""

from functools import cache

import numpy as np
import pytest

from visloco.hw_backend.doctor.calibration import Calibration, add_foot_scales, calibrate
from visloco.runtime.camera.floor import tilt_error_deg
from visloco.runtime.camera.stage import CameraStage
from visloco.runtime.config import Settings
from visloco.runtime.config.camera import Camera
from visloco.runtime.control.controller import Controller
from visloco.runtime.errors import VislocoError
from visloco.runtime.record_types import blank
from visloco.runtime.records import Action, Command, Mode, Verb
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.sensors.camera import SimCamera
from visloco.sim_backend.terrain.generators import make_course
from visloco.sim_backend.world import World

ACTUAL = Settings.model_validate(
    {
        "camera": {
            "front": {"pitch_deg": 71, "position_m": (0.32, 0, 0.03)},
            "rear": {"roll_deg": 7, "position_m": (-0.2, 0, -0.11)},  # a sideways tilt of 3°
        },
        "payload": {"mass_kg": 3, "position_m": (0.1, -0.05, 0.15)},
    }
)


@cache
def stand(seed=0, actual=ACTUAL, strength=1.0):
    """Three seconds of states and images, from a daemon that has the default settings."""
    controller, command, action = Controller(Settings(robot=actual.robot)), blank(Command), blank(Action)
    cameras = [
        SimCamera(mount, index, seed, actual.robot.record())
        for index, mount in enumerate(actual.camera.mounted().values())
    ]
    states, images = [], {name: [] for name in actual.camera.mounted()}
    with World(make_course("flat", seed), seed, actual, conditions=Conditions(strength=strength)) as world:
        for tick in range(2250):
            state = controller.step(world.sensors, action, command)
            world.step(None if state["brake"] else state["torque_nm"])
            command["number"], command["verb"] = 1, Verb.STAND
            if tick >= 1500:
                states.append(state.copy())
                for camera, taken in zip(cameras, images.values(), strict=True) if tick % 8 == 0 else ():
                    taken.append(CameraStage().step(camera.render(world.truth, world.terrain)))
    return (
        np.array(states),
        {name: np.array(taken) for name, taken in images.items()},
        [camera.true_mount for camera in cameras],
    )


def mount_errors(table, true_mount):
    up = np.array([0.0, 0.0, 1.0])
    found = Camera.model_validate(table)
    tilt_deg = tilt_error_deg(found, up @ true_mount.rotation_body_from_optical(), up)
    return tilt_deg, abs(found.position_m[2] - true_mount.position_m[2])


def test_mounts_off_by_3_degrees_and_1_cm_are_found():
    errors = []
    for seed in range(5):
        states, images, mounts = stand(seed)
        tables = calibrate(Settings(), states, images).tables
        errors += [
            mount_errors(tables[f"camera.{role}"], mount) for role, mount in zip(images, mounts, strict=True)
        ]
    tilts_deg, heights_m = np.transpose(errors)
    assert np.sum(tilts_deg < 0.3) >= 9  # a camera's own ripple can pass for tilt
    assert tilts_deg.max() < 0.5
    assert heights_m.max() < 0.003


def test_the_payload_is_weighed_and_placed():
    payload = calibrate(Settings(), *stand()[:2]).tables["payload"]
    assert payload["mass_kg"] == pytest.approx(3, abs=0.2)
    assert payload["position_m"] == pytest.approx([0.1, -0.05, 0.15], abs=0.03)
    assert calibrate(Settings(), *stand(actual=Settings())[:2]).tables["payload"]["mass_kg"] == 0


def test_a_weighed_payload_is_placed_despite_weak_motors():
    payload = calibrate(Settings(), *stand(strength=0.95)[:2], weighed_kg=3.0).tables["payload"]
    assert payload["mass_kg"] == 3
    assert payload["position_m"] == pytest.approx([0.1, -0.05, 0.15], abs=0.03)


def test_thresholds_follow_each_sensors_gain_and_stay_clear_of_its_noise():
    states, images, _ = stand()
    states = states.copy()
    states["foot_force_n"] = states["foot_force_n"].mean(axis=0) * [1, 0.5, 2, 1]
    states["foot_force_n"][:, 3] += np.resize([8, -8], len(states))
    thresholds_n = calibrate(Settings(), states, images).tables["control"]["contact_threshold_n"]
    assert thresholds_n == pytest.approx([20, 10, 40, 3.5 * 8], rel=0.1)


def test_a_dead_foot_and_a_covered_lens_are_named_and_the_rest_is_still_measured():
    states, images, _ = stand()
    states, front = states.copy(), images["front"].copy()
    states["foot_force_n"][:, 2], front["valid"] = 0, 0
    result = calibrate(Settings(), states, images | {"front": front})
    assert result.tables.keys() == {"camera.rear", "payload"}
    assert "front camera: it sees no flat floor" in result.problems[0]
    assert "RR reads 0 N" in result.problems[1]


def test_swapped_cameras_get_no_calibration():
    states, images, _ = stand()
    problems = calibrate(Settings(), states, {"front": images["rear"], "rear": images["front"]}).problems
    assert ["swapped" in problem for problem in problems] == [True, True]


def test_a_go2_with_one_camera_is_measured_by_its_own_figures():
    settings = Settings(robot="go2")
    states, images, (mount,) = stand(actual=Settings(robot="go2", payload={"mass_kg": 1.5}))
    result = calibrate(settings, states, images)
    assert result.tables.keys() == {"camera.front", "control", "payload"}
    assert np.less(mount_errors(result.tables["camera.front"], mount), (0.5, 0.005)).all()
    assert result.tables["payload"]["mass_kg"] == pytest.approx(1.5, abs=0.3)


@pytest.mark.parametrize(
    ("field", "where", "value", "cause"),
    [
        ("mode", np.s_[-1], Mode.WALKING, "visloco stand"),
        ("joint_rad", np.s_[:300, 0, 1], 1.2, "moved"),
        ("joint_rad", np.s_[:, 0, 2], -1.9, "one flat floor"),
        ("torque_nm", np.s_[:], 0, "bear weight"),
    ],
)
def test_a_robot_that_does_not_stand_still_on_four_feet_is_refused(field, where, value, cause):
    states, images, _ = stand()
    states = states.copy()
    states[field][where] = value
    with pytest.raises(VislocoError, match=cause):
        calibrate(Settings(), states, images)


def test_a_go2_s_foot_scales_need_a_zero_and_sound_readings():
    def scales(counts):
        result = Calibration({}, {}, [])
        add_foot_scales(result, counts, [40.0, 40.0, 36.0, 36.0])
        return result.tables or result.problems[0]

    assert scales([20, 40, 72, 36]) == {"go2": {"foot_force_scale": [2.0, 1.0, 0.5, 1.0]}}
    assert "walk --speed 0" in scales(None)
    assert scales([20, 0, 72, 4000]).endswith("FL, RL")
