"""Reading and writing point-cloud files."""

from pcgc.cloud import Cloud
from pcgc.io.reading import READ_SUFFIXES, read
from pcgc.io.writing import WRITE_SUFFIXES, check_writable_format, write
from pcgc.layout import LasFrame

__all__ = ["READ_SUFFIXES", "WRITE_SUFFIXES", "Cloud", "LasFrame", "check_writable_format", "read", "write"]
