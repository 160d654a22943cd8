"""What another codec says of its own streams, in a CSV beside them: its times, and where its bytes went."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from pcgc.experiments.csv_files import Cells, number_in, read_csv, require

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


_COLUMNS = ["cloud", *(field.name for field in fields(Stated))]


def read_stated(file: Path) -> list[tuple[str, Stated]]:
    """Each line, after the name of its cloud."""
    return read_csv(file, "stats", _check_columns, _line)


def _check_columns(columns: Sequence[str]) -> None:
    """A misspelt one would give a wrong rate. One without a name is a data frame's index."""
    require(columns, ["cloud"])
    if unknown := [name for name in columns if name and name not in _COLUMNS]:
        raise ValueError(f"it has a column {unknown[0]!r}; the columns are {', '.join(_COLUMNS)}")


def _line(cells: Cells) -> tuple[str, Stated]:
    def seconds(column: str) -> float | None:
        return number_in(cells, column, lambda value: 0 <= value < math.inf)

    def size(column: str) -> int | None:
        if re.fullmatch(r"[1-9]\d{0,2}\.000", cell := cells.get(column, "")):
            raise ValueError(f"has {cell!r} for {column}, which may mean thousands; write the digits alone")
        found = number_in(cells, column, lambda value: value >= 0 and value.is_integer())
        return None if found is None else int(found)

    times = seconds("encode_seconds"), seconds("decode_seconds")
    return cells["cloud"], Stated(*times, size("geometry_bytes"), size("colour_bytes"))
