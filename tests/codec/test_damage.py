import tracemalloc

import numpy as np
import pytest
from support import far_blobs, repacked, sweep

import pcgc
from pcgc.errors import ModelError, PcgcError, StreamError
from pcgc.geometry.grid import Grid
from pcgc.limits import MAGIC
from pcgc.stream import container, wire


@pytest.fixture(scope="module")
def stream():
    return pcgc.encode(far_blobs(9), tile_size=2000)


def with_header(fields, version=1):
    header = MAGIC + wire.unsigned(version, len(fields)) + fields
    return header + wire.checksum(header)


def test_a_cut_at_any_length_is_refused(stream):
    for length in range(len(stream)):
        with pytest.raises(StreamError, match=r"cut short|empty"):
            pcgc.decode(stream[:length])


def test_a_change_to_any_byte_is_refused(stream):
    for place in range(len(stream)):
        for flip in (1, 128, 255):
            with pytest.raises(StreamError):
                pcgc.decode(stream[:place] + bytes([stream[place] ^ flip]) + stream[place + 1 :])


def test_foreign_and_trailing_bytes_are_refused(stream):
    with pytest.raises(StreamError, match="not a pcgc stream"):
        pcgc.decode(b"ply\nformat ascii 1.0\n")
    with pytest.raises(StreamError, match="followed by 3 bytes"):
        pcgc.decode(stream + b"end")


def test_a_newer_format_or_another_model_is_named(stream):
    with pytest.raises(StreamError, match="format 2 and needs a newer release"):
        pcgc.decode(with_header(b"anything", version=2))
    with pytest.raises(ModelError, match=r"needs model deadbeef.*--model"):
        pcgc.decode(repacked(stream, model_hash=bytes.fromhex("deadbeef")))


def test_an_unknown_section_is_skipped_only_if_it_is_optional(stream):
    sections = container.unpack(stream).tiles[0].sections
    assert np.array_equal(pcgc.decode(repacked(stream, {"sections": sections | {200: b"colour"}})), pcgc.decode(stream))
    with pytest.raises(StreamError, match="type 9, which needs a newer release"):
        pcgc.decode(repacked(stream, {"sections": sections | {9: b"vital"}}))


@pytest.mark.parametrize(
    "changes",
    [
        {"input_points": 2**40},
        {"input_points": 1},
        {"tile": {"voxels": 2**40}},
        {"tile": {"high": (2**55, 9, 9)}},
        {"cube_size": 0},
        {"grid": Grid(step=(0.0,) * 3)},
        {"grid": Grid(step=(1e308,) * 3)},
        {"grid": Grid(offset=(np.nan,) * 3)},
        {"grid": Grid(scale=-1.0)},
    ],
    ids=str,
)
def test_false_claims_under_valid_checksums_are_refused_before_decoding(stream, changes):
    with pytest.raises(StreamError, match="malformed"):
        container.unpack(repacked(stream, **changes))


@pytest.mark.parametrize("tile", [{"voxels": 5}, {"voxels": 9999}, {"mode": 77}], ids=str)
def test_a_tile_that_is_not_what_it_claims_is_refused(stream, tile):
    with pytest.raises(StreamError, match="malformed"):
        pcgc.decode(repacked(stream, tile))


@pytest.mark.parametrize("points", [far_blobs(7), sweep(3, 60)], ids=["dense", "sparse"])
def test_altered_sections_under_valid_checksums_never_crash(points):
    stream, random, refused = pcgc.encode(points), np.random.default_rng(0), 0
    sections = container.unpack(stream).tiles[0].sections
    for kind, body in sections.items():
        for altered in (b"", body[:-1], b"\xff" * 8, b"\0" * 64, *(random.bytes(len(body) or 4) for _ in range(3))):
            try:
                assert len(pcgc.decode(repacked(stream, {"sections": sections | {kind: altered}}))) > 0
            except PcgcError:
                refused += 1
    assert refused >= 7


def test_a_tall_pyramid_needs_no_more_memory_than_a_short_one():
    def peak(stride):
        stream = pcgc.encode(np.indices((10, 10, 10)).reshape(3, -1).T * stride, lossless=True)
        tracemalloc.start()
        try:
            pcgc.decode(stream, threads=1)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(2**30) < 1.3 * peak(2**6)
