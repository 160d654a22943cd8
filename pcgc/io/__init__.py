"""Reading and writing point-cloud files. Importing this loads no numpy, so that quick commands start fast."""

from importlib import import_module
from typing import TYPE_CHECKING

from pcgc.io.reading import opened, read
from pcgc.io.suffixes import READ_SUFFIXES, WRITE_SUFFIXES, suffix_of
from pcgc.io.writing import check_writable_format, write
from pcgc.layout import LasFrame

if TYPE_CHECKING:
    from pcgc.cloud import Cloud

__all__ = [
    "READ_SUFFIXES",
    "WRITE_SUFFIXES",
    "Cloud",
    "LasFrame",
    "check_writable_format",
    "opened",
    "read",
    "suffix_of",
    "write",
]


def __getattr__(name: str) -> object:
    if name != "Cloud":
        raise AttributeError(f"module 'pcgc.io' has no attribute '{name}'")
    return import_module("pcgc.cloud").Cloud
