"""Reading and writing point-cloud files."""

from pcgc.io.cloud import Cloud, LasFrame
from pcgc.io.reading import READ_SUFFIXES, read

__all__ = ["READ_SUFFIXES", "Cloud", "LasFrame", "read"]
