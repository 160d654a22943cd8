"""The files of a recording. Each is read in its own order, and written again in the same format."""
