"""The checks of `visloco doctor`, and calibration."""
