"""Streams with one fault each, made from the golden ones. Faults that format 1 can have too are in its own folder."""

import math
from collections.abc import Iterator, Mapping

from repacking import Unpacked, header_sections, with_header_sections

from pcgc import limits
from pcgc.layout import Field
from pcgc.stream import container, wire
from pcgc.stream.fields import WORDS, write_word
from pcgc.stream.header import Flag, FrameSection
from pcgc.stream.parts import HeaderSection

Invalid = tuple[str, bytes, str]  # the fault, the stream, and words that its refusal must hold


def invalid_streams(valid: Mapping[str, bytes]) -> Iterator[Invalid]:
    point, tiles = Unpacked.of(valid["one-point"]), Unpacked.of(valid["repeats-in-tiles"])
    yield from _framing(point)
    yield from _header_sections(point.packed(), valid["surface-quality-1"])
    yield "cut-in-patch", valid["own-bytes-kept-whole"][:-1], "ends within block 1 of its patch"
    runs = _runs(Unpacked.of(valid["colours-lossless"]))
    for name, unpacked, cause in [*_layouts(point), *_chunks(point), *_checksums(valid), *runs, *_repeats(tiles)]:
        yield name, unpacked.packed(), cause


def _framing(point: Unpacked) -> Iterator[Invalid]:
    stream = Unpacked(point.with_header(frames=[*point.header.frames] * 2).header, [*point.bodies] * 2).packed()
    first, second = (container.pack_frame(point.bodies[0], number) for number in (0, 1))
    yield "cut-in-chunk", stream[:-1], "ends within chunk 2"
    yield "chunk-checksum", stream[:-1] + bytes([stream[-1] ^ 1]), "chunk 2 fails its checksum"
    yield "chunks-change-places", stream.removesuffix(first + second) + second + first, "chunk 1 fails its checksum"


def _header_sections(point: bytes, surface: bytes) -> Iterator[Invalid]:
    def coding(flags: int, suffix: bytes = write_word("")) -> dict[int, bytes]:
        return {HeaderSection.CODING: wire.unsigned(flags, 1) + suffix}

    def envelope(fit: int, size: int, content: bytes) -> dict[int, bytes]:
        return {HeaderSection.ENVELOPE: wire.unsigned(fit, size, 0, 0) + content}

    def crs(size: int, content: bytes) -> dict[int, bytes]:
        return {HeaderSection.LAS: wire.doubles(1, 1, 1, 0, 0, 0) + wire.unsigned(size) + content}

    three_stored_bytes = b"\x01\x00\x02abc\x00"  # in LZMA2
    chunks: dict[int, bytes] = {HeaderSection.CHUNKS: header_sections(point)[HeaderSection.CHUNKS]}
    faults: list[tuple[str, bytes, Mapping[int, bytes], str]] = [
        ("unknown-header-section", point, {127: b"?"}, "section of type 127"),
        ("unknown-flag", point, coding(1 << 20 | Flag.RAW_AXES), "coding settings"),
        ("voxels-on-no-grid", point, coding(128), "coding settings"),
        ("tiles-with-raw-axes", surface, coding(Flag.RAW_AXES), "coding settings"),
        ("tiles-and-chunks", surface, chunks, "both tiles and chunks"),
        ("unknown-word", point, coding(Flag.RAW_AXES, wire.unsigned(2 * len(WORDS))), "a name is neither"),
        ("name-not-in-utf-8", point, coding(Flag.RAW_AXES, b"\x03\xff"), "a name is neither"),
        ("short-colour-hash", surface, {HeaderSection.COLOUR_MODEL: b"?"}, "colours or normals is out of range"),
        ("unknown-colour-model", point, {HeaderSection.COLOUR_MODEL: bytes(4)}, "needs model 00000000"),
        ("rounded-normals-without-normals", point, {HeaderSection.NORMALS: b"\1\0\1\2"}, "records do not have"),
        ("octahedron-of-no-steps", point, {HeaderSection.NORMALS: b"\0\0\1\2"}, "colours or normals is out of range"),
        ("decimals-23", surface, {HeaderSection.DECIMALS: wire.unsigned(23, 0)}, "grid is out of range"),
        ("unit-zero", surface, {HeaderSection.UNITS: wire.doubles(0, 1, 1)}, "grid is out of range"),
        ("unknown-fit", point, envelope(3, 3, three_stored_bytes), "file is out of range"),
        ("envelope-too-large", point, envelope(0, limits.MAX_ENVELOPE_BYTES + 1, b""), "file is out of range"),
        ("envelope-not-lzma", point, envelope(0, 3, b"\x03abc"), "does not decompress"),
        ("envelope-shorter-than-claimed", point, envelope(0, 4, three_stored_bytes), "size that it claims"),
        ("envelope-longer-than-claimed", point, envelope(0, 2, three_stored_bytes), "size that it claims"),
        ("crs-too-large", point, crs(limits.MAX_CRS_BYTES + 1, b""), "reference system is out of range"),
        ("crs-not-lzma", point, crs(3, b"\x03abc"), "reference system does not decompress"),
        ("short-file-hash", point, {HeaderSection.ORIGINAL: bytes(31)}, "past the end"),
        ("empty-block-of-patch", point, {HeaderSection.ORIGINAL: bytes(37)}, "patch has an empty block"),
        ("preview-without-records", point, {HeaderSection.PREVIEW: wire.unsigned(0, 0)}, "claims 0 records"),
        ("preview-larger-than-its-cloud", point, {HeaderSection.PREVIEW: wire.unsigned(2, 0)}, "no sample"),
        ("preview-of-tiles", surface, {HeaderSection.PREVIEW: wire.unsigned(1, 0)}, "no sample"),
        ("catalogue-of-no-field", point, {HeaderSection.CATALOGUE: bytes(10) + wire.unsigned(3, 0, 0)}, "no number"),
        ("catalogue-short-of-entries", point, {HeaderSection.CATALOGUE: bytes(13)}, "past the end"),
        ("white-without-colours", point, {HeaderSection.WHITE: wire.unsigned(12)}, "cannot have the white"),
    ]
    return ((name, with_header_sections(stream, changes), cause) for name, stream, changes, cause in faults)


def _layouts(point: Unpacked) -> Iterator[tuple[str, Unpacked, str]]:
    x, y, z = point.header.layout.fields
    for name, field, cause in [
        ("complex-field", Field("c", "<c8"), "a stream cannot hold"),
        ("field-of-no-values", Field("c", "|u1", 0), "a stream cannot hold"),
        ("two-fields-of-one-name", x, "same name"),
        ("record-too-long", Field("c", "|u1", limits.MAX_RECORD_BYTES), "and no more"),
    ]:
        yield name, point.with_layout(fields=(x, y, z, field)), cause
    yield "axis-of-text", point.with_layout(fields=(x, y, Field(z.name, "|S8"))), "axes are not three fields"
    padded = point.with_layout(fields=(x, y, Field("#0", z.type)), axes=(x.name, y.name, "#0"))
    yield "axis-of-padding", padded, "axes are not three fields"
    yield "one-axis-twice", point.with_layout(axes=(x.name, x.name, z.name)), "axes are not three fields"
    yield "part-of-a-row", point.with_layout(width=2), "whole rows"
    yield "height-unit-zero", point.with_layout(height_unit=0.0), "unit of height"
    yield "angle-unit-zero", point.with_layout(angle_unit=0.0), "unit of angle"
    yield "more-points-than-records", point.with_header(input_points=2), "more points than it has records"
    yield "too-many-points", point.with_header(input_points=limits.MAX_POINTS + 1), "68,719,476,737 points"


def _chunks(point: Unpacked) -> Iterator[tuple[str, Unpacked, str]]:
    [[parameters, *fields]] = point.runs()[1]

    def with_blocks(*blocks: bytes) -> Unpacked:
        return point.with_runs(1, [blocks])

    wide = point.with_layout(fields=(*point.header.layout.fields, Field("c", "|u1", 1000)))
    yield "chunk-without-records", point.with_entry(records=0), "claims 0 records"
    yield "too-many-records-in-chunk", point.with_entry(records=limits.MAX_CHUNK_RECORDS + 1), "1,048,577 records"
    yield "too-many-bytes-in-chunk", wide.with_entry(records=limits.MAX_CHUNK_BYTES // 1024 + 1), "past the limit"
    yield "box-not-a-number", point.with_entry(low=(math.nan, 0, 0)), "not a number"
    yield "colours-without-a-model", point.with_section(FrameSection.COLOURS, b"?"), "records do not have"
    yield "normals-in-a-chunk", point.with_section(FrameSection.NORMALS, b"?"), "records do not have"
    yield "unknown-frame-section", point.with_section(15, b"?"), "section of type 15"
    yield "no-records-section", point.with_section(FrameSection.RECORDS, b""), "past the end"
    yield "no-parameters", with_blocks(b"", *fields), "past the end"
    yield "parameter-out-of-range", with_blocks(b"\x7f" + parameters[1:], *fields), "of its records is out of range"
    yield "parameters-to-spare", with_blocks(parameters + b"\0", *fields), "do not add up to its chunk"
    yield "block-to-spare", with_blocks(parameters, *fields, b"?"), "do not add up to its chunk"
    yield "components-short-of-a-record", wide, "do not add up to a record"
    yield "other-records-than-held", point.with_entry(records=2), "other records than it held"


def _checksums(valid: Mapping[str, bytes]) -> Iterator[tuple[str, Unpacked, str]]:
    for name, original in [
        ("other-voxels-than-held", "surface-quality-1"),
        ("other-fields-than-held", "colours-on-lossy-geometry"),
        ("other-colours-than-held", "las-with-lossy-colours"),
    ]:
        yield (
            name,
            Unpacked.of(valid[original]).with_section(FrameSection.CHECKSUM, b"sum?"),
            "other points than it held",
        )
    tile = Unpacked.of(valid["surface-quality-1"])
    yield "tile-without-a-checksum", tile.with_section(FrameSection.CHECKSUM, b""), "other points than it held"


def _runs(tile: Unpacked) -> Iterator[tuple[str, Unpacked, str]]:
    length, runs = tile.runs()
    yield "run-of-no-records", tile.with_runs(0, runs), "claims 0 records"
    yield "run-to-spare", tile.with_runs(length, runs * 2), "runs do not add up"
    yield "raster-along-no-axis", tile.with_section(FrameSection.RASTER, b"\3"), "raster order is out of range"


def _repeats(tiles: Unpacked) -> Iterator[tuple[str, Unpacked, str]]:
    def one_repeat(*rows: int) -> Unpacked:
        claims = tiles.with_entry(repeats=1).with_header(flags=Flag.REPEATS)
        return claims.with_section(FrameSection.REPEATS, wire.rising(rows))

    yield "more-repeats-than-claimed", one_repeat(1, 2), "repeats that it claims"
    yield "first-record-a-repeat", one_repeat(0), "repeats that it claims"
    yield "repeat-past-last-record", one_repeat(1 << 20), "does not exist"
    yield "more-repeats-than-bytes", tiles.with_entry(repeats=1 << 20), "more records than it can hold"
