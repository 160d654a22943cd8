"""No lossless row, of pcgc's or a peer's, is on a curve."""

import math

import numpy as np
import pytest
from support import sweep

from pcgc.report import run
from pcgc.report.curves import curves_of
from pcgc.report.deltas import bd_rows
from pcgc.report.groups import Group

GROUP = Group("sparse", 1)
LOSSY = [0.2, 0.1, 0.05, 0.02]


@pytest.fixture
def curves(measure, tmc3, monkeypatch):
    """A report's rows, and its curves by codec."""

    def made(path, **options):
        found = []
        monkeypatch.setattr(run, "write_outputs", lambda _, clouds, *rest: (found.extend(clouds), []))
        rows = measure(path, tmc3=tmc3, **options).rows
        return rows, {curve.codec: curve for curve in curves_of(found[0].measured)}

    return made


@pytest.fixture
def millimetres(tmp_path):
    """A sweep as KITTI stores it."""
    np.save(tmp_path / "sweep.npy", np.round(sweep(3, 100), 3).astype(np.float32))
    return tmp_path / "sweep.npy"


def test_lossless_on_float32_millimetres_is_exact_for_every_codec(curves, millimetres):
    rows, by_codec = curves(millimetres, lossless=True)
    assert [(row.setting, row.lossless, row.d1_psnr, row.d2_psnr) for row in rows] == [
        ("lossless", True, math.inf, math.inf)
    ] * 4
    assert [(curve.points("D1"), curve.lossless_bpp) for curve in by_codec.values()] == [([], row.bpp) for row in rows]


def test_grids_that_lose_nothing_change_no_bd_figure(curves, millimetres):
    _, lossy = curves(millimetres, voxel_sizes=LOSSY)
    rows, widened = curves(millimetres, voxel_sizes=[*LOSSY, 0.001, 0.0005])
    assert sum(row.lossless for row in rows) >= 4
    figures = bd_rows(GROUP, {"a": list(lossy.values())})
    assert figures == bd_rows(GROUP, {"a": list(widened.values())})
    assert all(row.bd_rate_percent is not None for row in figures)


def test_the_grid_that_stands_in_for_lossless_is_on_no_curve(curves, tmp_path):
    np.save(tmp_path / "room.npy", sweep(3, 100))
    rows, by_codec = curves(tmp_path / "room.npy", qualities=[3], lossless=True)
    assert [row.lossless for row in rows] == [False, True] * 4
    assert all(row.d1_psnr < math.inf for row in rows)
    assert [len(curve.points("D1")) for curve in by_codec.values()] == [1] * 4
