"""The PyBullet robot, its courses, its cameras and the judge."""
