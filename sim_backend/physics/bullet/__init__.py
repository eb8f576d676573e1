"""The robot and the ground in PyBullet."""
