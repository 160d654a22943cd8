import numpy as np
import pytest
from support import blob, distinct, far_blobs, same_set

import pcgc
from pcgc.codec.voxels import occupancy as skeleton
from pcgc.codec.voxels.tile import TileCodec
from pcgc.errors import OptionError
from pcgc.nets.transforms import SynthesisStage


def calls_to(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(arguments) or original(*arguments))
    return calls


@pytest.mark.parametrize("options", [{}, {"quality": 1}, {"lossless": True}], ids=str)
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


@pytest.mark.parametrize("options", [{}, {"lossless": True}, {"max_error": 1.5}], ids=str)
def test_a_level_of_detail_gives_the_centres_of_the_full_decodes_cells(options):
    stream = pcgc.encode(far_blobs(20), tile_size=4000, cube_size=8, **options)
    full = pcgc.decode(stream)
    for lod in (1, 2, 3, 6, 12):
        assert same_set(pcgc.decode(stream, lod=lod), distinct(full // 2**lod) * 2**lod + (2**lod - 1) / 2)


def test_a_level_of_detail_skips_the_finer_levels(monkeypatch):
    lossless, lossy = pcgc.encode(blob(20), lossless=True), pcgc.encode(far_blobs(20))
    levels, stages = calls_to(monkeypatch, skeleton, "_code_level"), calls_to(monkeypatch, SynthesisStage, "predict")
    pcgc.decode(lossless, lod=3)
    assert min(call[2].height for call in levels) == 4
    pcgc.decode(lossy, lod=1)
    assert [call[2].height for call in stages] == [2]


@pytest.mark.parametrize("options", [{"lod": -1}, {"region": [1, 0, 0, 0, 1, 1]}, {"region": [np.nan] * 6}], ids=str)
def test_bad_options_are_refused(options):
    with pytest.raises(OptionError):
        pcgc.decode(pcgc.encode([[1, 2, 3]]), **options)
