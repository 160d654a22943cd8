"""Reading and writing point-cloud files."""

from pcgc.io.cloud import Cloud, LasFrame
from pcgc.io.reading import READ_SUFFIXES, read
from pcgc.io.writing import WRITE_SUFFIXES, check_writable_format, write

__all__ = ["READ_SUFFIXES", "WRITE_SUFFIXES", "Cloud", "LasFrame", "check_writable_format", "read", "write"]
