"""What another codec says of its own streams, in a CSV beside them: its times, and where its bytes went."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path

from pcgc.experiments.csv_files import read_csv

FILE = "stats.csv"


@dataclass(frozen=True)
class Stated:
    encode_seconds: float | None = None
    decode_seconds: float | None = None
    geometry_bytes: int | None = None
    colour_bytes: int | None = None

    @property
    def total_bytes(self) -> int:
        return (self.geometry_bytes or 0) + (self.colour_bytes or 0)

    def geometry_size(self, stream_size: int) -> int:
        return stream_size - (self.colour_bytes or 0) if self.geometry_bytes is None else self.geometry_bytes

    def colour_size(self, stream_size: int) -> int | None:
        if self.colour_bytes is None and self.geometry_bytes is not None:
            return stream_size - self.geometry_bytes
        return self.colour_bytes


_COLUMNS = [field.name for field in fields(Stated)]


def read_stated(file: Path) -> list[tuple[str, Stated]]:
    """Each line, after the name of its cloud."""
    return read_csv(file, "stats", lambda _: ["cloud"], _line)


def _line(cells: Mapping[str, str], line: int) -> tuple[str, Stated]:
    if any(cells.get(None, ())):  # type: ignore[call-overload]  # as a decimal comma would give
        raise ValueError(f"line {line} has more cells than the heading")
    values = {}
    for heading, cell in cells.items():
        if heading == "cloud" or not heading:  # a spreadsheet's empty column, or a data frame's index
            continue
        if (column := heading.replace("color", "colour")) not in _COLUMNS:  # a misspelt one would give a wrong rate
            raise ValueError(f"it has a column {heading!r}; the columns are cloud, {', '.join(_COLUMNS)}")
        try:
            value = float(cell) if cell.strip() else None
        except ValueError:
            value = math.nan
        is_size = column.endswith("bytes")
        if value is not None and not (0 <= value < math.inf and (value.is_integer() or not is_size)):
            raise ValueError(f"line {line} has {cell!r} for {heading}")
        values[column] = int(value) if is_size and value is not None else value
    return cells["cloud"].strip(), Stated(**values)  # type: ignore[arg-type]
