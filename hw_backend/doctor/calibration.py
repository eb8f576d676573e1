"""Camera mounts, foot thresholds and payload, from a few seconds of standing on a flat, level floor."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from visloco.runtime.camera.floor import Plane, find_floor, refit_mount, tilt_error_deg
from visloco.runtime.config import Settings
from visloco.runtime.config.camera import Camera
from visloco.runtime.config.control import CONTACT_THRESHOLD_N, THRESHOLD_RANGE_N, Payload
from visloco.runtime.errors import VislocoError
from visloco.runtime.record_types import Floats, Records
from visloco.runtime.records import LEGS, Image, Mode, State
from visloco.runtime.robot.dynamics import leg_torque, rigid_body
from visloco.runtime.robot.kinematics import foot_position, jacobian
from visloco.runtime.robot.model import GRAVITY_MPS2, Robot
from visloco.runtime.vectors import ZERO, Vec

MIN_STATES, MIN_IMAGES = 100, 10
MAX_SWAY_RAD = 0.02  # This bounds the standard deviation of every joint.
MAX_FOOT_OFF_PLANE_M = 0.004  # One foot on a bump of 16 mm does this.
MAX_TILT_ERROR_DEG, MAX_HEIGHT_ERROR_M = 15.0, 0.06  # Beyond these, something else is wrong.
MAX_PAYLOAD_KG, MAX_PAYLOAD_OFFSET_M = 6.0, 0.3
THRESHOLD_SIGMAS = 3.5
MIN_READING_RATIO = 1.5  # A standing foot must read this many times its threshold.
MIN_COUNTS, MAX_COUNTS = 5, 1500  # A Go2's standing foot must read between these.
# These two are for a robot of the reference weight.
MIN_FOOT_LOAD_N = 20.0
MIN_PAYLOAD_KG = 0.5  # Less cannot be told from an error in the motors' torque.


class Stance(NamedTuple):
    """Averages over the time of standing, in the body frame."""

    floor: Plane  # It passes through the soles.
    up: Floats  # This comes from the IMU.
    feet_m: Floats
    forces_n: Floats  # The motors' torques give these forces of the ground on each foot.


class Calibration(NamedTuple):
    """`tables` holds settings, by table and key. A part that failed is in `problems` instead."""

    tables: dict[str, dict[str, float | list[float]]]
    notes: dict[str, str]
    problems: list[str]


def measure_stance(robot: Robot, states: Records[State]) -> Stance:
    if len(states) < MIN_STATES or (states["mode"] != Mode.STANDING).any():
        raise VislocoError("the robot must stand on a flat floor throughout; run `visloco stand` first")
    if states["joint_rad"].std(axis=0).max() > MAX_SWAY_RAD:
        raise VislocoError("the robot moved; let it settle, keep hands off it, and try again")
    up = Rotation.from_euler("xyz", states["rpy_rad"]).as_matrix()[:, 2].mean(axis=0)
    up /= np.linalg.norm(up)
    feet_m, forces_n = np.zeros((4, 3)), np.zeros((4, 3))
    for leg, torque_nm in enumerate(states["torque_nm"].mean(axis=0)):
        q_rad = Vec(*states["joint_rad"][:, leg].mean(axis=0).tolist())
        own_weight_nm = leg_torque(robot, leg, q_rad, ZERO, ZERO, Vec(*(-GRAVITY_MPS2 * up).tolist()))
        feet_m[leg] = foot_position(robot, leg, q_rad)
        forces_n[leg] = np.linalg.solve(
            np.array(jacobian(robot, leg, q_rad)), np.array(own_weight_nm) - torque_nm
        )
    centre_m = feet_m.mean(axis=0)
    normal = np.linalg.svd(feet_m - centre_m)[2][2]
    normal *= np.sign(normal[2])
    if (
        np.abs((feet_m - centre_m) @ normal).max() > MAX_FOOT_OFF_PLANE_M
        or min(forces_n @ up) < MIN_FOOT_LOAD_N * robot.weight_scale
    ):
        raise VislocoError(
            "all four feet must bear weight on one flat floor; slacken the tether, or move the robot"
        )
    return Stance(Plane(normal, robot.foot_radius_m - float(centre_m @ normal)), up, feet_m, forces_n)


def measure_mount(mount: Camera, images: Records[Image], stance: Stance) -> tuple[Camera, str]:
    if len(images) < MIN_IMAGES:
        raise VislocoError("it sends no images; see `visloco status`")
    floor = find_floor(images)
    if floor is None:
        raise VislocoError("it sees no flat floor; clear a metre of matt floor under and ahead of the robot")
    found = refit_mount(mount, floor, stance.floor)
    tilt_deg, rise_m = (
        tilt_error_deg(mount, floor.up, stance.floor.up),
        found.position_m[2] - mount.position_m[2],
    )
    change = f"{tilt_deg:.1f}° and {1000 * abs(rise_m):.0f} mm from the present settings"
    if tilt_deg > MAX_TILT_ERROR_DEG or abs(rise_m) > MAX_HEIGHT_ERROR_M:
        raise VislocoError(f"{change}; `visloco doctor` finds swapped and upside-down cameras")
    return found, change


def measure_thresholds_n(robot: Robot, states: Records[State], stance: Stance) -> Floats:
    """Put the default threshold in each sensor's own scale, and keep it clear of its noise."""
    reading_n, load_n = states["foot_force_n"].mean(axis=0), stance.forces_n @ stance.floor.up
    scaled_n = CONTACT_THRESHOLD_N * robot.weight_scale * reading_n / load_n
    thresholds_n: Floats = np.maximum(scaled_n, THRESHOLD_SIGMAS * states["foot_force_n"].std(axis=0))
    thresholds_n = thresholds_n.clip(*THRESHOLD_RANGE_N)
    leg = int(np.argmin(reading_n / thresholds_n))
    if reading_n[leg] < MIN_READING_RATIO * thresholds_n[leg]:
        raise VislocoError(
            f"{LEGS[leg]} reads {reading_n[leg]:.0f} N under a load of {load_n[leg]:.0f} N, "
            "which does not stand out from its noise; check that foot's sensor"
        )
    return thresholds_n


def measure_payload(robot: Robot, declared: Payload, stance: Stance, weighed_kg: float | None) -> Payload:
    """Find the mass that the bare robot does not explain, and where it lies at the declared height."""
    bare_kg, bare_centre_m, _ = rigid_body(robot, 0.0, declared.position_m)
    up, weight_n = stance.up, float(stance.forces_n.sum(axis=0) @ stance.up)
    mass_kg = weight_n / GRAVITY_MPS2 - bare_kg if weighed_kg is None else weighed_kg
    if mass_kg < MIN_PAYLOAD_KG * robot.weight_scale:
        return Payload(mass_kg=weighed_kg or 0.0, position_m=declared.position_m)
    if mass_kg > MAX_PAYLOAD_KG:
        raise VislocoError(f"the motors feel {mass_kg:.1f} kg, over the limit of {MAX_PAYLOAD_KG:g} kg")
    centre_m = np.cross(up, np.cross(stance.feet_m, stance.forces_n).sum(axis=0)) / weight_n
    position_m = ((bare_kg + mass_kg) * centre_m - bare_kg * bare_centre_m) / mass_kg
    position_m += up * (declared.position_m[2] - position_m[2]) / up[2]
    x_m, y_m, _ = position_m.clip(-MAX_PAYLOAD_OFFSET_M, MAX_PAYLOAD_OFFSET_M).tolist()
    return Payload(mass_kg=mass_kg, position_m=(x_m, y_m, declared.position_m[2]))


def _rounded(values: Floats | tuple[float, ...], digits: int) -> list[float]:
    return [round(float(value), digits) + 0.0 for value in values]


def calibrate(
    settings: Settings,
    states: Records[State],
    images: dict[str, Records[Image]],
    weighed_kg: float | None = None,
) -> Calibration:
    """Calibrate from the states of a standing robot, and each camera's images of the same seconds."""
    robot = settings.robot.record()
    stance, result = measure_stance(robot, states), Calibration({}, {}, [])
    for role, mount in settings.camera.mounted().items():
        try:
            found, result.notes[f"camera.{role}"] = measure_mount(mount, images[role], stance)
        except VislocoError as error:
            result.problems.append(f"{role} camera: {error}")
            continue
        names = "roll_deg", "pitch_deg", "yaw_deg"
        angles_deg = dict(zip(names, _rounded(tuple(getattr(found, name) for name in names), 2), strict=True))
        result.tables[f"camera.{role}"] = {"position_m": _rounded(found.position_m, 4), **angles_deg}
    try:
        result.tables["control"] = {
            "contact_threshold_n": _rounded(measure_thresholds_n(robot, states, stance), 1)
        }
        result.notes["control"] = (
            f"standing, the feet read {_rounded(states['foot_force_n'].mean(axis=0), 0)} N"
        )
    except VislocoError as error:
        result.problems.append(f"feet: {error}")
    try:
        payload = measure_payload(robot, settings.payload, stance, weighed_kg)
        result.tables["payload"] = {
            "mass_kg": round(payload.mass_kg, 2),
            "position_m": _rounded(payload.position_m, 3),
        }
        felt = "as the motors feel it; if you have weighed it, give --payload-kg"
        result.notes["payload"] = felt if weighed_kg is None else "as weighed"
    except VislocoError as error:
        result.problems.append(f"payload: {error}")
    return result


def add_foot_scales(result: Calibration, counts: list[float] | None, forces_n: list[float]) -> None:
    """Add the scale of a Go2's foot sensors, from their counts above zero and the loads on the joints."""
    if counts is None:
        result.problems.append(
            "foot sensors: they find their zero in the air; run `visloco walk --speed 0 --duration 3` first"
        )
    elif dead := [LEGS[leg] for leg in range(4) if not MIN_COUNTS <= counts[leg] <= MAX_COUNTS]:
        result.problems.append(f"foot sensors: no sound reading under load from {', '.join(dead)}")
    else:
        result.tables["go2"] = {"foot_force_scale": _rounded(np.divide(forces_n, counts), 3)}
        result.notes["go2"] = f"standing, the sensors read {_rounded(tuple(counts), 0)} counts"
