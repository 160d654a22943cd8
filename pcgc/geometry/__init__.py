"""Voxel grids, tiles, pyramids and neighbour tables."""
