"""Telling a ROS recording from other files. Free of numpy, so that quick commands can import it."""

import os
from contextlib import suppress
from pathlib import Path

MCAP, BAG, SQLITE = ".mcap", ".bag", ".db3"
SIGNATURES = {MCAP: b"\x89MCAP0\r\n", BAG: b"#ROSBAG V2.0\n", SQLITE: b"SQLite format 3\0"}
METADATA, METADATA_KEY = "metadata.yaml", "rosbag2_bagfile_information"

_GLANCE = 4096  # bytes


def is_recording(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and (is_bag_folder(Path(source)) or bool(container_of(Path(source))))


def is_bag_folder(path: Path) -> bool:
    """Of ROS 2."""
    return METADATA_KEY.encode() in _start_of(path / METADATA)


def container_of(path: Path) -> str | None:
    """The usual extension of its format. Only a name tells a bag's database from any other."""
    start, suffix = _start_of(path), path.suffix.lower()
    found = next((each for each in (MCAP, BAG) if start.startswith(SIGNATURES[each])), None)
    return found or (suffix if suffix in SIGNATURES and os.path.isfile(path) else None)  # noqa: PTH113  # Path.is_file may raise


def _start_of(path: Path) -> bytes:
    with suppress(OSError, ValueError):
        if path.is_file():  # opening a pipe would wait for ever
            with path.open("rb") as file:
                return file.read(_GLANCE)
    return b""
