"""Voxel R-CNN (Deng et al., arXiv 2012.15712), for cars, from x, y and z alone."""
