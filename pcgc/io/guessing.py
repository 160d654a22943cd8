"""Telling the clouds of a folder from the other files that share their extensions."""

import re
from pathlib import Path

from pcgc.io.suffixes import is_gzipped, suffix_of

_TEXT_SUFFIXES = (".txt", ".csv", ".asc")
# Many other files have these. So one that cannot be read is no cloud, and not a damaged one.
COMMON_SUFFIXES = (*_TEXT_SUFFIXES, ".bin", ".npy", ".npz", ".obj")

_SAMPLE_BYTES = 1 << 16
_RASTER = re.compile(rb"\W*(ncols\s+\d|nrows\s+\d|north:|dsaa\s)", re.IGNORECASE)  # ESRI's, GRASS's or Surfer's
_MATRIX_SHAPE = re.compile(rb"'shape': \([34], [34]\)")
_SETTING = re.compile(rb"\s*[A-Za-z_][\w ]*(:\s|=)")  # as in KITTI's calibrations: "P0: 718.8 0 607.1"
_NUMBER = re.compile(rb"(?<![^\s,;|\"(\[])(?:[-+]?\.?\d[\d.]*(?:e[-+]?\d+)?|nan)(?![^\s,;|\")\]])", re.IGNORECASE)
_COMMENT_MARKS = (b"#", b"//", b"%")
_MATRIX_SIDES = (3, 4)


def why_no_cloud(path: Path) -> str:
    """Empty if it may be one. These are the files that a reader would take for points."""
    if (suffix := suffix_of(path)) not in (*_TEXT_SUFFIXES, ".npy"):
        return ""
    start = _start_of(path)
    if suffix == ".npy":
        return "it is a small matrix" if _MATRIX_SHAPE.search(start.partition(b"\n")[0]) else ""
    if _RASTER.match(start):
        return "it is a raster"
    lines = [line for line in map(bytes.strip, start.splitlines()) if line and not line.startswith(_COMMENT_MARKS)]
    counts = [0 if _SETTING.match(line) else len(_NUMBER.findall(line)) for line in lines]
    if 2 * sum(count >= 3 for count in counts) < len(lines):
        return "most of its lines are no rows of numbers"
    is_matrix = suffix == ".txt" and len(lines) in _MATRIX_SIDES and set(counts) <= set(_MATRIX_SIDES)
    return "it is a small matrix" if is_matrix else ""


def _start_of(path: Path) -> bytes:
    import gzip
    import zlib

    try:
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as file:
            return file.read(_SAMPLE_BYTES)
    except (OSError, EOFError, zlib.error):  # reading it will name the fault
        return b""
