"""The Laikago's constants, leg kinematics and leg dynamics."""
