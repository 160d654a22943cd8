"""A stream's row in a listing, from its header alone. Free of numpy, so that `info` starts fast."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

from pcgc import roles
from pcgc.errors import OutputError
from pcgc.layout import Layout
from pcgc.stream.catalogue import Catalogue
from pcgc.stream.container import Stream
from pcgc.stream.crs_names import CrsName, name_of
from pcgc.stream.header import Chunk, Flag, Header
from pcgc.stream.wire import malformed

_LAS_SIGNATURE, _POINT_FORMAT_AT, _POINT_FORMAT_BITS = b"LASF", 104, 0x3F


def row_of(stream: Stream) -> dict[str, Any]:
    """None stands for what the stream does not say."""
    header, layout, catalogue = stream.header, stream.header.layout, stream.header.catalogue
    original, crs = header.original, crs_of(layout)
    source_size = (catalogue and catalogue.source_size) or (original and original.size) or None
    errors = _finite([catalogue.max_error]) if catalogue else [0.0] if Flag.EXACT in header.flags else None
    return {
        "points": header.input_points,
        "decoded_points": header.decoded_points,
        "fields": [field.name for field in layout.fields],
        "bounds": bounds_of(header),
        "tight_bounds": bool(catalogue and catalogue.bounds),
        "crs": str(crs) or None,
        "epsg": crs.epsg,
        "point_format": point_format_of(layout),
        "classes": _counts(catalogue, roles.class_name(layout)),
        "returns": _counts(catalogue, roles.return_name(layout)),
        "time": _range(catalogue, roles.time_name(layout)),
        "max_error": errors[0] if errors else None,
        "geographic": layout.geographic,
        "size": stream.size,
        "source_name": original and original.name,
        "source_size": source_size,
        "sha256": original and original.sha256.hex(),
        "share": source_size and stream.size / source_size,
        "preview_points": header.preview.records if header.preview else 0,
    }


def bounds_of(header: Header) -> list[float] | None:
    """As `--region` takes them. Without a catalogue, they are those of the frames, which are a little wider."""
    if header.catalogue and header.catalogue.bounds:
        return _finite(end for corner in header.catalogue.bounds for end in corner)
    if header.voxel_coding and header.frames and (grid := header.grid):
        scaled = (zip(corner, grid.pitch, grid.offset, strict=True) for corner in header.voxel_box)
        return _finite(voxel * pitch + offset for corner in scaled for voxel, pitch, offset in corner)
    boxes = [(*each.low, *each.high) for each in header.frames if isinstance(each, Chunk) and each.low <= each.high]
    return _finite((min if place < 3 else max)(ends) for place, ends in enumerate(zip(*boxes, strict=True))) or None


def crs_of(layout: Layout) -> CrsName:
    try:
        return name_of(layout.las.crs) if layout.las else CrsName()
    except OutputError:
        raise malformed("its reference system cannot be read") from None


def point_format_of(layout: Layout) -> int | None:
    head = layout.envelope.head
    is_las = head.startswith(_LAS_SIGNATURE) and len(head) > _POINT_FORMAT_AT
    return head[_POINT_FORMAT_AT] & _POINT_FORMAT_BITS if is_las else None


def _counts(catalogue: Catalogue | None, name: str | None) -> dict[str, int] | None:
    """The values are text, as JSON's keys are."""
    if not (catalogue and name and name in catalogue.counts):
        return None
    total = Counter[int]()
    for counts in catalogue.counts[name]:
        total.update(counts)
    return {str(value): total[value] for value in sorted(total)}


def _range(catalogue: Catalogue | None, name: str | None) -> list[float] | None:
    if not (catalogue and name and (ranges := catalogue.ranges.get(name))):
        return None
    return _finite([min(low for low, _ in ranges), max(high for _, high in ranges)])


def _finite(numbers: Iterable[float]) -> list[float] | None:
    """JSON has no others."""
    listed = list(numbers)
    return listed if all(map(math.isfinite, listed)) else None
