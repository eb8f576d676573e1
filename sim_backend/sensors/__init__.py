"""Simulated sensors: the IMU, the joints, the feet and the depth cameras."""
