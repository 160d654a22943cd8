"""Colours as files hold them, and as numbers from 0 to 255."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc import roles
from pcgc.arrays import Floats, Records
from pcgc.cloud import offset_of
from pcgc.layout import Layout

MOST_DEPTH = 32


def channels_of(records: Records, layout: Layout) -> list[NDArray[Any]]:
    """Views of red, green and blue, or none."""
    if names := roles.channel_names(layout):
        return [records[name] for name in names]
    if packed := roles.packed_colour_name(layout):
        start, big = offset_of(records, packed), layout.field(packed).type[0] == ">"
        return [records.getfield(np.uint8, start + (3 - place if big else place)) for place in (2, 1, 0)]
    return []


def white_of(brightest: float, is_float: bool) -> int:
    """Files do not state the value of white, and many keep 8-bit colours in a wider type. A filter may overshoot it."""
    return 65535 if brightest > 255.5 else 1 if brightest < 1.5 and is_float else 255


def bit_depth(channels: list[NDArray[Any]]) -> int:
    """The bits that the brightest value needs, so that 2 ** depth - 1 stands for white; or 0 if they are no colours."""
    if not (channels and len(channels[0]) and len({channel.dtype for channel in channels}) == 1):
        return 0
    if not all(channel.min() >= 0 and channel.max() <= 2**MOST_DEPTH - 1 for channel in channels):  # false for NaN
        return 0
    kind, brightest = channels[0].dtype, max(math.ceil(channel.max()) for channel in channels)
    depth = max(brightest.bit_length(), 1 if kind.kind == "f" else 7 if kind == np.int8 else 8)
    return 0 if kind == np.float16 and depth > 15 else depth


def colours_of(records: Records, layout: Layout) -> Floats | None:
    """(N, 3) red, green and blue from 0 to 255, if the records have colours. What is no number counts as 0."""
    if not (channels := channels_of(records, layout)):
        return None
    colours = np.nan_to_num(np.stack(channels, axis=1, dtype=np.float64), posinf=0, neginf=0)
    white = white_of(colours.max(initial=0), channels[0].dtype.kind == "f")
    return colours.clip(0, white) * 255 / white
