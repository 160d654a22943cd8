"""Lossy normals: predicted from a tile's voxels, or rounded on an octahedron in a chunk."""
