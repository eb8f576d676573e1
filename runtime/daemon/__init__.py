"""The supervisor and the loops of its processes."""
