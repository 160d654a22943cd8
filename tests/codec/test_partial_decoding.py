import numpy as np
import pytest
from support import blob, calls_to, distinct, far_blobs, records_of, same_set, scan, sweep

import pcgc
from pcgc.codec.surface.voxels import occupancy as skeleton
from pcgc.codec.surface.voxels.tile import TileCodec
from pcgc.errors import OptionError
from pcgc.nets.transforms import SynthesisStage
from pcgc.stream.container import Stream


@pytest.mark.parametrize("options", [{"quality": 5}, {"quality": 1}, {"lossless": True}], ids=str)
def test_a_region_is_the_full_decode_inside_a_closed_box_and_skips_other_tiles(options, monkeypatch):
    stream = pcgc.encode(far_blobs(), tile_size=4000, cube_size=16, **options)
    full = pcgc.decode(stream)
    low, high = np.array([690, -5, -100]), np.array([720, 10, 100])
    decoded_tiles = calls_to(monkeypatch, TileCodec, "decode")
    part = pcgc.decode(stream, region=[*low, *high])
    assert np.array_equal(part, full[((full >= low) & (full <= high)).all(axis=1)])
    assert (part[:, 0] == 690).any() and (part[:, 0] == 720).any()
    assert 0 < len(decoded_tiles) <= pcgc.info(stream)["tiles"] / 2
    assert pcgc.decode(stream, region=[300, 0, 0, 301, 1, 1]).shape == (0, 3)


@pytest.mark.parametrize("options", [{"quality": 5}, {"lossless": True}, {"max_error": 1.5}], ids=str)
def test_a_level_of_detail_gives_the_centres_of_the_full_decodes_cells(options):
    stream = pcgc.encode(far_blobs(20), tile_size=4000, cube_size=8, **options)
    full = pcgc.decode(stream)
    for lod in (1, 2, 3, 6, 12):
        assert same_set(pcgc.decode(stream, lod=lod), distinct(full // 2**lod) * 2**lod + (2**lod - 1) / 2)


def test_a_level_of_detail_skips_the_finer_levels(monkeypatch):
    lossless, lossy = pcgc.encode(blob(20), lossless=True), pcgc.encode(far_blobs(20), quality=5)
    levels, stages = calls_to(monkeypatch, skeleton, "_code_level"), calls_to(monkeypatch, SynthesisStage, "predict")
    pcgc.decode(lossless, lod=3)
    assert min(call[2].height for call in levels) == 4
    pcgc.decode(lossy, lod=1)
    assert min(call[2].height for call in stages) == 2


@pytest.mark.parametrize("options", [{}, {"max_error": 0.02}], ids=str)
@pytest.mark.parametrize("lod", [0, 4])
def test_a_region_of_a_scan_has_whole_records_and_reads_only_the_chunks_that_it_touches(
    short_chunks, monkeypatch, options, lod
):
    stream = pcgc.encode(scan(), **options)
    full = pcgc.decode_cloud(stream, lod=lod)
    low, high = np.array([1, 1, -9]), np.append(full.points[:, :2].max(axis=0), 9)
    read = calls_to(monkeypatch, Stream, "sections")
    part = pcgc.decode_cloud(stream, region=[*low, *high], lod=lod)
    assert 0 < len(read) <= len(scan()) / short_chunks / 2
    inside = full.records[((full.points >= low) & (full.points <= high)).all(axis=1)]
    assert len(inside) > 100 and np.array_equal(np.sort(part.records), np.sort(inside))
    assert lod or np.array_equal(part.records, inside)


def test_a_level_of_detail_of_a_scan_has_a_record_for_each_cell_with_its_mean_colour(short_chunks):
    random = np.random.default_rng(0)
    points, (red, green, blue) = random.integers(-200, 200, (3000, 3)), random.integers(0, 256, (3, 3000), "u1")
    records = records_of(points, "<i4", red=red, green=green, blue=blue, row=np.arange(3000))
    preview = pcgc.decode_cloud(pcgc.encode(records), lod=7)
    assert same_set(preview.points, points // 128 * 128 + 63.5)
    for centre, record in zip(preview.points, preview.records, strict=True):
        inside = (abs(points - centre) < 64).all(axis=1)
        assert (record["red"], record["row"]) == (np.rint(red[inside].mean()), inside.argmax())


def test_floats_on_no_grid_have_levels_of_detail_too():
    stream = pcgc.encode(sweep())
    counts = [len(pcgc.decode(stream, lod=lod)) for lod in (0, 12, 14)]
    assert counts[0] > counts[1] > counts[2] > 0


@pytest.mark.parametrize("options", [{"lod": -1}, {"region": [1, 0, 0, 0, 1, 1]}, {"region": [np.nan] * 6}], ids=str)
def test_bad_options_are_refused(options):
    with pytest.raises(OptionError):
        pcgc.decode(pcgc.encode([[1, 2, 3]]), **options)
