"""Training the voxel coder: patches, batches, losses, warm starts and export."""
