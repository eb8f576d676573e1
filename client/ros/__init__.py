"""ROS 2 without ROS: the messages, the bag that `visloco export` writes, and the live bridge."""
