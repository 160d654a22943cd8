"""The fields that follow the standard ones in a LAS record, and the VLR that describes them."""

import struct
from collections.abc import Collection, Iterator
from itertools import chain, count
from typing import NamedTuple

from pcgc.errors import InputError
from pcgc.io.las.header import MAX_VLR_BYTES, Header, Vlr, text_of
from pcgc.io.las.records import standard_fields, standard_size
from pcgc.layout import Envelope, Field

KIND = ("LASF_Spec", 4)
TYPES = ("|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<u8", "<i8", "<f4", "<f8")  # numbered from 1
NAME_BYTES = 32

_DESCRIPTOR = struct.Struct(f"<2xBB{NAME_BYTES}s156x")  # type, options, name
_SCALING = struct.Struct("<3xB108x6d32x")  # options, three scales, three offsets
_HAS_SCALE, _HAS_OFFSET = 8, 16  # among the options

MOST_DESCRIBED = MAX_VLR_BYTES // _DESCRIPTOR.size


class Extra(NamedTuple):
    field: Field
    descriptor: bytes  # empty for the bytes that the file does not describe
    has_scale: bool = False  # or an offset


def extras_of(header: Header) -> list[Extra]:
    """They cover each byte after the standard fields. Descriptions of bytes that are not there are passed over."""
    left = header.record_size - standard_size(header.point_format)
    if left < 0:
        raise InputError(
            f"it is not a valid LAS file: point format {header.point_format} needs more than {header.record_size} bytes"
        )
    extras, taken = [], {field.name for field in standard_fields(header.point_format)}
    # Some writers give each field a VLR of its own.
    for descriptor in chain.from_iterable(_descriptors(vlr) for vlr in header.records if vlr.kind == KIND):
        number, options, padded_name = _DESCRIPTOR.unpack(descriptor)
        name = "".join(filter(str.isprintable, text_of(padded_name))) or "ExtraBytes"
        # Type 0 is a run of bytes, and types 11 to 30 are pairs and triples.
        type_, values = (TYPES[(number - 1) % 10], (number + 9) // 10) if number else ("|u1", options)
        field = Field(distinct(name, taken), type_, values)
        if number > 30 or not 0 < field.size <= left:
            break
        extras.append(Extra(field, descriptor, bool(number and options & (_HAS_SCALE | _HAS_OFFSET))))
        taken.add(field.name)
        left -= field.size
    return [*extras, Extra(Field(distinct("ExtraBytes", taken), "|u1", left), b"")] if left else extras


def fields_of(header: Header) -> tuple[Field, ...]:
    return standard_fields(header.point_format) + tuple(extra.field for extra in extras_of(header))


def scales_in(envelope: Envelope) -> dict[Field, tuple[list[float], list[float]]]:
    """The scales and offsets of the fields that have any. There are none unless the envelope is a LAS file's."""
    header, scales = Header.of(envelope), {}
    for extra in extras_of(header) if header else ():
        if extra.has_scale:
            (options, *numbers), values = _SCALING.unpack(extra.descriptor), extra.field.count
            scale = numbers[:values] if options & _HAS_SCALE else [1.0]
            scales[extra.field] = scale, numbers[3 : 3 + values] if options & _HAS_OFFSET else [0.0]
    return scales


def keep_only(header: Header, names: Collection[str]) -> tuple[Field, ...]:
    """Take the other extra bytes out of the header, and return the fields of the records that are left."""
    extras = extras_of(header)
    kept = tuple(extra.field for extra in extras if extra.field.name in names)
    stays = (extra.field.name in names for extra in extras if extra.descriptor)

    def shortened(vlr: Vlr) -> Vlr | None:
        if vlr.kind != KIND:
            return vlr
        data = b"".join(descriptor for descriptor in _descriptors(vlr) if next(stays, False))
        return vlr._replace(data=data) if data else None

    if len(kept) < len(extras):
        header.edit(shortened)
        header.values["record_size"] = standard_size(header.point_format) + sum(field.size for field in kept)
    return standard_fields(header.point_format) + kept


def describe(fields: Collection[Field]) -> Vlr:
    """Each is a single number of one of `TYPES`."""
    data = b"".join(_DESCRIPTOR.pack(TYPES.index(field.type) + 1, 0, field.name.encode()) for field in fields)
    return Vlr(KIND[0].encode(), KIND[1], data, b"Extra bytes")


def distinct(name: str, taken: Collection[str]) -> str:
    """As much of the name as a descriptor holds, with a number if that is taken."""
    endings = chain([""], (f"_{number}" for number in count(2)))
    names = (name.encode()[: NAME_BYTES - len(ending)].decode(errors="ignore") + ending for ending in endings)
    return next(name for name in names if name not in taken)


def _descriptors(vlr: Vlr) -> Iterator[bytes]:
    ends = range(_DESCRIPTOR.size, len(vlr.data) + 1, _DESCRIPTOR.size)
    return (vlr.data[end - _DESCRIPTOR.size : end] for end in ends)
