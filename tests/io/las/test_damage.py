"""Damaged LAZ is refused, and sound files with odd headers are read."""

import io
import struct
from pathlib import Path

import laspy
import lazrs
import numpy as np
import pytest

from pcgc.errors import InputError
from pcgc.io import read, write
from pcgc.io.las import compression
from pcgc.io.las.header import Header, head_size
from pcgc.io.las.layers import LayeredChunk

DATA = Path(__file__).parents[1] / "data"
LEGACY_COUNT, COUNT = (107, "<I"), (247, "<Q")


def survey(point_format, count=600, *, compress=True, evlrs=()):
    rng = np.random.default_rng(0)
    las = laspy.LasData(laspy.LasHeader(point_format=point_format, version="1.4"))
    las.X, las.Y, las.Z = rng.integers(-40, 41, (3, count)).cumsum(axis=1)
    las.gps_time = np.arange(count) / 1000
    for name in {"intensity", "user_data", "red", "nir"} & set(las.point_format.dimension_names):
        las[name] = np.arange(count) % 100 + np.random.default_rng(len(name)).integers(0, 9, count)
    las.evlrs = laspy.vlrs.vlrlist.VLRList(evlrs)
    file = io.BytesIO()
    las.write(file, do_compress=compress)
    return bytearray(file.getvalue())


def table_of(content):
    return struct.unpack_from("<q", content, head_size(content))[0]


def with_layers(content, change):
    """A file of one layered chunk, with `change` applied to its list of layers."""
    start = head_size(content)
    description = compression.Description.parse(Header.parse(bytes(content[:start])).vlrs[-1].data)
    chunk = LayeredChunk.parse(bytes(content[start + 8 :]), description)
    change(chunk.layers)
    packed, table = chunk.packed(), io.BytesIO()
    lazrs.write_chunk_table(table, [(chunk.points, len(packed))], lazrs.LazVlr(description.packed()))
    return content[:start] + struct.pack("<q", start + 8 + len(packed)) + packed + table.getvalue()


@pytest.mark.parametrize("kind", [1, 3, 6, 8, "pointwise.laz", "item_v4.laz"])
def test_a_flipped_bit_is_nearly_always_refused(save, kind):
    content = survey(kind) if isinstance(kind, int) else (DATA / kind).read_bytes()
    records, unseen = read(save("a.laz", content)).records.tobytes(), 0
    for bit in np.random.default_rng(0).integers(8 * (head_size(content) + 50), 8 * len(content), 60):
        damaged = bytearray(content)
        damaged[bit // 8] ^= 1 << bit % 8
        try:
            unseen += read(save("a.laz", damaged)).records.tobytes() != records
        except InputError:
            continue
    assert unseen <= 2  # these layers are so short that a few end in the right place by chance


@pytest.mark.parametrize("place", [0, 1, 4, 6, 8, 9, 10])
def test_a_layer_with_one_unread_byte_is_refused(save, refusal, place):
    def lengthen(layers):
        assert layers[place]
        layers[place] += b"\0"

    assert "ends in the wrong place" in refusal(save("a.laz", with_layers(survey(8), lengthen)))


def test_a_layer_that_lazrs_would_have_written_otherwise_is_sound(save):
    def end_otherwise(layers):
        layers[1] = layers[1][:-1] + b"\1"

    content = survey(6)
    assert np.array_equal(
        read(save("a.laz", with_layers(content, end_otherwise))).records, read(save("b.laz", content)).records
    )


def test_an_unchunked_file_may_have_bytes_after_its_points_but_not_points(save, refusal):
    content = bytearray((DATA / "pointwise.laz").read_bytes())
    assert len(read(save("a.laz", content + b"an appended index")).records) == 600
    struct.pack_into("<I", content, LEGACY_COUNT[0], 500)
    assert "not the 500 that its header claims" in refusal(save("a.laz", content))


@pytest.mark.parametrize("suffix", [".las", ".laz"])
@pytest.mark.parametrize("evlrs", [[], [laspy.VLR("user", 1, record_data=b"kept")]], ids=len)
@pytest.mark.parametrize("false_count", [500, 700])
@pytest.mark.parametrize(("true", "false"), [(LEGACY_COUNT, COUNT), (COUNT, LEGACY_COUNT)])
def test_of_two_counts_the_true_one_is_taken(save, tmp_path, suffix, evlrs, false_count, true, false):
    content = survey(1, compress=suffix == ".laz", evlrs=evlrs)
    struct.pack_into(true[1], content, true[0], 600)
    struct.pack_into(false[1], content, false[0], false_count)
    cloud = read(save(f"a{suffix}", content))
    same, other = tmp_path / f"b{suffix}", tmp_path / ("b.las" if suffix == ".laz" else "b.laz")
    write(same, cloud)
    write(other, cloud)
    assert same.read_bytes() == content
    las = laspy.read(other)
    assert (len(las), [evlr.record_data for evlr in las.evlrs]) == (600, [b"kept"] * len(evlrs))


def test_layered_items_of_version_2_are_version_3(save):
    content = survey(7)
    records = read(save("a.laz", content)).records
    for item in (1, 2):
        struct.pack_into("<H", content, head_size(content) - 6 * item + 4, 2)
    assert np.array_equal(read(save("a.laz", content)).records, records)


@pytest.mark.parametrize(("point_format", "count"), [(1, 200), (6, 200), (6, 50_010), (1, 50_010)])
def test_a_blank_table_of_chunks_is_done_without_or_named(save, refusal, point_format, count):
    content = survey(point_format, count)
    blank = save("blank.laz", content[: table_of(content)].ljust(len(content), b"\0"))
    if (point_format, count) == (1, 50_010):
        assert "table of its compressed chunks is damaged" in refusal(blank)
    else:
        assert np.array_equal(read(blank).records, read(save("a.laz", content)).records)


@pytest.mark.parametrize("version", [(2, 9), (2, 0), (0, 2), (1, 6)])
def test_a_version_that_does_not_exist_is_refused(save, refusal, version):
    content = survey(1, compress=False)
    content[24:26] = version
    assert "LAS {}.{},".format(*version) in refusal(save("a.las", content))
