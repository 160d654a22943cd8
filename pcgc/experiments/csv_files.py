"""Tables as CSV."""

import csv
import io
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from pcgc.errors import InputError
from pcgc.experiments.escaping import spreadsheet
from pcgc.runtime.atomic import PathLike

Record = TypeVar("Record")


def read_csv(
    file: PathLike,
    noun: str,
    needed: Callable[[Sequence[str]], Sequence[str]],
    record: Callable[[Mapping[str, str], int], Record],
) -> list[Record]:
    """`needed` tells the columns that a heading must have. `record` gets a line's number, and may raise ValueError."""
    try:
        with Path(file).open(encoding="utf-8-sig", newline="") as text:
            reader = csv.DictReader(text, restval="", skipinitialspace=True)
            names = reader.fieldnames = [name.strip() for name in reader.fieldnames or ()]
            if lacking := [name for name in needed(names) if name not in names]:
                raise ValueError(f"it has no column '{lacking[0]}'; it needs {', '.join(needed(names))}")
            return [record(cells, reader.line_num) for cells in reader]
    except OSError as error:
        cause = error.strerror
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text"
    except (ValueError, csv.Error) as error:
        cause = str(error)
    raise InputError(f"cannot read the {noun} in {os.fspath(file)}: {cause}")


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
