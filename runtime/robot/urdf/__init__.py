"""Makes a robot file from a URDF, and a URDF from a robot."""
