"""A LAZ chunk of point formats 6 to 10: its first record, its number of points, its layers' sizes, and the layers."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Self

from pcgc.io.las.compression import Description

_LAYERS = {10: 9, 11: 1, 12: 2, 13: 1}  # by item type; extra bytes have one each
_LAST_STEP = 1 << 24  # the arithmetic coder's least interval


def _bit(place: int) -> int:
    """The last one that a stream's numbers have stands for all further layers."""
    return 1 << min(place, 62)


def head_of(description: Description) -> struct.Struct:
    """The first record, the number of points, and each layer's size."""
    layers = sum(_LAYERS.get(item.type, item.size) for item in description.items)
    return struct.Struct(f"<{description.record_size}s{1 + layers}I")


@dataclass(frozen=True)
class LayeredChunk:
    head: struct.Struct
    first_record: bytes
    points: int
    layers: list[bytes]  # each an arithmetic code of its own, or empty if its field never changes

    @classmethod
    def parse(cls, content: bytes, description: Description) -> Self:
        head = head_of(description)
        first_record, points, *sizes = head.unpack_from(content)
        spans = pairwise(accumulate(sizes, initial=head.size))
        return cls(head, first_record, points, [content[start:end] for start, end in spans])

    def packed(self) -> bytes:
        return b"".join([self.head.pack(self.first_record, self.points, *map(len, self.layers)), *self.layers])

    def differing(self, other: Self) -> int:
        """The mask of the layers that are not the other's."""
        pairs = enumerate(zip(self.layers, other.layers, strict=True))
        return sum({_bit(place) for place, (ours, theirs) in pairs if ours != theirs})

    def without(self, mask: int) -> Self:
        return replace(self, layers=[b"" if mask & _bit(place) else layer for place, layer in enumerate(self.layers)])

    def spoilt(self, place: int) -> Iterator[Self]:
        """With that layer's end changed in ways that no sound code survives.

        Its decoder reads the last byte. And its encoder ends it within one step of the least number that stands for
        the same symbols, so a number that is lower by more stands for others.
        """
        layer = self.layers[place]
        lowered = int.from_bytes(layer, "big") - _LAST_STEP - 1
        for changed in [layer[:-1], *([lowered.to_bytes(len(layer), "big")] if lowered >= 0 else [])]:
            yield replace(self, layers=[*self.layers[:place], changed, *self.layers[place + 1 :]])
