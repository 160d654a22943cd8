"""Find the files of a tree, and tell the clouds among them."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from pcgc.io.suffixes import GZIP, is_gzipped, suffix_of


def cloud_stem(path: Path) -> str | None:
    """The file's name without its extension, if that is a point cloud's."""
    suffix = suffix_of(path)
    return path.name[: -len(suffix + GZIP * is_gzipped(path))] if suffix else None


def files_below(source: Path, output: Path, unreadable: Callable[[OSError], None]) -> Iterator[Path]:
    """The files of a tree in order, but for those in hidden folders and in the `output` folder."""
    for folder, folders, names in os.walk(source, onerror=unreadable, followlinks=True):
        here = Path(folder)
        walked = (source / up for up in (here / "_").relative_to(source).parents)  # a link may lead back to one
        closed = {os.path.realpath(path) for path in (output, *walked)}
        folders[:] = sorted(name for name in folders if name[0] != "." and os.path.realpath(here / name) not in closed)
        yield from (here / name for name in sorted(names))
