"""Refuse what cannot fit in memory, before any of it is made."""

import mmap
import os

from pcgc.errors import InputError


def check_room(points: int, bytes_each: int) -> None:
    """Linux lends more memory than it has and then ends the process, so waiting for a MemoryError is not enough."""
    if (size := points * bytes_each) and not _fits(size):
        raise InputError(
            f"{points:,} points need {size / 1e9:,.1f} GB, which is more memory than there is; "
            "decode a region, or decode all of them to a file"
        )


def _fits(size: int) -> bool:
    if hasattr(os, "sysconf") and size > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        return False
    try:
        mmap.mmap(-1, size).close()  # meets the process's own limit, and touches no page
    except (OSError, OverflowError):
        return False
    return True
