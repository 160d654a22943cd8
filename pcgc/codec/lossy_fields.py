"""Colours and normals that may change. They are split from the records, or rounded, before the scan coder.

The networks are imported only if the colours are lossy.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Records
from pcgc.cloud import bytes_of
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.colours import Channels, are_codable, channels_of, is_stray
from pcgc.layout import Layout
from pcgc.limits import FORMAT_VERSION
from pcgc.runtime.threads import Workers
from pcgc.stream.header import FrameSection, Header, RoundedNormals, Sections
from pcgc.stream.wire import malformed
from pcgc.whites import known_white

if TYPE_CHECKING:
    from pcgc.codec.colour.raht import Raht
    from pcgc.nets.colour import ColourModel

Positions = Callable[[], NDArray[Any]]  # (N, 3): a tile's voxels, or what a chunk's axes stand for


class SplitRecords(NamedTuple):
    left: Records  # for the scan coder
    sections: Sections
    decoded: Records
    normal_error: float = 0.0  # the worst angle, in degrees


@dataclass(frozen=True)
class LossyFields:
    raht: "Raht | None"
    normals: RoundedNormals | None
    workers: Workers
    model_hash: bytes = b""
    version: int = FORMAT_VERSION

    @staticmethod
    def for_encoding(
        options: EncodeOptions, colours: bool, normals: RoundedNormals | None, workers: Workers
    ) -> "LossyFields":
        fields = LossyFields(None, normals, workers)
        if not colours:
            return fields
        from pcgc.codec.models import colour_model

        return fields._with(colour_model(options.colour_model), options.device)

    @staticmethod
    def for_decoding(header: Header, options: DecodeOptions, workers: Workers) -> "LossyFields":
        fields = LossyFields(None, header.rounded_normals, workers, version=header.version)
        if not header.colour_model:
            return fields
        from pcgc.codec.models import model_for_stream
        from pcgc.nets.colour import ColourModel

        return fields._with(model_for_stream(header.colour_model, options.colour_model, ColourModel), options.device)

    def _with(self, model: "ColourModel", device: str) -> "LossyFields":
        from pcgc.codec.colour.raht import Raht
        from pcgc.nets.backends.devices import backend_for

        raht = Raht(model.networks, backend_for(model.weights, device, self.workers), self.workers)
        return replace(self, raht=raht, model_hash=model.hash)

    def split(
        self, records: Records, layout: Layout, positions: Positions, step: float, tolerance: float
    ) -> SplitRecords:
        """`step` is the colours' quantiser's, and `tolerance` the normals' in degrees."""
        if not (self.raht and step) and not self.normals:
            return SplitRecords(records, {}, records)
        left, decoded = (bytes_of(records).copy().view(records.dtype) for _ in range(2))  # numpy copies field by field
        sections, error = Sections(), 0.0
        if self.raht and step and are_codable(channels := channels_of(decoded, layout)):
            from pcgc.codec.colour.section import encode_colours

            white = known_white(layout)
            sections[FrameSection.COLOURS] = encode_colours(self.raht, channels, white, positions(), step)
            # A value beyond white stays in the records, so it is neither lost nor makes the rest coarser.
            for channel in (strays := channels_of(left, layout)):
                channel[~is_stray(channel, white)] = 0
            _finish(channels, strays, white)
        if self.normals:
            from pcgc.codec.normals.fields import round_in_records, split_from_records

            if self.normals.steps:
                error = round_in_records(left, decoded, self.normals)
            else:
                found = split_from_records(left, decoded, self.normals, positions(), tolerance, self.workers)
                sections[FrameSection.NORMALS], error = found
        return SplitRecords(left, sections, decoded, error)

    def merge(self, records: Records, layout: Layout, positions: Positions, sections: Sections) -> None:
        channels, colours, normals = channels_of(records, layout), sections[FrameSection.COLOURS], self.normals
        is_predicted = bool(normals and not normals.steps)
        if (colours and not (self.raht and channels)) or (sections[FrameSection.NORMALS] and not is_predicted):
            raise malformed("it codes colours or normals that its records do not have")
        if colours and self.raht:
            from pcgc.codec.colour.section import decode_colours

            strays = [channel.copy() for channel in channels]
            decode_colours(self.raht, channels, positions(), colours)
            if layout.white:  # format 2 has neither a white nor strays
                _finish(channels, strays, layout.white)
        if normals:
            from pcgc.codec.normals import fields, octahedron

            if self.version < 3:
                octahedron.mark_as_in_format_3(records, normals)
            if is_predicted:
                fields.merge_into_records(records, normals, positions(), sections[FrameSection.NORMALS], self.workers)
            else:
                octahedron.restore_normals(records, normals)


def _finish(channels: Channels, strays: Channels, white: int) -> None:
    """Levels become whole in any type, since that is how a column with no name is known for a colour."""
    for channel, own in zip(channels, strays, strict=True):
        if white > 1 and channel.dtype.kind == "f":
            np.rint(channel, out=channel)
        np.copyto(channel, own, where=own != 0)
