"""Keeping the arrays that follow from a cloud's records, although numpy gives no notice when those are edited.

Each use takes the records' checksum, which is many times quicker than working the arrays out again.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Records
from pcgc.errors import InputError
from pcgc.passes import VECTOR_BYTES, digest


class Derived:
    def __init__(self) -> None:
        self._arrays: dict[str, tuple[NDArray[Any], int]] = {}  # each with its first checksum
        self._checksum = 0

    def get(self, name: str, records: Records, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        if (checksum := checksum_of(records.view(f"V{records.itemsize}"))) != self._checksum:
            self._arrays, self._checksum = {each: self._arrays[each] for each in self._edited()}, checksum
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


def checksum_of(values: NDArray[Any]) -> int:
    return digest(np.ascontiguousarray(values).reshape(-1).view(np.uint8), VECTOR_BYTES, 0)
