"""Keeping the arrays that follow from a cloud's records, although numpy gives no notice when those are edited.

To compare the records at every use would make a loop over `cloud.points[i]` quadratic. So a place in the user's
program that keeps asking compares only a sample. Nothing that is encoded, written or measured comes from here.
"""

import sys
from collections import Counter
from collections.abc import Callable
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Records
from pcgc.errors import InputError
from pcgc.passes import VECTOR_BYTES, digest

_FULL_CHECKS = 100  # from one place; together they cost about as much as a loop over the records
_SAMPLE_ROWS = 128


class Derived:
    def __init__(self) -> None:
        self._arrays: dict[str, tuple[NDArray[Any], int]] = {}  # each with its first checksum
        self._uses = Counter[tuple[CodeType, int]]()
        self._sample, self._checksum = b"", 0

    def get(self, name: str, records: Records, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        rows, place = records.view(f"V{records.itemsize}"), _caller()
        sample = rows[:: max(len(rows) // _SAMPLE_ROWS, 1)].tobytes()
        self._uses[place] += 1
        if sample != self._sample or self._uses[place] <= _FULL_CHECKS:
            if (checksum := checksum_of(rows)) != self._checksum:
                self._arrays = {each: self._arrays[each] for each in self._edited()}
            self._sample, self._checksum = sample, checksum
        if name not in self._arrays:
            values = compute()
            self._arrays[name] = values, checksum_of(values)
        return self._arrays[name][0]

    def check_unedited(self) -> None:
        """Such an edit may be meant for the cloud, or only for the array, so neither can be assumed."""
        if edited := self._edited():
            raise InputError(
                f"cloud.{edited[0]} was edited in place, which does not change the cloud; "
                "edit a copy, or use cloud.with_points or cloud.records"
            )

    def _edited(self) -> list[str]:
        return [name for name, (values, checksum) in self._arrays.items() if checksum_of(values) != checksum]

    def __getstate__(self) -> dict[str, Any]:
        return vars(Derived()) | {"_arrays": {name: self._arrays[name] for name in self._edited()}}


def checksum_of(values: NDArray[Any]) -> int:
    return digest(np.ascontiguousarray(values).reshape(-1).view(np.uint8), VECTOR_BYTES, 0)


def _caller() -> tuple[CodeType, int]:
    """The instruction that asked the cloud."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__") == "pcgc.cloud":
        frame = frame.f_back
    return frame.f_code, frame.f_lasti
