"""Tables as CSV."""

import csv
import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, TextIO, TypeVar

from pcgc.errors import InputError
from pcgc.experiments.escaping import spreadsheet
from pcgc.runtime.atomic import PathLike

Record = TypeVar("Record")
Cells = Mapping[str, str]  # of a line, by column: "Color Bytes" heads colour_bytes


def read_csv(
    file: PathLike, noun: str, check_columns: Callable[[Sequence[str]], None], record: Callable[[Cells], Record]
) -> list[Record]:
    """A record for each line that is not blank. Either function may raise ValueError, with the fault's words."""
    try:
        with Path(file).open(encoding="utf-8-sig", newline="") as text:
            return list(_records(text, check_columns, record))
    except OSError as error:
        cause = error.strerror
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text"
    except (ValueError, csv.Error) as error:
        cause = str(error)
    raise InputError(f"cannot read the {noun} in {os.fspath(file)}: {cause}")


def _records(
    text: TextIO, check_columns: Callable[[Sequence[str]], None], record: Callable[[Cells], Record]
) -> Iterator[Record]:
    heading = text.readline()
    reader = csv.reader(chain([heading], text), delimiter=max(",;\t", key=heading.count), skipinitialspace=True)
    columns = ["_".join(name.lower().replace("color", "colour").split()) for name in next(reader)]
    if repeated := [name for name in columns if name and columns.count(name) > 1]:
        raise ValueError(f"it has the column {repeated[0]!r} twice")
    check_columns(columns)
    for line in filter(any, ([cell.strip() for cell in line] for line in reader)):
        try:
            if any(line[len(columns) :]):
                raise ValueError("has more cells than the heading; write decimals with a point, and quote a comma")
            yield record(dict(zip_longest(columns, line[: len(columns)], fillvalue="")))
        except ValueError as error:
            raise ValueError(f"line {reader.line_num} {error}") from None


def require(columns: Sequence[str], needed: Sequence[str]) -> None:
    if lacking := [name for name in needed if name not in columns]:
        raise ValueError(f"it has no column {lacking[0]!r}; its first line must name {', '.join(needed)}")


def number_in(cells: Cells, column: str, is_valid: Callable[[float], bool]) -> float | None:
    """None if the cell is empty, or the column missing."""
    if not (cell := cells.get(column)):
        return None
    with suppress(ValueError):
        if is_valid(value := float(cell)):
            return value
    raise ValueError(f"has {cell!r} for {column}")


def csv_text(kind: Any, records: Iterable[object]) -> str:
    """One column for each field of the dataclass `kind`."""
    names = [field.name for field in fields(kind)]
    return csv_table(names, ([getattr(record, name) for name in names] for record in records))


def csv_table(names: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Floats are written so that they read back exactly."""
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(names)
    writer.writerows(map(_csv_cell, row) for row in rows)
    return file.getvalue()


def _csv_cell(value: object) -> object:
    if isinstance(value, tuple):
        value = "; ".join(value)
    return spreadsheet(value) if isinstance(value, str) else value
