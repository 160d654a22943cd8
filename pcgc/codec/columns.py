"""Just the columns that a program asks for, a frame at a time."""

from collections.abc import Iterator

import numpy as np

from pcgc.arrays import Records
from pcgc.cloud import dtype_of, positions_of
from pcgc.codec.decoder import Decoding
from pcgc.codec.options import DecodeOptions
from pcgc.codec.query import names_of
from pcgc.layout import Field
from pcgc.stream.container import Stream


def decode_columns(stream: Stream, options: DecodeOptions, shard: slice) -> Iterator[Records]:
    """In the order of `options.fields`. As in laspy, x is a position in the cloud's units where X counts steps."""
    decoding = Decoding(stream, options, shard=shard)
    layout = decoding.rounding.layout
    if options.fields is None:
        return filter(len, decoding.pieces(layout.fields))

    fields, axes = dict[str, Field](), dict[str, int]()
    for word in options.fields:
        for name in names_of(layout, word):
            if name in layout.axes and name != word:
                fields[word], axes[word] = Field(word, "<f8"), layout.axes.index(name)
            else:
                fields[name] = layout.field(name)
    stored = [field for field in layout.fields if field.name in fields or (axes and field.name in layout.axes)]

    def columns_of(records: Records) -> Records:
        columns = np.empty(len(records), dtype_of(fields.values()))
        positions = positions_of(records, layout) if axes else np.empty((0, 3))
        for name in fields:
            columns[name] = positions[:, axes[name]] if name in axes else records[name]
        return columns

    return map(columns_of, filter(len, decoding.pieces(tuple(stored))))
