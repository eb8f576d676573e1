"""Modes, faults and their responses."""
