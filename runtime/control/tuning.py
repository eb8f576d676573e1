"""The controller's gains. A policy learns the controller that it is given, so these are not settings."""

import numpy as np

from visloco.runtime.legacy_records import AnyRecord, blank, layout

GAINS: dict[str, float | tuple[float, ...]] = {
    # MPC
    "friction": 0.36,  # of a pyramid, whose corners reach 1.41 times as far
    "weights": (50.0, 38.0, 15.0, 5.0, 5.0, 200.0, 0.2, 0.35, 0.5, 5.0, 4.0, 2.0),
    "force_weight": 1e-05,
    "first_step_s": 0.03,
    "step_growth_s": 0.009,
    "min_force_n": 12.0,
    # Body
    "inverse_raibert": (0.25, 0.8),
    "pitch_gain": 0.9,
    "reach_m": 0.435,
    "rate_share": 0.7,
    # Footholds
    "raibert_s": (0.08, 0.095),
    "recoverable_mps": 0.56,
    "hasty_mps": 0.27,
    "resistance": 1.53,  # the share of a push that the MPC opposes
    "hasty_swing_s": 0.122,
    "catch_s": 0.168,
    "catch_m": 0.15,
    "feet_back_m": 0.005,
    "half_length_m": 0.212,
    "path_gain": (1.0, 0.65),
    # Swing
    "clearance_m": 0.064,
    "clearance_s": 0.2,  # more of it for each m/s at which the ground moves
    "swing_time": (0.13, 0.12, 0.31, 0.4),  # seconds, and more for each metre along, up or down, and overlong
    "swinging_kg": 0.3,  # of a leg's mass, what moves with its foot
    "swing_radps": 45.0,
    "swing_damping": 0.8,
    "stance_damping": 30.0,
}
TUNING = layout(**{name: (float, np.shape(value)) for name, value in GAINS.items()})


def default_tuning() -> AnyRecord:
    tuning = blank(TUNING)
    for name, value in GAINS.items():
        tuning[name] = value
    return tuning
