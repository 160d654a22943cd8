"""Writing text tables: as the file was, or else as is usual for the extension."""

import re
from dataclasses import replace
from typing import Any, BinaryIO

from numpy.typing import NDArray

from pcgc import roles
from pcgc.cloud import Source, bytes_of
from pcgc.io.columns import Column, printable, single_values
from pcgc.io.export import Export, reading_envelope
from pcgc.io.names import AXES, NORMALS, say_degrees
from pcgc.io.suffixes import TABLE_SUFFIXES
from pcgc.io.table.layout import COMMENT_MARKS
from pcgc.io.table.style import REMARKS, TableStyle
from pcgc.io.text.counts import recounted
from pcgc.io.text.output import Spelling, quoted, write_rows
from pcgc.layout import Fit

_DEGREES = ("longitude", "latitude", "height")
_FIXED_COLUMNS = (".pts", ".xyzn", ".xyzrgb")  # programs know these by their places, and expect no heading
_MEAN_TRACK = re.compile(r", mean track length: \S+")  # after the number of points, in COLMAP's heading


def write(file: BinaryIO, source: Source, suffix: str) -> tuple[str, ...]:
    layout, envelope = source.layout, source.layout.envelope
    is_table = layout.suffix in TABLE_SUFFIXES
    with Export(source, suffix) as export:
        with reading_envelope():
            old = TableStyle.of(envelope) if is_table and envelope.head else TableStyle()
        columns = single_values(printable(_columns(export, suffix), layout))
        source = export.source(
            [each for each in columns if is_table or each.field.type[1] != "S" or export.always(each, _is_one_line)]
        )
        names = [field.name for field in source.layout.fields]
        style = old if export.is_own and envelope.head else _usual_style(suffix)
        carried = _carried(export, old, style, names, suffix)

        old = replace(old, above=_brought_up_to_date(old, carried, layout.count))
        if names == style.names:
            left_out = set() if "comments" in carried else set(old.comments)
            above = [line for line in old.above if line not in left_out]
        else:
            above = [_as_comment(line) for line in old.comments if "comments" in carried]
            above += _heading(names, style, suffix)
        if not layout.count and not above:
            above = ["# " + " ".join(names)]  # a file of no bytes looks like a failed copy, and is refused as one
        above += [str(layout.count)] * style.counted
        file.writelines(line.encode(errors="surrogateescape") + b"\n" for line in above)
        write_rows(file, source, style.spelling, _row_ends(old, carried, layout.count))
        return export.lost(carried)


def _usual_style(suffix: str) -> TableStyle:
    return TableStyle(counted=suffix == ".pts", spelling=Spelling("," if suffix == ".csv" else " "))


def _carried(export: Export, old: TableStyle, style: TableStyle, names: list[str], suffix: str) -> list[str]:
    """What of the old file's envelope goes into the new one."""
    has_same_rows = style is old and export.layout.envelope.fit != Fit.OTHER_ROWS
    fits = {
        "comments": style is old or suffix not in (".csv", *_FIXED_COLUMNS),
        REMARKS: has_same_rows,
        "tracks": has_same_rows and names == old.names and len(old.tracks) == export.layout.count,
    }
    return [item for item in old.holds if fits[item] and export.carries(item)]


def _brought_up_to_date(old: TableStyle, carried: list[str], count: int) -> list[str]:
    """The lines above the rows, with what they say of the rows made true."""
    lines = old.above if old.stated_count is None else [recounted(line, old.stated_count, count) for line in old.above]
    return [_MEAN_TRACK.sub("", line) for line in lines] if any(old.tracks) and "tracks" not in carried else lines


def _row_ends(old: TableStyle, carried: list[str], count: int) -> list[bytes]:
    ends = [f" {track}" for track in old.tracks] if "tracks" in carried else [""] * (count if REMARKS in carried else 0)
    remarks = old.remarks if REMARKS in carried else {}
    return [(end + remarks.get(row, "")).encode(errors="surrogateescape") for row, end in enumerate(ends)]


def _columns(export: Export, suffix: str) -> list[Column]:
    layout = export.layout
    is_table = layout.suffix in TABLE_SUFFIXES
    in_degrees = layout.geographic and layout.angle_unit == 1  # as which longitudes and latitudes are read
    keeps_names = in_degrees and say_degrees(layout.axes)
    if export.is_own and not layout.scaled_by and keeps_names == in_degrees:
        return export.all_stored()
    height = _DEGREES[2] + "_ft" * (layout.height_unit < 1)
    names = layout.axes if keeps_names else (*_DEGREES[:2], height) if in_degrees else AXES
    # PTS begins with its count, so it has no heading.
    axes = export.axes(AXES if suffix == ".pts" else names, as_decimals=True)
    if suffix == ".pts":
        return axes + export.intensity() + export.byte_colours()[:3]
    if suffix == ".xyzn":
        return axes + export.normals(NORMALS)
    if suffix == ".xyzrgb":  # Open3D's colours are from 0 to 1
        return axes + [_from_0_to_1(each) for each in export.byte_colours()[:3]]
    return export.with_rest(axes + (export.colours() if len(roles.colour_names(layout)) == 1 and not is_table else []))


def _heading(names: list[str], style: TableStyle, suffix: str) -> list[str]:
    spelling = style.spelling
    cells = (quoted(" ".join(name.split()).encode(), spelling.delimiter).decode() for name in names)
    line = spelling.delimiter.join(cells)
    if style.heading is not None or suffix == ".csv":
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
