"""The names and types of a record's fields, as a header holds them."""

import re

from pcgc import limits
from pcgc.layout import Field, Layout
from pcgc.roles import PADDING_PREFIX
from pcgc.stream import wire
from pcgc.stream.wire import Reader, malformed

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
_USUAL = (Field("x", "<f4"), Field("y", "<f4"), Field("z", "<f4")), ("x", "y", "z")
_TYPE = re.compile(r"[<>]([iu][248]|f[248])|\|([iub]1|S[1-9][0-9]{0,6})")


def write_word(word: str) -> bytes:
    if word in WORDS:
        return wire.unsigned(2 * WORDS.index(word))
    spelt = word.encode(errors="surrogatepass")
    return wire.unsigned(2 * len(spelt) + 1) + spelt


def read_word(reader: Reader) -> str:
    number, is_spelt = divmod(reader.unsigned(), 2)
    try:
        return reader.take(number).decode(errors="surrogatepass") if is_spelt else WORDS[number]
    except (IndexError, UnicodeDecodeError):
        raise malformed("a name is neither a known one nor UTF-8") from None


def write_fields(layout: Layout) -> bytes:
    if (layout.fields, layout.axes) == _USUAL:
        return b""
    names = [field.name for field in layout.fields]
    return wire.unsigned(*map(names.index, layout.axes)) + b"".join(
        write_word(field.name) + write_word(field.type) + wire.unsigned(field.count) for field in layout.fields
    )


def read_fields(body: bytes) -> tuple[tuple[Field, ...], tuple[str, str, str]]:
    """The fields, and the names of the axes."""
    if not body:
        return _USUAL
    reader, fields = Reader(body), list[Field]()
    places = [reader.unsigned() for _ in range(3)]
    while reader.remaining:
        fields.append(Field(read_word(reader), read_word(reader), reader.unsigned()))
    if cause := fault_of(fields):
        raise malformed(cause)
    axes = [fields[place] for place in dict.fromkeys(places) if place < len(fields)]
    if len(axes) < 3 or any(
        each.count > 1 or each.type[1] not in "iuf" or each.name[0] == PADDING_PREFIX for each in axes
    ):
        raise malformed("its axes are not three fields of one number each")
    return tuple(fields), (axes[0].name, axes[1].name, axes[2].name)


def fault_of(fields: tuple[Field, ...] | list[Field]) -> str | None:
    """Why the format cannot hold these fields, if it cannot."""
    for field in fields:
        if not (field.name and field.count > 0 and _TYPE.fullmatch(field.type)):
            return f"the field {field.name[:40]!r} has a type, {field.type[:20]!r}, that a stream cannot hold"
    if len({field.name for field in fields}) < len(fields):
        return "two fields have the same name"
    if len(fields) > limits.MAX_FIELDS or sum(field.size for field in fields) > limits.MAX_RECORD_BYTES:
        return f"a record may have {limits.MAX_FIELDS:,} fields and {limits.MAX_RECORD_BYTES:,} bytes, and no more"
    return None
