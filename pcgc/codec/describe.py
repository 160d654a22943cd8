"""What a stream holds, without decoding it. Free of numpy, so that `info` starts fast."""

from collections import Counter
from typing import Any

from pcgc import limits, roles
from pcgc.codec.listing import row_of
from pcgc.layout import Layout
from pcgc.nets.shipped import shipped_hashes
from pcgc.stream import format_2, format_3
from pcgc.stream.container import Stream
from pcgc.stream.header import Flag, Frame, FrameSection, Header, Sections, Tile
from pcgc.whites import known_white

PARTS = ("skeleton", "z", "y", "thresholds", "corrections", "records", "colours", "normals")


def describe(stream: Stream) -> dict[str, Any]:
    """Its row, and the format version, model, grid, counts, and where the bytes went. Every checksum is checked."""
    header, layout, grid, coding = stream.header, stream.header.layout, stream.header.grid, stream.header.voxel_coding
    parts, field_bytes = Counter(dict.fromkeys((*PARTS, "preview", "patch"), 0)), Counter[str]()
    for number, frame in enumerate(header.frames):
        in_parts, in_fields = bytes_by_part(frame, stream.sections(number), layout, header.version)
        parts.update(in_parts)
        field_bytes.update(in_fields)
    if header.preview:
        parts["preview"] = len(stream.preview_block())
    for number in range(len(header.original.patch_sizes) if header.original else 0):
        parts["patch"] += len(stream.patch_block(number))
    return row_of(stream) | {
        "format_version": header.version,
        "model": {
            "name": coding and shipped_hashes().get(coding.model_hash),
            "hash": coding and coding.model_hash.hex(),
        },
        "colour_model": {
            "name": shipped_hashes().get(header.colour_model),
            "hash": header.colour_model.hex() or None,
        },
        "coder": coding.coder if coding else limits.CODERS[0],
        "grid": {
            "voxel_size": grid and list(grid.voxel_size),
            "offset": grid and list(grid.offset),
            "scale": grid and grid.scale,
        },
        "exact": Flag.EXACT in header.flags,
        "exact_fields": exact_fields(header),
        "ordered": Flag.IN_ORDER in header.flags,
        "las": layout.las
        and {"scale": list(layout.las.scale), "offset": list(layout.las.offset), "crs": bool(layout.las.crs)},
        "suffix": layout.suffix,
        "white": (known_white(layout) or None) if roles.colour_names(layout) else None,
        "also_holds": list(layout.envelope.holds),
        "records": layout.count,
        "cube_size": coding and coding.cube_size,
        "tiles": len(header.frames) if coding else 0,
        "chunks": 0 if coding else len(header.frames),
        "bpp": 8 * stream.size / header.input_points if header.input_points else 0.0,
        "bytes": {"total": stream.size, "header": stream.size - parts.total(), **parts},
        "field_bytes": dict(field_bytes),
    }


def exact_fields(header: Header) -> list[str]:
    """Those whose every value comes back."""
    exact, every_record = Flag.EXACT in header.flags, Flag.EVERY_RECORD in header.flags
    layout, lossy = header.layout, header.rounded_normals.names if header.rounded_normals else ()
    if header.colour_model:
        lossy += roles.channel_names(layout) or roles.colour_names(layout)
    names = (field.name for field in layout.fields if field.name not in lossy)
    return [name for name in names if (exact if name in layout.axes else every_record)]


def bytes_by_part(
    frame: Frame, sections: Sections, layout: Layout, version: int = limits.FORMAT_VERSION
) -> tuple[dict[str, int], Counter[str]]:
    """A frame's bytes in each of PARTS, and those that the scan coder took for each field."""
    parts = {part: len(sections.get(FrameSection[part.upper()], b"")) for part in PARTS}
    field_bytes = Counter[str]()
    if section := sections.get(FrameSection.RECORDS):
        coded = layout.other_fields if isinstance(frame, Tile) else layout.fields
        for blocks in (format_3 if version > 2 else format_2).field_blocks(section, frame, layout):
            sizes = {field.name: len(block) for field, block in zip(layout.fields, blocks, strict=False)}
            field_bytes.update({field.name: sizes.get(field.name, 0) for field in coded})
    parts["records"] += sum(len(sections.get(kind, b"")) for kind in (FrameSection.REPEATS, FrameSection.RASTER))
    return parts, field_bytes
