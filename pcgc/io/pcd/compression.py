"""`binary_compressed`: two sizes, and one block of LZF that holds each field for all the points in turn."""

import struct
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO

import lzf
import numpy as np

from pcgc.cloud import Cloud, Source, dtype_of
from pcgc.errors import InputError
from pcgc.io.claims import check_bytes_left
from pcgc.io.pcd import lzf_matches
from pcgc.layout import Layout
from pcgc.runtime.memory import check_room

MAX_BYTES = 2**31

_SIZES = struct.Struct("<II")  # of the block, and of what it expands to
_MAX_RATIO = 88  # three bytes copy at most 264
_COPIES = 3  # in memory while writing: the records, their fields in turn, and the block


def read_compressed(file: BinaryIO, layout: Layout) -> Cloud:
    """The sizes join the envelope's head, and PCL's padding becomes its tail."""
    dtype, sizes, content = dtype_of(layout.fields), b"", b""
    if layout.count:
        check_bytes_left(file, _SIZES.size, "the sizes of its compressed points")
        packed, unpacked = _SIZES.unpack(sizes := file.read(_SIZES.size))
        check_bytes_left(file, packed, "its compressed points")
        if unpacked != layout.count * dtype.itemsize or unpacked > packed * _MAX_RATIO:
            raise InputError(f"its compressed data does not hold the {layout.count:,} points that its header claims")
        with suppress(ValueError):
            content = lzf.decompress(file.read(packed), unpacked) or b""
        if len(content) != unpacked:
            raise InputError("its compressed points are damaged")
    records, start = np.empty(layout.count, dtype), 0
    for field in layout.fields:
        records[field.name] = np.frombuffer(content, dtype[field.name], layout.count, start)
        start += layout.count * field.size
    envelope = replace(layout.envelope, head=layout.envelope.head + sizes, tail=file.read())
    return Cloud(records, replace(layout, envelope=envelope))


def write_compressed(file: BinaryIO, source: Source, old_sizes: bytes) -> None:
    """`old_sizes`, if the same records were read with any, tell whether liblzf or PCL compressed them."""
    content = fields_in_turn(source)
    block = lzf_matches.compress(content, lzf_matches.LIBLZF)
    if old_sizes not in (b"", _SIZES.pack(len(block), len(content))):
        block = lzf_matches.compress(content, lzf_matches.PCL)
    file.writelines([_SIZES.pack(len(block), len(content)), block])


def fields_in_turn(source: Source) -> bytes:
    check_room(source.layout.count, _COPIES * source.layout.record_size)
    records = Cloud.collect(source).records
    return b"".join(records[field.name].tobytes() for field in source.layout.fields)
