"""The names and types of a record's fields, as a header holds them."""

import re

from pcgc import limits
from pcgc.layout import Field, Layout
from pcgc.stream import wire

# Each of these takes one byte. The format fixes the list.
WORDS = (
    *("", ".ply", ".pcd", ".las", ".laz", ".bin", ".pcd.bin", ".npy", ".xyz", ".csv", ".txt", ".pts", ".obj", ".off"),
    *("<f4", "<f8", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", ">f4", ">f8"),
    *("x", "y", "z", "X", "Y", "Z", "red", "green", "blue", "alpha", "rgb", "rgba", "nx", "ny", "nz"),
    *("normal_x", "normal_y", "normal_z", "intensity", "ring", "return_number", "number_of_returns"),
    *("scan_direction_flag", "edge_of_flight_line", "classification", "synthetic", "key_point", "withheld", "overlap"),
    *("scanner_channel", "scan_angle_rank", "scan_angle", "user_data", "point_source_id", "gps_time", "nir"),
    *("comments", "faces", "viewpoint"),
)
_AXES = ("x", "y", "z")
_TYPE = re.compile(r"[<>]([iu][248]|f[248])|\|([iub]1|S[1-9][0-9]{0,6})")


def write_word(word: str) -> bytes:
    if word in WORDS:
        return wire.unsigned(2 * WORDS.index(word))
    spelt = word.encode(errors="surrogatepass")
    return wire.unsigned(2 * len(spelt) + 1) + spelt


def _section(fields: tuple[Field, ...], axes: tuple[str, ...]) -> bytes:
    names = [field.name for field in fields]
    return wire.unsigned(*map(names.index, axes)) + b"".join(
        write_word(field.name) + write_word(field.type) + wire.unsigned(field.count) for field in fields
    )


# What an absent section stands for.
FORMAT_1_SECTION, USUAL_SECTION = (_section(tuple(Field(a, type) for a in _AXES), _AXES) for type in ("<f8", "<f4"))


def write_fields(layout: Layout) -> bytes:
    section = _section(layout.fields, layout.axes)
    return b"" if section == USUAL_SECTION else section


def fault_of(fields: tuple[Field, ...] | list[Field]) -> str | None:
    """Why an encoder must refuse these fields, if it must."""
    for field in fields:
        if not (field.name and field.count > 0 and _TYPE.fullmatch(field.type)):
            return f"the field {field.name[:40]!r} has a type, {field.type[:20]!r}, that a stream cannot hold"
    if len({field.name for field in fields}) < len(fields):
        return "two fields have the same name"
    if len(fields) > limits.MAX_FIELDS or sum(field.size for field in fields) > limits.MAX_RECORD_BYTES:
        return f"a record may have {limits.MAX_FIELDS:,} fields and {limits.MAX_RECORD_BYTES:,} bytes, and no more"
    return None
