"""The daemon. It imports no backend, no simulator and no training code."""
