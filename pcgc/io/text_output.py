"""Printing points as lines of text."""

from typing import BinaryIO

import numpy as np

from pcgc.arrays import Floats
from pcgc.io.precision import chunks, fewest_decimals, short_decimals


def write_rows(file: BinaryIO, points: Floats, tolerance: float, storage: str = "<f8") -> None:
    """Print the points so that parsing them as `storage` moves none by more than `tolerance`."""
    if storage == "<f4":
        # Nine digits single out a float32, but would round whole numbers from 10^9 up.
        number = "%d" if fewest_decimals(points, 0.0, most=0) == 0 else "%.9g"
        for chunk in chunks(points):
            _print(file, chunk.astype(np.float32), number)
        return
    decimals = short_decimals(points)
    if decimals is None:
        decimals = fewest_decimals(points, tolerance)
    for chunk in chunks(points):
        if decimals is None:
            _print(file, chunk, "%r")
        else:
            _print(file, chunk.round(decimals), f"%.{decimals}f" if decimals else "%d")


def _print(file: BinaryIO, chunk: Floats, number: str) -> None:
    # One formatting call for the whole chunk is several times faster than numpy.savetxt's call for each row.
    template = f"{number} {number} {number}\n" * len(chunk)
    file.write((template % tuple(chunk.ravel().tolist())).encode("ascii"))
