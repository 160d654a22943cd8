import math

import numpy as np
import pytest
from click.testing import CliRunner
from pcgc.cli.main import commands
from support import records_of

import pcgc
from pcgc.io.arrays import cloud_from_array


def cloud(points, **fields):
    return cloud_from_array(records_of(points, **fields), None)


def pair(kind="<u2"):
    """Duplicates in both clouds, and no ties between nearest points."""
    row = np.arange(600)
    points = np.column_stack([row % 500 * 10, row % 500 * 37 % 101, row % 500 * 53 % 67])
    values = (row * row * 7 % 251).astype(kind)
    kept = (row < 450) | (row >= 500)
    return cloud(points, reflectance=values), cloud(points[kept] + np.array([1, 2, 0]), refc=values[kept] // 8 * 8)


@pytest.mark.parametrize("kind", ["<u2", "u1", "<f4"])
def test_it_is_what_pc_error_prints(kind):
    result = pcgc.compare(*pair(kind))
    found = [each.reflectance_psnr for each in (result.a_to_b, result.b_to_a, result)]
    assert found == pytest.approx([68.834128, 84.5161126, 68.834128], abs=1e-4)  # version 0.14.2, with --lidar=1


def test_ties_count_alike():
    a = cloud([[0, 0, 0]], intensity=np.array([10], "u1"))
    b = cloud([[1, 0, 0], [-1, 0, 0]], intensity=np.array([7, 14], "u1"))
    assert pcgc.compare(a, b).a_to_b.reflectance_psnr == pytest.approx(10 * math.log10(65535**2 / 12.5))


def test_fractions_are_of_16_bits_whatever_their_type():
    points, fractions = np.identity(3), np.array([0.3, 0.1, 1])
    a = cloud(points, intensity=fractions.astype("<f4"))
    for same in (fractions, np.array([19661, 6554, 65535], "<u2")):
        assert pcgc.compare(a, cloud(points, intensity=same), normals=points).reflectance_psnr == math.inf
    assert pcgc.compare(a, cloud(points, intensity=fractions + 0.01)).reflectance_psnr == pytest.approx(40, abs=0.02)


def test_there_is_none_unless_both_have_it_and_it_is_finite():
    a, b = pair()
    assert pcgc.compare(a, b.points).reflectance_psnr is None
    assert pcgc.compare(a, cloud([[0, 0, 0]], intensity=np.array([np.nan]))).reflectance_psnr is None


def test_compare_prints_it(tmp_path):
    paths = [str(tmp_path / name) for name in ("a.ply", "b.pcd")]
    for path, each in zip(paths, pair(), strict=True):
        pcgc.write(path, each)
    assert (
        f"{pcgc.compare(*pair()).reflectance_psnr:.4f} dB" in CliRunner().invoke(commands, ["compare", *paths]).stdout
    )
