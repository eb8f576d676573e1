"""Makes a robot file from a URDF."""
