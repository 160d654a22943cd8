import math

import numpy as np
import pytest
from support import records_of, scan

import pcgc
from pcgc.experiments.peers.gpcc import with_reflectance
from pcgc.experiments.peers.voxels import peer_voxels
from pcgc.geometry.grid import Grid
from pcgc.metrics.reflectance import point_reflectances


def test_each_row_is_what_encode_and_compare_give(tabulate, scatter, tmp_path):
    records = scan(3, 100)[["x", "y", "z", "intensity"]]
    (tmp_path / "mine").mkdir()
    pcgc.write(tmp_path / "a.bin", records)
    records["intensity"] = records["intensity"].round(1)
    pcgc.write(tmp_path / "mine/a.ply", records)
    original = pcgc.read(tmp_path / "a.bin")
    expected = pcgc.compare(original, pcgc.read(tmp_path / "mine/a.ply")).reflectance_psnr
    options = {"decoded": [tmp_path / "mine"], "voxel_sizes": [0.001, 1]}

    given, coarse, fine = tabulate(tmp_path / "a.bin", reflectance=True, **options).rows
    stream = pcgc.encode(original, lossless=True, voxel_size=1, any_order=True)
    assert (given.reflectance_psnr, given.lossless, fine.reflectance_psnr, fine.lossless) == (
        expected,
        False,
        math.inf,
        True,
    )
    assert coarse.reflectance_psnr == pcgc.compare(original, pcgc.decode_cloud(stream)).reflectance_psnr < math.inf
    assert coarse.bytes == pytest.approx(len(stream), abs=8)

    given, coarse, _ = tabulate(tmp_path / "a.bin", **options).rows
    assert (given.reflectance_psnr, given.lossless, coarse.reflectance_psnr) == (expected, True, None)
    assert "no finite reflectance" in tabulate(scatter("b.ply"), reflectance=True).rows[0].error


@pytest.mark.parametrize(("unit", "kind", "bits"), [(100, "<f4", 8), (255, "<f4", 8), (1, "u1", 8), (0.01, "<u2", 16)])
def test_gpcc_gets_the_smallest_whole_numbers_and_gives_the_same_values_back(tmp_path, unit, kind, bits):
    levels = np.arange(100)
    pcgc.write(tmp_path / "a.ply", records_of(np.outer(levels, [1, 1, 1]), intensity=(levels / unit).astype(kind)))
    cloud = pcgc.read(tmp_path / "a.ply")
    source = peer_voxels(cloud, Grid(), reflectance=True)
    assert source.reflectances.max() == (99 if bits == 8 else 9900)
    assert (source.measured_reflectances(source.reflectances.astype(float)) == point_reflectances(cloud)).all()
    assert list(with_reflectance({}, source).items())[-2:] == [("bitdepth", bits), ("attribute", "reflectance")]
