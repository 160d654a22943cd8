"""What a stream holds besides its records, so that it can be used without decoding them: a catalogue and a preview."""

from dataclasses import replace
from typing import IO

import numpy as np

from pcgc.arrays import Floats, Records
from pcgc.cloud import all_chunks, joined, positions_of
from pcgc.codec.cataloguing import Entry, catalogue_of, describes_records, entry_of
from pcgc.codec.dequantising import dequantised
from pcgc.codec.frames import CodedFrame, CodedFrames
from pcgc.geometry.statistics import Statistics
from pcgc.layout import Triple
from pcgc.stream import container
from pcgc.stream.catalogue import Catalogue
from pcgc.stream.header import Flag, Header, Preview

_LEAST_CATALOGUED_BYTES = 1 << 15  # of bare chunks, so that the bounds and the error cost them at most 0.2%


class Extras:
    """Gathers them from a trial's frames."""

    def __init__(self) -> None:
        self._frames = 0
        self._corners, self._entries, self._samples = list[Floats](), list[Entry](), list[Records]()

    def add(self, frame: CodedFrame) -> None:
        self._frames += 1
        if frame.entry and frame.corners is not None:
            self._entries.append(frame.entry)
            self._corners += list(frame.corners)
        if frame.sample is not None:
            self._samples.append(frame.sample)

    def catalogue(self, header: Header, statistics: Statistics, error: float, source_size: int) -> Catalogue | None:
        """A surface has none, and nor has a small cloud of which there is little to say."""
        is_large = not header.voxel_coding and sum(header.sizes) >= _LEAST_CATALOGUED_BYTES
        if not (is_large or describes_records(header.layout)):
            return None
        entries, corners = self._entries, self._corners
        if header.voxel_coding and Flag.EVERY_RECORD in header.flags:  # or else the input's values are not the tiles'
            entries = [entry_of(joined(list(all_chunks(statistics.source))), statistics.layout, among_others=False)]
        if header.voxel_coding and Flag.EXACT in header.flags:
            corners = [statistics.box.low, statistics.box.high]
        return catalogue_of(entries, _bounds(np.array(corners), header) if corners else None, error, source_size)

    def write_preview(self, coded: CodedFrames, file: IO[bytes]) -> Preview | None:
        """After the frames, which `file` holds."""
        if not (self._samples and coded.encode_preview and (found := coded.encode_preview(self._samples, file.tell()))):
            return None
        records, block = found
        file.write(container.pack_body(block, self._frames))
        return Preview(records, len(block))


def _bounds(corners: Floats, header: Header) -> tuple[Triple, Triple]:
    """As the decoded axes hold them."""
    if Flag.RAW_AXES not in header.flags:
        axes = replace(header.layout, fields=tuple(map(header.layout.field, header.layout.axes)))
        corners = positions_of(dequantised(None, axes, corners), axes)
    corners = corners + 0.0  # which of two zeros is the least may differ between machines
    return tuple(corners.min(axis=0).tolist()), tuple(corners.max(axis=0).tolist())
