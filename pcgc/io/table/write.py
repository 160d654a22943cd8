"""Writing text tables: as the file was, or else as is usual for the extension."""

from dataclasses import replace
from typing import Any, BinaryIO

from numpy.typing import NDArray

from pcgc import roles
from pcgc.cloud import Source
from pcgc.io.columns import Column, single_values
from pcgc.io.export import Export, reading_envelope
from pcgc.io.names import AXES, NORMALS, say_degrees
from pcgc.io.records import bytes_of
from pcgc.io.suffixes import TABLE_SUFFIXES
from pcgc.io.table.layout import COMMENT_MARKS
from pcgc.io.table.style import TableStyle
from pcgc.io.text.output import Spelling, quoted, write_rows

_DEGREES = ("longitude", "latitude", "height")
_FIXED_COLUMNS = (".pts", ".xyzn", ".xyzrgb")  # programs know these by their places, and expect no heading


def write(file: BinaryIO, source: Source, suffix: str) -> tuple[str, ...]:
    layout, envelope = source.layout, source.layout.envelope
    with Export(source, suffix) as export:
        with reading_envelope():
            old = TableStyle.of(envelope) if layout.suffix in TABLE_SUFFIXES and envelope.head else TableStyle()
        has_style = export.is_own and bool(envelope.head)
        columns = single_values(_columns(export, suffix))
        source = export.source(
            [each for each in columns if each.field.type[1] != "S" or export.always(each, _is_one_line)]
        )
        names = [field.name for field in source.layout.fields]
        spelling = old.spelling if has_style else Spelling("," if suffix == ".csv" else " ")

        is_as_read = has_style and names == old.names
        carried = ["comments"] * (
            export.carries("comments") and bool(old.comments) and (has_style or suffix not in (".csv", *_FIXED_COLUMNS))
        )
        if is_as_read and export.carries("tracks") and len(old.tracks) == layout.count:
            carried.append("tracks")
        if is_as_read:
            above = old.above if "comments" in carried else [line for line in old.above if line not in old.comments]
        else:
            above = [_as_comment(line) for line in old.comments if "comments" in carried]
            above += _heading(names, spelling, suffix, was_there=has_style and old.heading is not None)
        if not layout.count and not above:
            above = ["# " + " ".join(names)]  # a file of no bytes looks like a failed copy, and is refused as one
        if old.counted if has_style else suffix == ".pts":
            above = [*above, str(layout.count)]
        file.writelines(line.encode(errors="surrogateescape") + b"\n" for line in above)
        tracks = [track.encode(errors="surrogateescape") for track in old.tracks] if "tracks" in carried else []
        write_rows(file, source, spelling, tracks)
        return export.lost(carried)


def _columns(export: Export, suffix: str) -> list[Column]:
    layout = export.layout
    is_table = layout.suffix in TABLE_SUFFIXES
    keeps_names = layout.geographic and say_degrees(layout.axes)
    if export.is_own and not layout.scaled_by and keeps_names == layout.geographic:
        return export.all_stored()
    height = _DEGREES[2] + "_ft" * (layout.height_unit < 1)
    names = layout.axes if keeps_names else (*_DEGREES[:2], height) if layout.geographic else AXES
    # PTS begins with its count, so it has no heading.
    axes = export.axes(AXES if suffix == ".pts" else names, as_decimals=True)
    if suffix == ".pts":
        return axes + export.intensity() + export.byte_colours()[:3]
    if suffix == ".xyzn":
        return axes + export.normals(NORMALS)
    if suffix == ".xyzrgb":  # Open3D's colours are from 0 to 1
        return axes + [_from_0_to_1(each) for each in export.byte_colours()[:3]]
    return export.with_rest(axes + (export.colours() if len(roles.colour_names(layout)) == 1 and not is_table else []))


def _heading(names: list[str], spelling: Spelling, suffix: str, *, was_there: bool) -> list[str]:
    cells = (quoted(" ".join(name.split()).encode(), spelling.delimiter).decode() for name in names)
    line = spelling.delimiter.join(cells)
    if was_there or suffix == ".csv":
        return [line]
    is_plain = names == list(AXES) or (suffix in _FIXED_COLUMNS and names[:3] == list(AXES))
    return [] if is_plain else [f"# {line}"]


def _as_comment(line: str) -> str:
    return line if line.lstrip().startswith(COMMENT_MARKS) else f"# {line}"


def _is_one_line(text: NDArray[Any]) -> bool:
    """Unlike opaque bytes, text has no control characters but the nulls that pad it."""
    codes = bytes_of(text).reshape(len(text), -1)
    return not (
        ((codes < 32) & (codes != 0) & (codes != 9)).any() or ((codes[:, :-1] == 0) & (codes[:, 1:] != 0)).any()
    )


def _from_0_to_1(channel: Column) -> Column:
    return replace(channel.typed("<f4"), values=lambda records: channel.values(records) / 255)
