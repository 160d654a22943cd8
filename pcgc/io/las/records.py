"""LAS's point formats, under laspy's names, and the unpacking of their bit fields into a byte each."""

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Records
from pcgc.cloud import bytes_of
from pcgc.errors import InputError, OutputError
from pcgc.kernels import export, inline
from pcgc.kernels.memory import Buffer, part, view
from pcgc.layout import Field

Packed = NDArray[np.uint8]  # (N, record size), as an uncompressed file has them

AXES = ("X", "Y", "Z")
COLOURS = ("red", "green", "blue")
TIME = "gps_time"
WHOLE_ANGLE, FINE_ANGLE = "scan_angle_rank", "scan_angle"  # in degrees, and from format 6 in steps of 0.006 degrees
FIRST_MODERN_FORMAT = 6

# In every format the bit fields fill these two bytes. Their widths are listed from the lowest bit.
_BITS_START, _BITS_END = 14, 16
_SCAN_FLAGS = {"scan_direction_flag": 1, "edge_of_flight_line": 1}
_CLASS_FLAGS = {"synthetic": 1, "key_point": 1, "withheld": 1}
_LEGACY_BITS = {"return_number": 3, "number_of_returns": 3, **_SCAN_FLAGS, "classification": 5, **_CLASS_FLAGS}
_MODERN_BITS = {
    "return_number": 4,
    "number_of_returns": 4,
    **_CLASS_FLAGS,
    "overlap": 1,
    "scanner_channel": 2,
    **_SCAN_FLAGS,
}

_FIRST = dict.fromkeys(AXES, "<i4") | {"intensity": "<u2"}
_TIME, _COLOUR, _NIR = {TIME: "<f8"}, dict.fromkeys(COLOURS, "<u2"), {"nir": "<u2"}
_WAVE = {"wavepacket_index": "|u1", "wavepacket_offset": "<u8", "wavepacket_size": "<u4"}
_WAVE |= dict.fromkeys(("return_point_wave_location", "x_t", "y_t", "z_t"), "<f4")
_LEGACY = {"scan_angle_rank": "|i1", "user_data": "|u1", "point_source_id": "<u2"}
_MODERN = {"classification": "|u1", "user_data": "|u1", "scan_angle": "<i2", "point_source_id": "<u2"} | _TIME
_AFTER_BITS = (
    _LEGACY,
    _LEGACY | _TIME,
    _LEGACY | _COLOUR,
    _LEGACY | _TIME | _COLOUR,
    _LEGACY | _TIME | _WAVE,
    _LEGACY | _TIME | _COLOUR | _WAVE,
    _MODERN,
    _MODERN | _COLOUR,
    _MODERN | _COLOUR | _NIR,
    _MODERN | _WAVE,
    _MODERN | _COLOUR | _NIR | _WAVE,
)


def bit_widths(point_format: int) -> dict[str, int]:
    return _LEGACY_BITS if point_format < FIRST_MODERN_FORMAT else _MODERN_BITS


def standard_fields(point_format: int) -> tuple[Field, ...]:
    if point_format >= len(_AFTER_BITS):
        raise InputError(f"it is not a valid LAS file: there is no point format {point_format}")
    types = _FIRST | dict.fromkeys(bit_widths(point_format), "|u1") | _AFTER_BITS[point_format]
    return tuple(Field(name, type_) for name, type_ in types.items())


def standard_size(point_format: int) -> int:
    """Of a packed record with no extra bytes."""
    unpacked = sum(field.size for field in standard_fields(point_format))
    return unpacked - len(bit_widths(point_format)) + _BITS_END - _BITS_START


def packed_places(point_format: int) -> dict[str, slice]:
    """The bytes of each standard field in a packed record, but for the bit fields."""
    places, start = {}, 0
    for field in standard_fields(point_format):
        if field.name in bit_widths(point_format):
            start = _BITS_END
        else:
            places[field.name] = slice(start, start := start + field.size)
    return places


def unpack(packed: Packed, point_format: int, dtype: np.dtype[np.void]) -> Records:
    records = np.empty(len(packed), dtype)
    _unpack(np.ascontiguousarray(packed), len(packed), bytes(bit_widths(point_format).values()), bytes_of(records))
    return records


def pack(records: Records, point_format: int) -> Packed:
    widths = bit_widths(point_format)
    packed = np.empty((len(records), records.itemsize - len(widths) + _BITS_END - _BITS_START), np.uint8)
    if not _pack(bytes_of(records), len(records), bytes(widths.values()), packed):
        name = next(name for name, width in widths.items() if int(records[name].max()) >> width)
        raise OutputError(f"LAS's point format {point_format} cannot hold a {name} of {records[name].max()}")
    return packed


@inline
def _copy(source: Buffer[np.uint8], target: Buffer[np.uint8]) -> None:
    """Four bytes or more. The last word may overlap the one before."""
    last = len(source) - 4
    for start in range(0, last + 4, 4):
        view(part(target, min(start, last), 4), np.int32)[0] = view(part(source, min(start, last), 4), np.int32)[0]


@export
def _unpack(packed: Buffer[np.uint8], count: int, widths: Buffer[np.uint8], records: Buffer[np.uint8]) -> None:
    short, long = len(packed) // max(count, 1), len(records) // max(count, 1)
    for number in range(count):
        source, target = part(packed, number * short, short), part(records, number * long, long)
        _copy(part(source, 0, _BITS_START), target)
        bits = view(part(source, _BITS_START, 2), np.uint16)[0]
        for field in range(len(widths)):
            target[_BITS_START + field] = bits & ((1 << widths[field]) - 1)
            bits >>= widths[field]
        _copy(part(source, _BITS_END, short - _BITS_END), part(target, _BITS_START + len(widths), short - _BITS_END))


@export
def _pack(records: Buffer[np.uint8], count: int, widths: Buffer[np.uint8], packed: Buffer[np.uint8]) -> bool:
    """Returns whether every value fits its bits."""
    short, long, beyond = len(packed) // max(count, 1), len(records) // max(count, 1), 0
    for number in range(count):
        source, target, bits = part(records, number * long, long), part(packed, number * short, short), 0
        _copy(part(source, 0, _BITS_START), target)
        for field in range(len(widths) - 1, -1, -1):
            bits = (bits << widths[field]) | source[_BITS_START + field]
            beyond |= source[_BITS_START + field] >> widths[field]
        view(part(target, _BITS_START, 2), np.uint16)[0] = bits
        _copy(part(source, _BITS_START + len(widths), short - _BITS_END), part(target, _BITS_END, short - _BITS_END))
    return beyond == 0
