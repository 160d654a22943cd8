"""The fields that follow the standard ones in a LAS record, and the VLR that describes them."""

import struct
from collections.abc import Collection, Iterator
from enum import IntEnum
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Bools
from pcgc.errors import InputError
from pcgc.io.las.header import MAX_VLR_BYTES, Header, Vlr, text_of
from pcgc.io.las.records import standard_fields, standard_size
from pcgc.layout import Field

KIND = ("LASF_Spec", 4)
TYPES = ("|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<u8", "<i8", "<f4", "<f8")  # numbered from 1
NAME_BYTES = 32

_DESCRIPTOR = struct.Struct(f"<2xBB{NAME_BYTES}s156x")  # type, options, name
_OPTIONS_AT = 3
_WIDE_TYPES = {"u": "<u8", "i": "<i8", "f": "<f8"}

MOST_DESCRIBED = MAX_VLR_BYTES // _DESCRIPTOR.size


class Option(IntEnum):
    """What a descriptor may state of a field's values. Each has a bit among its options, and room for three numbers."""

    NO_DATA, LEAST, GREATEST, SCALE, OFFSET = range(5)

    @property
    def at(self) -> int:
        return 40 + 24 * self


class Extra(NamedTuple):
    field: Field
    descriptor: bytes  # empty for the bytes that the file does not describe

    def states(self, option: Option) -> bool:
        is_typed = self.descriptor and _DESCRIPTOR.unpack(self.descriptor)[0]  # or else the options are a size
        return bool(is_typed and self.descriptor[_OPTIONS_AT] >> option & 1)

    def numbers(self, option: Option) -> NDArray[Any]:
        """One for each of the field's values."""
        return np.frombuffer(self.descriptor, self._type_of(option), self.field.count, option.at)

    def is_missing(self, stored: NDArray[Any]) -> Bools:
        if not self.states(Option.NO_DATA):
            return np.zeros(stored.shape, bool)
        marks = self.numbers(Option.NO_DATA)
        with np.errstate(all="ignore"):  # a float32's mark is written as a double, often to fewer digits
            return np.equal(stored, marks if self.field.is_integer else marks.astype(self.field.type))

    def restated(self, option: Option, numbers: NDArray[Any] | None) -> "Extra":
        """With these numbers, or without the option."""
        descriptor = bytearray(self.descriptor)
        content = bytes(24) if numbers is None else numbers.astype(self._type_of(option)).tobytes()
        descriptor[option.at : option.at + len(content)] = content
        if numbers is None:
            descriptor[_OPTIONS_AT] &= ~(1 << option)
        return self._replace(descriptor=bytes(descriptor))

    def _type_of(self, option: Option) -> str:
        return "<f8" if option >= Option.SCALE else _WIDE_TYPES[self.field.type[1]]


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
        extras.append(Extra(field, descriptor))
        taken.add(field.name)
        left -= field.size
    return [*extras, Extra(Field(distinct("ExtraBytes", taken), "|u1", left), b"")] if left else extras


def fields_of(header: Header) -> tuple[Field, ...]:
    return standard_fields(header.point_format) + tuple(extra.field for extra in extras_of(header))


def keep_only(header: Header, names: Collection[str]) -> tuple[Field, ...]:
    """Take the other extra bytes out of the header, and return the fields of the records that are left."""
    extras = extras_of(header)
    kept = tuple(extra.field for extra in extras if extra.field.name in names)
    if len(kept) < len(extras):
        redescribe(header, (extra.descriptor if extra.field in kept else b"" for extra in extras))
        header.values["record_size"] = standard_size(header.point_format) + sum(field.size for field in kept)
    return standard_fields(header.point_format) + kept


def redescribe(header: Header, descriptors: Iterator[bytes]) -> None:
    """Put these in the places of the header's descriptors, in order. The rest go."""

    def changed(vlr: Vlr) -> Vlr | None:
        if vlr.kind != KIND:
            return vlr
        data = b"".join(next(descriptors, b"") for _ in _descriptors(vlr))
        return vlr._replace(data=data) if data else None

    header.edit(changed)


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
