"""Makes a course from a scanned mesh or point cloud."""
