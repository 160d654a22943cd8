"""How records are cut into runs, and what holds a frame to what it must decode to."""

import numpy as np
import pytest
from support import blob, opened, painted, records_of, scan

import pcgc
from pcgc.codec.colour import yuv
from pcgc.codec.frames import run_length
from pcgc.errors import StreamError
from pcgc.layout import Field, Layout
from pcgc.stream import format_3, wire
from pcgc.stream.header import FrameSection

AXES = tuple(Field(axis, "<f4") for axis in "xyz")


def coloured(points):
    return records_of(points, **dict(zip(("red", "green", "blue"), painted(points).T, strict=True)))


@pytest.mark.parametrize(
    ("count", "width", "more_bytes", "length"),
    [(2**18, 0, 1, 2**18), (2**18 + 2, 0, 1, 2**17 + 1), (640 * 480, 640, 1, 640 * 240), (2**16, 0, 1012, 2**15)],
)
def test_runs_are_even_shares_within_the_limits(count, width, more_bytes, length):
    layout = Layout((*AXES, Field("more", "|u1", more_bytes)), ("x", "y", "z"), count, width)
    assert run_length(count, layout) == length


@pytest.mark.parametrize("records", [coloured(blob(9) + 20), coloured(blob(9) / 7)], ids=["tile", "chunk"])
def test_a_faulty_decoder_of_lossy_colours_is_caught(monkeypatch, records):
    stream, to_rgb = pcgc.encode(records, colour_quality=5), yuv.to_rgb
    monkeypatch.setattr(yuv, "to_rgb", lambda *arguments: to_rgb(*arguments)[::-1])
    with pytest.raises(StreamError, match="other points than it held"):
        pcgc.decode_cloud(stream)


def test_a_tile_wider_than_32_bits_keeps_its_fields():
    points = np.vstack([blob(6), blob(6, (2**40, 0, 0))])
    records = records_of(points, "<f8", red=np.arange(len(points), dtype="u1"))
    stream = pcgc.encode(records, voxel_size=1, lossless=True, any_order=True, fast=True, verify=True)
    assert np.array_equal(np.sort(pcgc.decode_cloud(stream).records), np.sort(records))


def test_a_lossy_tiles_checksum_costs_no_more_than_its_mask_saves():
    sections = opened(pcgc.encode(blob(30) + 64)).sections(0)
    unchecked = sections | {FrameSection.CHECKSUM: b""}
    assert len(sections[FrameSection.CHECKSUM]) == 4
    assert len(format_3.write_frame(sections)) <= len(wire.sections(unchecked))


def test_the_bytes_of_every_field_are_told_though_the_last_are_left_out():
    records = records_of(np.arange(900).reshape(-1, 3), noise=scan()["intensity"][:300], flat=np.ones(300, "u1"))
    sizes = pcgc.info(pcgc.encode(records))["field_bytes"]
    assert list(sizes) == ["x", "y", "z", "noise", "flat"] and sizes["flat"] == 0 and sizes["noise"] > 200
