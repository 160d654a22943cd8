"""Cuts a record into parts of one number each, and tells which of them play a role."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Records
from pcgc.cloud import offset_of
from pcgc.codec.legacy.parameters import Parameters
from pcgc.layout import Layout
from pcgc.stream.wire import malformed


@dataclass(frozen=True)
class Part:
    section: int
    offset: int  # in the record
    type: str

    @property
    def size(self) -> int:
        return int(self.type[2:])

    @property
    def letter(self) -> str:
        return self.type[1]

    def view(self, records: Records, letter: str = "u") -> NDArray[Any]:
        return records.getfield(np.dtype(f"{self.type[0]}{letter}{self.size}"), self.offset)


@dataclass(frozen=True)
class Parts:
    axes: list[Part]
    returns: list[Part]  # the return's number and the number of returns, which share a plane; or none
    time: Part | None
    others: list[Part]


def section_order(layout: Layout) -> list[int]:
    """The field of each of the coder's sections: the axes come first."""
    names = [field.name for field in layout.fields]
    return [*map(names.index, layout.axes), *(at for at, name in enumerate(names) if name not in layout.axes)]


def read_parts(parameters: Parameters, layout: Layout, records: Records) -> Parts:
    fields = [layout.fields[at] for at in section_order(layout)]
    packed = parameters.number(len(fields) - 1)
    parts = []
    for section, field in enumerate(fields):
        offset, size = offset_of(records, field.name), int(field.type[2:])
        whole = field.type[1] in "iuf" and size in (1, 2, 4, 8) and not 2 < section == packed
        kind, size = (field.type, size) if whole else ("|u1", 1)
        parts += [Part(section, offset + at, kind) for at in range(0, field.size, size)]
    axes, others = parts[:3], parts[3:]

    def taken() -> Part | None:
        place = parameters.number(len(others))
        return others.pop(place - 1) if place else None

    returns = [part for _ in range(2) if (part := taken())]
    if len(returns) == 1:
        raise malformed("its records have only one of the two numbers of returns")
    return Parts(axes, returns, taken(), others)
