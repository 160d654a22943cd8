import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from support import far_blobs, opened, records_of, repacked, scan, sweep

import pcgc
from pcgc.errors import ModelError, PcgcError, StreamError
from pcgc.geometry.grid import Grid
from pcgc.layout import Envelope, Field
from pcgc.limits import FORMAT_VERSION, MAGIC
from pcgc.stream import wire
from pcgc.stream.header import Flag, FrameSection
from pcgc.stream.parts import HeaderSection


@pytest.fixture(scope="module")
def stream():
    return pcgc.encode(far_blobs(9), quality=5, tile_size=2000)


@pytest.fixture(scope="module")
def chunked():
    """A scan in two chunks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pcgc.codec.chunks.encoder.run_length", lambda count, layout: 12)
        return pcgc.encode(scan(2, 12))


@pytest.fixture(params=["stream", "chunked"])
def either(request):
    return request.getfixturevalue(request.param)


def with_header(fields, version=FORMAT_VERSION):
    header = MAGIC + wire.unsigned(version, len(fields)) + fields
    return header + wire.checksum(header)


def with_header_sections(stream, changes):
    reader = wire.Reader(stream[len(MAGIC) + 1 :])
    sections = wire.Reader(reader.take(reader.unsigned())).sections(set(HeaderSection))
    return with_header(wire.sections(sections | changes)) + reader.take(reader.remaining)[wire.CHECKSUM_BYTES :]


def test_a_cut_at_any_length_is_refused(either):
    for length in range(len(either)):
        with pytest.raises(StreamError, match=r"cut short|empty"):
            pcgc.decode(either[:length])


def test_a_change_to_any_byte_is_refused(either):
    for place in range(len(either)):
        for flip in (1, 128):
            with pytest.raises(StreamError):
                pcgc.info(either[:place] + bytes([either[place] ^ flip]) + either[place + 1 :])
    with pytest.raises(StreamError, match="fails its checksum"):
        pcgc.decode(either[:-9] + bytes([either[-9] ^ 1]) + either[-8:])


def test_frames_cannot_change_places(chunked):
    second = opened(chunked).header.sizes[1] + wire.CHECKSUM_BYTES
    header = repacked(chunked, sections=opened(chunked).sections(1))[: -2 * second]
    with pytest.raises(StreamError, match="chunk 1 fails its checksum"):
        pcgc.decode(header + chunked[-second:] * 2)


def test_foreign_and_trailing_bytes_are_refused(stream):
    with pytest.raises(StreamError, match="not a pcgc stream"):
        pcgc.decode(b"ply\nformat ascii 1.0\n")
    with pytest.raises(StreamError, match="followed by 3 bytes"):
        pcgc.decode(stream + b"end")


def test_a_newer_format_or_another_model_is_named(stream):
    with pytest.raises(StreamError, match=f"format {FORMAT_VERSION + 1} and needs a newer release"):
        pcgc.decode(with_header(b"anything", version=FORMAT_VERSION + 1))
    with pytest.raises(ModelError, match=r"needs model deadbeef.*--model"):
        pcgc.decode(
            repacked(
                stream, voxel_coding=replace(opened(stream).header.voxel_coding, model_hash=bytes.fromhex("deadbeef"))
            )
        )


@pytest.mark.parametrize(
    ("add", "optional", "vital"),
    [(with_header_sections, 128, 127), (lambda stream, more: repacked(stream, sections=more), 16, 15)],
    ids=["header", "frame"],
)
def test_an_unknown_section_is_skipped_only_if_it_is_optional(either, add, optional, vital):
    assert np.array_equal(pcgc.decode(add(either, {optional: b"a remark"})), pcgc.decode(either))
    with pytest.raises(StreamError, match=f"type {vital}, which needs a newer release"):
        pcgc.decode(add(either, {vital: b"vital"}))


@pytest.mark.parametrize(
    "changes",
    [
        {"input_points": 2**40},
        {"input_points": 1},
        {"frame": {"voxels": 2**40}},
        {"frame": {"high": (2**55, 9, 9)}},
        {"flags": Flag.REPEATS, "frame": {"repeats": 2**30}},
        {"flags": Flag.RAW_AXES},
        {"grid": None},
        {"grid": Grid(decimals=99)},
        {"grid": Grid(step=(0.0,) * 3)},
        {"grid": Grid(step=(1e308,) * 3)},
        {"grid": Grid(offset=(np.nan,) * 3)},
        {"grid": Grid(scale=-1.0)},
    ],
    ids=str,
)
def test_false_claims_under_valid_checksums_are_refused_before_decoding(stream, changes):
    with pytest.raises(StreamError, match="malformed"):
        opened(repacked(stream, **changes))


@pytest.mark.parametrize(
    "changes",
    [
        {"input_points": 25},
        {"frame": {"records": 0}},
        {"frame": {"records": 2**21}},
        {"frame": {"low": (np.nan,) * 3}},
        {"grid": None, "flags": Flag.EXACT},
    ],
    ids=str,
)
def test_false_claims_of_a_scan_are_refused_before_decoding(chunked, changes):
    with pytest.raises(StreamError, match="malformed"):
        opened(repacked(chunked, **changes))


@pytest.mark.parametrize(
    "field",
    [Field("x", "<f4"), Field("", "<f4"), Field("a", "|O"), Field("a", "<f4", 0), Field("a", "<f8", 2**40)],
    ids=str,
)
def test_a_field_that_no_record_can_have_is_refused(chunked, field):
    layout = opened(chunked).header.layout
    with pytest.raises(StreamError, match="malformed"):
        opened(repacked(chunked, layout=replace(layout, fields=(*layout.fields, field))))


@pytest.mark.parametrize(
    "changes", [{"width": 5}, {"height_unit": 0.0}, {"axes": ("x", "x", "z")}, {"envelope": Envelope(fit=7)}], ids=str
)
def test_a_layout_that_contradicts_itself_is_refused(chunked, changes):
    with pytest.raises(StreamError, match="malformed"):
        opened(repacked(chunked, layout=replace(opened(chunked).header.layout, **changes)))


@pytest.mark.parametrize("claim", [5, 2**30, 2**40])
def test_the_rest_of_a_file_must_have_the_size_that_it_claims(chunked, claim):
    envelope = wire.unsigned(0, claim, 0, 0) + b"\x01\x00\x02abc\x00"  # LZMA2 of "abc"
    with pytest.raises(StreamError, match="the rest of its file"):
        opened(with_header_sections(chunked, {HeaderSection.ENVELOPE: envelope}))


def test_altered_headers_under_valid_checksums_never_crash(either):
    random, refused = np.random.default_rng(0), 0
    for kind in HeaderSection:
        for altered in (b"", b"\x01", b"\xff" * 8, b"\x01" * 24, random.bytes(8), random.bytes(48)):
            try:
                pcgc.info(stream := with_header_sections(either, {kind: altered}))
                pcgc.decode_cloud(stream, lod=2, region=[-9, -9, -9, 9, 9, 9])
            except PcgcError:
                refused += 1
    assert refused >= 30


@pytest.mark.parametrize("tile", [{"voxels": 5}, {"voxels": 9999}, {"mode": 77}], ids=str)
def test_a_tile_that_is_not_what_it_claims_is_refused(stream, tile):
    with pytest.raises(StreamError, match="malformed"):
        pcgc.decode(repacked(stream, tile))


@pytest.mark.parametrize(
    ("points", "options"),
    [
        (far_blobs(7), {"quality": 5}),
        (sweep(3, 60), {"geometry_only": True, "quality": 5, "cube_size": 64}),
        (records_of(far_blobs(7), label=np.arange(len(far_blobs(7)))), {"quality": 5}),
        (scan(3, 60), {"max_error": 0.01}),
    ],
    ids=["dense", "sparse", "voxels with a field", "scan"],
)
def test_altered_sections_under_valid_checksums_never_crash(points, options):
    stream, random, refused = pcgc.encode(points, **options), np.random.default_rng(0), 0
    sections = opened(stream).sections(0)
    for kind in FrameSection:
        body = sections[kind]
        for altered in (b"", body[:-1], b"\xff" * 8, b"\0" * 64, *(random.bytes(len(body) or 4) for _ in range(3))):
            try:
                assert len(pcgc.decode_cloud(repacked(stream, sections={kind: altered})).records) > 0
            except PcgcError:
                refused += 1
    assert refused >= 4


def test_a_tall_pyramid_needs_no_more_memory_than_a_short_one():
    def peak(stride):
        stream = pcgc.encode(
            np.indices((10, 10, 10)).reshape(3, -1).T * stride, lossless=True, geometry_only=True, cube_size=64
        )
        tracemalloc.start()
        try:
            pcgc.decode(stream, threads=1)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(2**30) < 1.3 * peak(2**6)
