"""Cuts a record into components, and tells which of them play a role."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc import roles
from pcgc.arrays import Records
from pcgc.cloud import bytes_of
from pcgc.codec.scan.analysis.number_passes import find_changes
from pcgc.codec.scan.analysis.sampling import scattered
from pcgc.layout import Layout

_SAMPLE = 1024
_RETURN_NAMES = ("return_number", "number_of_returns")
_MANY_BYTES = 256  # so long a field is a blob, and is taken four bytes at a time


@dataclass(frozen=True)
class Component:
    field: int  # its number
    name: str  # the field's, in lower case, if the component is all of it
    offset: int  # in the record
    type: str
    varies: bool

    @property
    def size(self) -> int:
        return int(self.type[2:])

    @property
    def kind(self) -> str:
        """numpy's letter."""
        return self.type[1]

    def view(self, records: Records) -> NDArray[Any]:
        return records.getfield(np.dtype(self.type), self.offset)


@dataclass(frozen=True)
class Roles:
    axes: list[Component]  # none if the positions are given
    returns: list[Component]  # the return's number and the number of returns, or none
    time: Component | None


def components_of(records: Records, layout: Layout) -> list[Component]:
    changes = np.zeros(-(-records.itemsize // 64) * 64, np.uint8)
    find_changes(bytes_of(records), records.itemsize, changes)
    changed, packed, components, offset = changes.tobytes(), roles.packed_colour_name(layout), [], 0
    held = set(records.dtype.names or ())
    for number, field in enumerate(layout.fields):
        if field.name not in held:
            continue
        types = [field.type] * field.count
        if field.type[1] not in "iuf" or field.name == packed:
            words = field.size // 4 if field.size > _MANY_BYTES else 0
            types = ["<u4"] * words + ["|u1"] * (field.size - 4 * words)
        for kind in types:
            name, end = field.name.lower() if len(types) == 1 else "", offset + int(kind[2:])
            components.append(Component(number, name, offset, kind, any(changed[offset:end])))
            offset = end
    return components


def roles_of(records: Records, layout: Layout, components: list[Component]) -> Roles:
    axes = [each for axis in layout.axes for each in components if layout.fields[each.field].name == axis]
    named = {each.name: each for each in components if each.name and each not in axes}
    returns = [named[name] for name in _RETURN_NAMES if name in named and named[name].type == "|u1"]
    if len(returns) < 2 or not any(each.varies for each in returns):
        returns = []
    by_name = sorted(named.values(), key=lambda each: each.name not in roles.TIME_NAMES)
    return Roles(axes, returns, next((each for each in by_name if _is_time(each, records)), None))


def _is_time(component: Component, records: Records) -> bool:
    """Whether it is called one, or nearly always rises."""
    if component.size < 4 or not component.varies or len(records) < 16:
        return False
    if component.name in roles.TIME_NAMES:
        return True
    values, places = component.view(records), scattered(len(records) - 1, _SAMPLE)
    before, after = values[places], values[places + 1]
    with np.errstate(invalid="ignore"):
        rises, falls = np.count_nonzero(after > before), np.count_nonzero(after < before)
    return bool(rises * 64 > len(places) and falls * 8 < rises)
