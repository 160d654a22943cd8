"""Which fields and records a user has chosen, and which frames can hold any."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc import roles
from pcgc.arrays import Bools, Floats, Records
from pcgc.cloud import positions_of
from pcgc.codec.conditions import Condition
from pcgc.codec.options import DecodeOptions
from pcgc.errors import OptionError
from pcgc.layout import Field, Fit, Layout, Triple
from pcgc.passes import is_missing
from pcgc.stream.catalogue import Catalogue, Range

_POSITIONS = ("x", "y", "z")


def axis_named(layout: Layout, word: str) -> int | None:
    """x, y and z name the axes in any cloud, unless another field has that very name."""
    if word in layout.axes:
        return layout.axes.index(word)
    is_taken = any(field.name == word for field in layout.other_fields)
    return _POSITIONS.index(word.lower()) if word.lower() in _POSITIONS and not is_taken else None


def names_of(layout: Layout, word: str) -> list[str]:
    """The fields that a word of `--fields` stands for."""
    if (axis := axis_named(layout, word)) is not None:
        return [layout.axes[axis]]
    if not (names := roles.names_for(word, roles.plain_names(layout))):
        raise _no_such_field("--fields", word, layout)
    return names


def with_chosen_fields(layout: Layout, words: Sequence[str] | None) -> Layout:
    """And the axes, without which it would be no cloud."""
    names = {*layout.axes, *(name for word in words or () for name in names_of(layout, word))}
    if words is None or len(names) == len(layout.fields):
        return layout
    return replace(layout, fields=tuple(f for f in layout.fields if f.name in names)).with_fit(Fit.SAME_ROWS)


@dataclass(frozen=True)
class Query:
    """The region and the conditions, in the terms of one cloud."""

    on_axes: list[tuple[int, Sequence[Range]]]  # in the cloud's units
    on_fields: list[tuple[str, Sequence[Range]]]  # in the field's type

    @staticmethod
    def of(layout: Layout, options: DecodeOptions, margin: Triple) -> "Query":
        on_axes, on_fields = list[tuple[int, Sequence[Range]]](), list[tuple[str, Sequence[Range]]]()
        if box := options.region:
            on_axes += [(axis, [(box[axis], box[axis + 3])]) for axis in range(3)]
        for condition in options.conditions:
            if (axis := axis_named(layout, condition.name)) is not None:
                on_axes.append((axis, condition.ranges))
            else:
                field = _field_of(condition, layout)
                on_fields.append((field.name, _in_type(condition.ranges, field)))
        widened = ((axis, [(low - margin[axis], high + margin[axis]) for low, high in each]) for axis, each in on_axes)
        return Query(list(widened), on_fields)

    def names(self, layout: Layout) -> set[str]:
        """The fields that it looks at."""
        return {*(layout.axes if self.on_axes else ()), *(name for name, _ in self.on_fields)}

    def touches(self, low: Floats, high: Floats) -> bool:
        return all(_overlap(ranges, low[axis], high[axis]) for axis, ranges in self.on_axes)

    def may_match(self, catalogue: Catalogue, entry: int) -> bool:
        for name, ranges in self.on_fields:
            if name in catalogue.ranges and not _overlap(ranges, *catalogue.ranges[name][entry]):
                return False
            if name in catalogue.counts and not any(_overlap(ranges, v, v) for v in catalogue.counts[name][entry]):
                return False
        return True

    def chosen(self, records: Records, layout: Layout) -> Records:
        masks = [_is_within(records[name], ranges) for name, ranges in self.on_fields]
        if self.on_axes:
            positions = positions_of(records, layout)
            masks += [_is_within(positions[:, axis], ranges) for axis, ranges in self.on_axes]
            masks += list(~is_missing(positions).T)
        return records.compress(np.logical_and.reduce(masks)) if masks else records


def _field_of(condition: Condition, layout: Layout) -> Field:
    if not (names := roles.names_for(condition.name, roles.plain_names(layout))):
        raise _no_such_field("--where", condition.name, layout)
    field = layout.field(names[0])
    if field.type[1] == "S":
        raise OptionError(f"--where {condition.name}: it is stored as text, and only numbers can be compared")
    if len(names) > 1 or field.count > 1 or field.type[1] not in "iufb":
        raise OptionError(f"--where {condition.name}: it is not one number")
    return field


def _no_such_field(option: str, word: str, layout: Layout) -> OptionError:
    known = ", ".join([*layout.axes, *roles.plain_names(layout)])
    return OptionError(f"{option} {word}: the stream has no such field; it has: {known}")


def _in_type(ranges: Sequence[Range], field: Field) -> list[Range]:
    """So that 0.1 finds the float32 that is printed as 0.1, and no integer is compared as a float."""
    if field.type[1] == "f":
        with np.errstate(over="ignore"):
            return [(low, high) for low, high in np.array(ranges, np.float64).astype(field.type).tolist()]
    limits = np.iinfo(field.type.replace("b", "u"))
    clamped = ((max(low, limits.min), min(high, limits.max)) for low, high in ranges)
    return [(math.ceil(low), math.floor(high)) for low, high in clamped if low <= high]


def _overlap(ranges: Sequence[Range], least: float, greatest: float) -> bool:
    return any(low <= greatest and least <= high for low, high in ranges)


def _is_within(values: NDArray[Any], ranges: Sequence[Range]) -> Bools:
    values, found = np.ascontiguousarray(values), np.zeros(len(values), bool)
    for low, high in ranges:
        found |= (values >= values.dtype.type(low)) & (values <= values.dtype.type(high))
    return found
