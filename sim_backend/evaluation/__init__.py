"""Episodes, their judges and their scores."""

from visloco.sim_backend.evaluation.trial import Trial

__all__ = ["Trial"]
