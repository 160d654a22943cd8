"""The voxel coder: occupancy, latent, thresholds and corrections."""
