"""D435 cameras, through the RealSense SDK."""
