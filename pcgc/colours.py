"""Colours as files hold them, and the one rule for the value of white, which no file states."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc import roles
from pcgc.arrays import Bools, Floats, Records
from pcgc.cloud import Cloud, Source, all_chunks, offset_of
from pcgc.layout import Layout
from pcgc.whites import WHITES, known_white, possible_whites

Channels = list[NDArray[Any]]  # views of red, green and blue

_GLANCE = 256  # values, which nearly always show that colours are not widened bytes
_FLOAT_OVERSHOOT = 1.25  # filters ring past white
_HIGHLIGHT = 8  # renderers pass a white of 1 by far more, and a cloud this dark out of 255 would be black


def channels_of(records: Records, layout: Layout) -> Channels:
    """Views of red, green and blue, or none."""
    if names := roles.channel_names(layout):
        return [records[name] for name in names]
    if packed := roles.packed_colour_name(layout):
        start, big = offset_of(records, packed), layout.field(packed).type[0] == ">"
        return [records.getfield(np.uint8, start + (3 - place if big else place)) for place in (2, 1, 0)]
    return []


def white_of(source: Source) -> int:
    """The value of a full channel. It takes a pass over the records, unless the layout or an earlier pass tells it."""
    if white := known_white(source.layout):
        return white
    survey = _Survey(source.layout)
    for records in all_chunks(source):
        survey.add(records)
        if survey.is_settled:
            break
    return survey.white


def with_white(cloud: Cloud) -> Cloud:
    """With its white in its layout, so that any part of it keeps the scale of the whole."""
    return cloud if known_white(cloud.layout) else replace(cloud, layout=replace(cloud.layout, white=white_of(cloud)))


class WhiteFinder:
    """A source whose layout gains its white during the first whole pass, which saves a pass of its own."""

    def __init__(self, source: Source) -> None:
        self._source, self.layout = source, source.layout

    def chunks(self, rows: int) -> Iterator[Records]:
        survey = _Survey(self.layout)
        for records in self._source.chunks(rows):
            if not known_white(self.layout):
                survey.add(records)
                if survey.is_settled:
                    self.layout = replace(self.layout, white=survey.white)
            yield records


def colours_of(records: Records, layout: Layout) -> Floats | None:
    """(N, 3) red, green and blue from 0 to 255, if the records have colours."""
    if not (channels := channels_of(records, layout)):
        return None
    white = known_white(layout) or white_of(Cloud(records, replace(layout, count=len(records))))
    whites = [255 if channel.dtype == np.uint8 else white for channel in channels]
    return np.stack([clamped(each, full) * 255 / full for each, full in zip(channels, whites, strict=True)], axis=1)


def clamped(channel: NDArray[Any], white: int) -> Floats:
    """From 0 to white. NaN counts as 0."""
    with np.errstate(invalid="ignore"):  # a signalling NaN
        return np.nan_to_num(channel.astype(np.float64)).clip(0, white)


def is_stray(channel: NDArray[Any], white: int) -> Bools:
    """Which values are NaN, or outside 0 to white by more than rounding to 8 bits would hide."""
    slack = white / 510 if channel.dtype.kind == "f" else 0
    with np.errstate(invalid="ignore"):
        values = channel.astype(np.float64)
        return ~((values >= -slack) & (values <= white + slack))


class _Survey:
    """White is the least of `WHITES` that all but a few records keep to. Only counts are kept, so it does not
    depend on the order of the records, or on how they are cut into chunks."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        *lower, self._greatest = possible_whites(layout)
        self._beyond = dict.fromkeys(lower, 0)  # the records that are too bright for each white
        self._seen = self._lit = 0  # black is also what an uncoloured point has, so it says nothing
        self._widened = True  # every value is 256 or 257 times a byte

    def add(self, records: Records) -> None:
        channels = channels_of(records, self._layout)
        is_float = any(channel.dtype.kind == "f" for channel in channels)
        with np.errstate(invalid="ignore"):
            if is_float:
                channels = [np.nan_to_num(channel.astype(np.float64), posinf=0, neginf=0) for channel in channels]
            brightest = np.maximum(np.maximum(channels[0], channels[1]), channels[2])
        self._seen += len(records)
        self._lit += np.count_nonzero(brightest > 0)
        pieces = [channels[0][:_GLANCE], *channels]
        self._widened = self._widened and all(((each % 256 == 0) | (each % 257 == 0)).all() for each in pieces)
        for white in self._beyond:
            if white == 1:
                beyond = (brightest > _HIGHLIGHT) | ((brightest > 1) & (brightest == np.rint(brightest)))
            else:
                beyond = brightest > (white * _FLOAT_OVERSHOOT if is_float else white)
            self._beyond[white] += np.count_nonzero(beyond)

    @property
    def is_settled(self) -> bool:
        """Whether the records that are still to come cannot change the answer."""
        count = self._layout.count
        return self._seen >= count or min(self._beyond.values()) > _few(count)

    @property
    def white(self) -> int:
        least = 65535 if self._widened and self._lit else 1
        fitting = (white for white, beyond in self._beyond.items() if white >= least and beyond <= _few(self._lit))
        return next(fitting, self._greatest)


def _few(count: int) -> int:
    """So many may be strays: one in a hundred, or in a small cloud up to three."""
    return max(count // 100, min(count // 10, 3))


def are_codable(channels: Channels) -> bool:
    """Whether they may be lossy. Values that are negative, huge or no numbers mean something other than light."""
    if not (channels and len(channels[0]) and len({channel.dtype for channel in channels}) == 1):
        return False
    most = 2**15 - 1 if channels[0].dtype.type == np.float16 else WHITES[-1]  # float16 cannot hold 2**16 - 1
    return all(float(each.min()) >= 0 and float(each.max()) <= most for each in channels)  # false for NaN
