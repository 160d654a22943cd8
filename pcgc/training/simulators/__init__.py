"""Generated training data: sensors, CAD models, and styles of voxelising a mesh."""
