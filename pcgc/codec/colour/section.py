"""A frame's colours, from its records to a section and back."""

import numpy as np

from pcgc.arrays import Floats, Ints
from pcgc.codec.colour import yuv
from pcgc.codec.colour.nodes import COLOUR_BITS
from pcgc.codec.colour.raht import Raht
from pcgc.codec.colour.tuning import CHROMA_GAIN
from pcgc.colours import Channels, clamped
from pcgc.entropy.bitstream import Bitstream
from pcgc.geometry import morton
from pcgc.stream import wire

_MOST_DEPTH = 32
_MOST_EXPONENT = 1000
_LAST_CELL = 2**morton.BITS_PER_KEY - 1
_SHARING = 0.25  # of the points, at most, lie in the cell of another
_SAMPLE = 1 << 16


def encode_colours(raht: Raht, channels: Channels, white: int, positions: Ints | Floats, step: float) -> bytes:
    """The channels are left as they will be decoded."""
    kind = channels[0].dtype
    largest = np.finfo(kind).max if kind.kind == "f" else np.iinfo(kind).max
    depth = min(white.bit_length(), (int(largest) + 1).bit_length() - 1)  # int8 cannot hold 255, nor float16 65,535
    top = 2**depth - 1
    rgb = np.empty((len(channels[0]), 3), np.int32)

    def scale(place: int) -> None:
        rgb[:, place] = np.rint(clamped(channels[place], top) * (yuv.WHITE / top))

    raht.workers.each_piece(scale, range(3))
    colours = yuv.to_yuv(rgb, CHROMA_GAIN)
    bitstream, decoded = Bitstream.written(
        [8 * len(rgb) + 256], lambda bitstream: _code(raht, bitstream, positions, depth, colours, step)
    )
    _assign(channels, *decoded)
    return wire.unsigned(len(bitstream.parameters)) + bytes(bitstream.parameters) + bitstream.sections()[0]


def decode_colours(raht: Raht, channels: Channels, positions: Ints | Floats, section: bytes) -> None:
    reader = wire.Reader(section)
    parameters = wire.Reader(reader.take(reader.unsigned()))
    _assign(channels, *_code(raht, Bitstream.reader(parameters, [reader.take(reader.remaining)]), positions))


def _code(
    raht: Raht,
    bitstream: Bitstream,
    positions: Ints | Floats,
    depth: int = 1,
    colours: Ints | None = None,
    step: float = 0,
) -> tuple[Ints, int]:
    depth, gain = bitstream.number(depth, _MOST_DEPTH, 1), bitstream.number(CHROMA_GAIN, 255, 16)
    offsets = _from_corner(positions)
    exponent = bitstream.signed(_fitting_exponent(offsets) if bitstream.writing else 0, _MOST_EXPONENT)
    decoded = raht.code(bitstream, _cells(offsets, exponent), colours, round(step * 2**COLOUR_BITS))
    return yuv.to_rgb(decoded, gain), depth


def _assign(channels: Channels, rgb: Ints, depth: int) -> None:
    for channel, values in zip(channels, rgb.T, strict=True):
        scaled = np.multiply(values, 2**depth - 1, dtype=np.int64)
        with np.errstate(over="ignore"):  # only a malformed stream has a depth that the type cannot hold
            channel[...] = scaled / yuv.WHITE if channel.dtype.kind == "f" else (scaled + yuv.WHITE // 2) // yuv.WHITE


def _from_corner(positions: Ints | Floats) -> Ints | Floats:
    """A row that is no point lies in the corner."""
    if positions.dtype.kind != "f":
        return np.subtract(positions, morton.lowest(positions.astype(np.int64, copy=False)))
    is_point = (abs(positions) < 2.0**100).all(axis=1)
    corner = morton.lowest(positions[is_point]) if is_point.any() else 0
    with np.errstate(invalid="ignore"):
        return np.where(is_point[:, None], positions - corner, 0)


def _cells(offsets: Ints | Floats, exponent: int) -> Ints:
    """2 ** exponent wide. Those beyond the tree's reach share its last."""
    with np.errstate(over="ignore"):
        scaled = np.ldexp(offsets.astype(np.float64), -exponent) if exponent else offsets
    return (np.minimum(scaled, _LAST_CELL) if scaled.max() > _LAST_CELL else scaled).astype(np.int64, copy=False)


def _fitting_exponent(offsets: Ints | Floats) -> int:
    """Of the widest cells that few points share, since neighbouring cells are what predicts."""
    finest = max(int(np.frexp(float(offsets.max()))[1]) - morton.BITS_PER_KEY, -_MOST_EXPONENT)
    sample = offsets[max(len(offsets) - _SAMPLE, 0) // 2 :][:_SAMPLE]
    keys = np.unique(morton.keys_of(_cells(sample, finest), morton.BITS_PER_KEY)[0])
    shared = (np.count_nonzero(np.diff(keys >> 3 * height) == 0) for height in range(1, morton.BITS_PER_KEY))
    return finest + sum(bool(count <= _SHARING * (len(keys) - 1)) for count in shared)
