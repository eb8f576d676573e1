"""What a robot is: its file, its record, its legs' kinematics and dynamics, and its gaits."""
