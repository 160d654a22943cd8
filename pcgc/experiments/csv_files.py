"""Tables as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

from pcgc.experiments.escaping import spreadsheet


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
