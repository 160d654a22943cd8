"""Other codecs, run on the voxels that pcgc coded."""
