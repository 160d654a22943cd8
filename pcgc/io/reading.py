"""Choosing a reader by a file's name, and naming the file in whatever goes wrong."""

import os
import stat
from importlib import import_module
from pathlib import Path

from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.limits import MAGIC
from pcgc.runtime.atomic import PathLike

# Module and function. Each module is imported on first use, so that a format costs only its own library.
_READERS = {
    ".ply": ("ply", "read"),
    ".pcd": ("pcd", "read"),
    ".las": ("las_read", "read"),
    ".laz": ("las_read", "read"),
    ".pcd.bin": ("sweep", "read_nuscenes"),  # before .bin, which it also ends with
    ".bin": ("sweep", "read_kitti"),
    ".npy": ("npy", "read"),
    ".obj": ("obj", "read"),
    ".off": ("off", "read"),
    ".xyz": ("xyz", "read"),
    ".pts": ("xyz", "read"),
    ".csv": ("xyz", "read"),
    ".txt": ("xyz", "read"),
}
_SIGNATURES = {
    ".ply": (b"ply\n", b"ply\r"),
    ".pcd": (b"# .PCD", b"VERSION 0.7\nFIELDS"),
    ".las": (b"LASF",),
    ".npy": (b"\x93NUMPY",),
}

READ_SUFFIXES = tuple(_READERS)


def read(path: PathLike) -> Cloud:
    """Read the cloud in a file, whose extension gives its format. Any fault is an `InputError` that names it."""
    try:
        return _read(Path(path))
    except InputError as error:
        cause = str(error)
    except OSError as error:
        cause = error.strerror or str(error)
    except MemoryError:
        cause = "there is not enough memory to read it"
    raise InputError(" ".join(f"cannot read {os.fspath(path)}: {cause}".splitlines()))


def _read(path: Path) -> Cloud:
    mode = path.stat().st_mode
    if not stat.S_ISREG(mode):
        raise InputError("it is a folder" if stat.S_ISDIR(mode) else "it is not a regular file; save it to one first")
    with path.open("rb") as file:
        module, function = _choose_reader(path.name.lower(), file.read(32))
        file.seek(0)
        cloud: Cloud = getattr(import_module(f"pcgc.io.{module}"), function)(file)
    return cloud


def _choose_reader(name: str, start: bytes) -> tuple[str, str]:
    if start.startswith(MAGIC):
        raise InputError("it is a pcgc stream, not a point cloud; the arguments may be swapped, or you want 'decode'")
    reader = next((reader for suffix, reader in _READERS.items() if name.endswith(suffix)), None)
    if reader is None:
        raise InputError(f"its extension is not one of {', '.join(READ_SUFFIXES)}")
    if not start:
        raise InputError("it is empty")
    for suffix, signatures in _SIGNATURES.items():
        if start.startswith(signatures) and _READERS[suffix] != reader:
            raise InputError(f"it holds {suffix[1:].upper()} data; rename it to end in {suffix}")
    return reader
