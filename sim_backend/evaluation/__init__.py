"""Episodes, their judges and their scores."""

from visloco.sim_backend.evaluation.trial import Trial, run_trial
from visloco.sim_backend.simulation import Simulation

__all__ = ["Simulation", "Trial", "run_trial"]
