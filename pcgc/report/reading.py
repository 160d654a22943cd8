"""Read one of several inputs, which share a single --columns."""

from contextlib import suppress
from io import BytesIO
from pathlib import Path

from pcgc import io
from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.experiments.options import Names
from pcgc.io.names import column_names
from pcgc.io.npy.header import read_header
from pcgc.io.suffixes import SWEEP_SUFFIXES, TABLE_SUFFIXES, suffix_of
from pcgc.io.table.style import TableStyle
from pcgc.layout import Layout


def read_cloud(path: Path, columns: Names | None) -> Cloud:
    """Frozen, since a report edits no cloud and asks for its points many times."""
    return _read(path, columns).frozen()


def _read(path: Path, columns: Names | None) -> Cloud:
    """The names are for files that lack their own. Three columns alone, as a decoder writes, take only three names."""
    names, suffix = column_names(columns), suffix_of(path)
    if not names or suffix not in (*SWEEP_SUFFIXES, *TABLE_SUFFIXES, ".npy", ".npz"):
        return io.read(path)
    if suffix not in SWEEP_SUFFIXES:
        with suppress(InputError):  # then it is one that needs the names
            cloud = io.read(path)
            if _has_names(cloud.layout) or len(cloud.layout.fields) == 3 < len(names):
                return cloud
    return io.read(path, columns=names)


def _has_names(layout: Layout) -> bool:
    if layout.suffix in TABLE_SUFFIXES:
        return TableStyle.of(layout.envelope).heading is not None
    return layout.suffix == ".npy" and bool(read_header(BytesIO(layout.envelope.head)).dtype.names)
