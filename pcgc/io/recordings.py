"""Telling a ROS recording from other files. Free of numpy, so that quick commands can import it."""

import os
from contextlib import suppress
from pathlib import Path

MCAP, BAG, SQLITE = ".mcap", ".bag", ".db3"
SIGNATURES = {MCAP: b"\x89MCAP0\r\n", BAG: b"#ROSBAG V2.0\n", SQLITE: b"SQLite format 3\0"}
METADATA, METADATA_KEY = "metadata.yaml", "rosbag2_bagfile_information"

_GLANCE = 1 << 16  # bytes: the largest first page of a database, which defines its tables


def is_recording(source: object) -> bool:
    """By its content or its name, so that a damaged one is refused as what it was meant to be."""
    return isinstance(source, str | os.PathLike) and (is_bag_folder(Path(source)) or bool(container_of(Path(source))))


def holds_recording(path: Path) -> bool:
    """By its content alone, for a folder's files: a survey's .bag is a bathymetric grid."""
    return is_bag_folder(path) or bool(_container_in(path))


def is_bag_folder(path: Path) -> bool:
    """Of ROS 2."""
    return METADATA_KEY.encode() in _start_of(path / METADATA, _GLANCE)


def container_of(path: Path) -> str | None:
    """The usual extension of its format."""
    is_named = path.suffix.lower() in SIGNATURES and os.path.isfile(path)  # noqa: PTH113  # Path.is_file may raise
    return _container_in(path) or (path.suffix.lower() if is_named else None)


def _container_in(path: Path) -> str | None:
    start = _start_of(path, len(SIGNATURES[SQLITE]))
    found = next((suffix for suffix, signature in SIGNATURES.items() if start.startswith(signature)), None)
    return None if found == SQLITE and b"serialization_format" not in _start_of(path, _GLANCE) else found


def _start_of(path: Path, size: int) -> bytes:
    with suppress(OSError, ValueError):
        if path.is_file():  # opening a pipe would wait for ever
            with path.open("rb") as file:
                return file.read(size)
    return b""
