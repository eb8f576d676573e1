"""The 30 Hz stage: raw depth to a small, clean image."""
