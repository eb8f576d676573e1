"""The 20 Hz stage: images and state to footholds and body motion."""
