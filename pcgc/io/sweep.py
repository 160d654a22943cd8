"""LiDAR sweeps stored as bare float32 rows: KITTI's `.bin` and nuScenes' `.pcd.bin`."""

from typing import BinaryIO

import numpy as np

from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.io.claims import check_point_count, file_size, map_records
from pcgc.io.fields import cloud_from_columns

_LAYOUTS = "a .bin file has 4 floats a point (KITTI) and a .pcd.bin file has 5 (nuScenes)"
_MAX_NEGATIVE_INTENSITIES = 0.05


def read_kitti(file: BinaryIO) -> Cloud:
    """Read rows of x, y, z and reflectance."""
    return _read(file, ("intensity",))


def read_nuscenes(file: BinaryIO) -> Cloud:
    """Read rows of x, y, z, intensity and ring."""
    return _read(file, ("intensity", "ring"))


def _read(file: BinaryIO, extras: tuple[str, ...]) -> Cloud:
    row = np.dtype(("<f4", 3 + len(extras)))
    count, remainder = divmod(file_size(file), row.itemsize)
    if remainder:
        raise InputError(
            f"it is truncated or misnamed: its size is not a multiple of {row.itemsize} bytes, and {_LAYOUTS}"
        )
    check_point_count(count)
    rows = map_records(file, row, count)
    # No header gives the row length. With the wrong one, signed coordinates fall into the intensity column.
    if np.count_nonzero(rows[:, 3] < 0) > _MAX_NEGATIVE_INTENSITIES * count:
        raise InputError(
            f"its fourth column is often negative, so it is no intensity; {_LAYOUTS}: rename it or save it as .npy"
        )
    return cloud_from_columns(list(rows[:, :3].T), extras)
