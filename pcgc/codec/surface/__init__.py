"""Tiles: frames of voxels, through the voxel coder, and the fields of those voxels."""
