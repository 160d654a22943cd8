"""Colours and normals that may change. They are split from the records, or rounded, before the scan coder.

The networks are imported only if the colours are lossy.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pcgc import roles
from pcgc.arrays import Floats, Ints, Records
from pcgc.codec.colour import normals
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.colours import Channels, are_codable, channels_of, is_stray
from pcgc.layout import Layout
from pcgc.runtime.threads import Workers
from pcgc.stream.header import Header
from pcgc.stream.wire import malformed
from pcgc.whites import known_white

if TYPE_CHECKING:
    from pcgc.codec.colour.raht import Raht
    from pcgc.nets.colour import ColourModel


@dataclass(frozen=True)
class LossyFields:
    raht: "Raht | None"
    rounds_normals: bool
    model_hash: bytes = b""

    @staticmethod
    def for_encoding(options: EncodeOptions, colours: bool, rounds_normals: bool, workers: Workers) -> "LossyFields":
        if not colours:
            return LossyFields(None, rounds_normals)
        from pcgc.codec.models import colour_model

        return LossyFields._with(colour_model(options.colour_model), rounds_normals, options.device, workers)

    @staticmethod
    def for_decoding(header: Header, options: DecodeOptions, workers: Workers) -> "LossyFields":
        if not header.colour_model:
            return LossyFields(None, header.rounded_normals)
        from pcgc.codec.models import model_for_stream
        from pcgc.nets.colour import ColourModel

        model = model_for_stream(header.colour_model, options.colour_model, ColourModel)
        return LossyFields._with(model, header.rounded_normals, options.device, workers)

    @staticmethod
    def _with(model: "ColourModel", rounds_normals: bool, device: str, workers: Workers) -> "LossyFields":
        from pcgc.codec.colour.raht import Raht
        from pcgc.nets.backends.devices import backend_for

        raht = Raht(model.networks, backend_for(model.weights, device, workers), workers)
        return LossyFields(raht, rounds_normals, model.hash)

    def split(
        self, records: Records, layout: Layout, positions: Ints | Floats, step: float
    ) -> tuple[Records, bytes, Records]:
        """What is left for the scan coder, the colours' section, and the records as they will be decoded."""
        if not (self.raht and step) and not self.rounds_normals:
            return records, b"", records
        left, decoded, section, names = records.copy(), records.copy(), b"", roles.normal_names(layout)
        if self.raht and step and are_codable(channels := channels_of(decoded, layout)):
            from pcgc.codec.colour.section import encode_colours

            white = known_white(layout)
            section = encode_colours(self.raht, channels, white, positions, step)
            # A value beyond white stays in the records, so it is neither lost nor makes the rest coarser.
            for channel in (strays := channels_of(left, layout)):
                channel[~is_stray(channel, white)] = 0
            _finish(channels, strays, white)
        if self.rounds_normals:
            normals.round_normals(left, names)
            for name in names:
                decoded[name] = left[name]
            normals.restore_normals(decoded, names)
        return left, section, decoded

    def merge(self, records: Records, layout: Layout, positions: Callable[[], Ints | Floats], section: bytes) -> None:
        channels, names = channels_of(records, layout), roles.normal_names(layout)
        if (section and not (self.raht and channels)) or (self.rounds_normals and not names):
            raise malformed("it codes colours or normals that its records do not have")
        if section and self.raht:
            from pcgc.codec.colour.section import decode_colours

            strays = [channel.copy() for channel in channels]
            decode_colours(self.raht, channels, positions(), section)
            if layout.white:  # format 2 has neither a white nor strays
                _finish(channels, strays, layout.white)
        if self.rounds_normals:
            normals.restore_normals(records, names)


def _finish(channels: Channels, strays: Channels, white: int) -> None:
    """Levels become whole in any type, since that is how a column with no name is known for a colour."""
    for channel, own in zip(channels, strays, strict=True):
        if white > 1 and channel.dtype.kind == "f":
            np.rint(channel, out=channel)
        np.copyto(channel, own, where=own != 0)
