"""A table keeps decimals that are too long for float64 as text. A format without text gets the nearest numbers."""

from dataclasses import replace

import numpy as np

from pcgc.arrays import Records
from pcgc.cloud import Pieces, Source, all_chunks, dtype_of
from pcgc.io.precision import EXACT_DIGITS
from pcgc.io.table.labels import is_long_decimal
from pcgc.io.text.rows import parse_number


def with_numbers(source: Source) -> tuple[Source, list[str]]:
    """And the names of the fields that were rounded."""
    layout = source.layout
    texts = [each for each in layout.fields if each.type[1] == "S" and each.count == 1 and each.size > EXACT_DIGITS]
    names = [each.name for each in texts if _are_numerals(source, each.name)]
    if not names:
        return source, []
    fields = tuple(replace(each, type="<f8") if each.name in names else each for each in layout.fields)

    def converted(chunk: Records) -> Records:
        records = np.empty(len(chunk), dtype_of(fields))
        for name in (each.name for each in fields):
            records[name] = list(map(parse_number, _cells(chunk, name))) if name in names else chunk[name]
        return records

    return Pieces(replace(layout, fields=fields), lambda: map(converted, all_chunks(source))), names


def _are_numerals(source: Source, name: str) -> bool:
    has_long = False
    for cells in (_cells(chunk, name) for chunk in all_chunks(source)):
        if None in map(parse_number, cells):
            return False
        has_long = has_long or any(map(is_long_decimal, cells))
    return has_long


def _cells(records: Records, name: str) -> list[str]:
    return [cell.decode(errors="replace").replace(",", ".") for cell in records[name].tolist()]
