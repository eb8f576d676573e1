"""Simulated robots behind their real protocols. No other part of this backend imports the simulator."""
