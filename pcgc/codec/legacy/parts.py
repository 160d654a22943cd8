"""Cuts a record into parts of one number each, and tells which of them play a role."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc import roles
from pcgc.arrays import Records
from pcgc.cloud import offset_of
from pcgc.codec.legacy.forms import Bits
from pcgc.codec.legacy.model import sampling_stride
from pcgc.entropy.channel import Channel
from pcgc.layout import Layout
from pcgc.stream.wire import malformed

_SAMPLE = 2048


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

    def bits(self, records: Records) -> Bits:
        return self.view(records).astype(f"u{self.size}")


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


def code_parts(channel: Channel, layout: Layout, records: Records) -> Parts:
    """A reader's records are still empty."""
    fields = [layout.fields[at] for at in section_order(layout)]
    sections = {field.name: section for section, field in enumerate(fields)}
    packed = channel.number(
        sections.get(roles.packed_colour_name(layout) or "", 0) if channel.writing else 0, len(fields) - 1
    )
    parts = []
    for section, field in enumerate(fields):
        offset, size = offset_of(records, field.name), int(field.type[2:])
        whole = field.type[1] in "iuf" and size in (1, 2, 4, 8) and not 2 < section == packed
        kind, size = (field.type, size) if whole else ("|u1", 1)
        parts += [Part(section, offset + at, kind) for at in range(0, field.size, size)]
    axes, others = parts[:3], parts[3:]

    def taken(wanted: Part | None) -> Part | None:
        place = channel.number(others.index(wanted) + 1 if wanted else 0, len(others))
        return others.pop(place - 1) if place else None

    named = {fields[part.section].name.lower(): part for part in others if part.size == fields[part.section].size}
    pair = [named.get(name) for name in ("return_number", "number_of_returns")]
    fused = channel.writing and all(part and part.size == 1 and part.view(records).max() < 16 for part in pair)
    returns = [part for wanted in pair if (part := taken(wanted if fused else None))]
    if len(returns) == 1:
        raise malformed("its records have only one of the two numbers of returns")
    timed = (
        part for name, part in named.items() if channel.writing and _is_time(part, records, name in roles.TIME_NAMES)
    )
    return Parts(axes, returns, taken(next(timed, None)), others)


def _is_time(part: Part, records: Records, by_name: bool) -> bool:
    """Whether it mostly rises, by steps that are small beside its range."""
    if part.size < 4 or len(records) < 16:
        return False
    values, stride = part.view(records, part.letter), sampling_stride(len(records), _SAMPLE)
    before, after = values[:-1:stride], values[1::stride]
    with np.errstate(invalid="ignore"):
        rises, falls = np.count_nonzero(after > before), np.count_nonzero(after < before)
    return bool(rises * 64 > len(before) and falls * (3 if by_name else 32) < 4 * rises)
