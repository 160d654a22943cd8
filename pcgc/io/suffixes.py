"""Which format a file's name stands for."""

import os

from pcgc.errors import OptionError
from pcgc.runtime.atomic import PathLike

GZIP = ".gz"
COPC_SUFFIX = ".copc.laz"  # a promise of an octree, which no writer keeps
TABLE_SUFFIXES = (".xyz", ".pts", ".csv", ".txt", ".asc", ".xyzn", ".xyzrgb")
SWEEP_SUFFIXES = (".pcd.bin", ".bin")  # the longer first, since it ends with the other
WRITE_SUFFIXES = (".ply", ".pcd", ".las", ".laz", *SWEEP_SUFFIXES, ".npy", *TABLE_SUFFIXES)
READ_SUFFIXES = (*WRITE_SUFFIXES, ".npz", ".ptx", ".obj", ".off")


def suffix_of(path: PathLike) -> str | None:
    """The extension, in lower case and without `.gz`, if it is a point cloud's."""
    name = name_of(path).lower().removesuffix(GZIP)
    return next((suffix for suffix in READ_SUFFIXES if name.endswith(suffix)), None)


def is_gzipped(path: PathLike) -> bool:
    return name_of(path).lower().endswith(GZIP)


def name_of(path: PathLike) -> str:
    """The path as text, if it is one at all."""
    try:
        name = os.fsdecode(os.fsencode(path))
    except UnicodeError:
        raise OptionError(f"{path!r} is not a file's name on this system") from None
    except TypeError:
        raise OptionError(f"a file is named by a str or a Path, not by {type(path).__name__}") from None
    if "\0" in name:
        raise OptionError(f"{name!r} is not a file's name: it holds a null character")
    return name
