from xml.etree import ElementTree

import numpy as np
import pytest
from support import blob, sweep

import pcgc


@pytest.fixture
def sequence(tmp_path):
    """Two sweeps, of which the second reaches twice as far."""
    (tmp_path / "drive").mkdir()
    for size in (1, 2):
        np.save(tmp_path / f"drive/{size}.npy", sweep(3, 50 * size) * size)
    return tmp_path / "drive"


def test_dense_and_sparse_clouds_are_never_averaged(measure, sequence, tmp_path):
    pcgc.write(tmp_path / "ball.ply", blob(8))
    loose = measure([tmp_path / "ball.ply", *sequence.iterdir()], qualities=[3])
    assert [(row.group, row.clouds) for row in loose.means] == [("dense", 1), ("sparse", 2)]
    (tmp_path / "ball.ply").rename(sequence / "ball.ply")
    assert {row.group for row in measure(sequence, qualities=[3]).means} == {"drive (dense)", "drive (sparse)"}


def test_each_folder_is_a_group_whose_frames_share_its_peak(measure, sequence, scatter):
    rows = measure([sequence, scatter("other/a.ply").parent], voxel_sizes=[2]).rows
    widest = np.ptp(sweep(3, 100) * 2, axis=0).max()
    assert [(row.group, row.peak) for row in rows] == [("drive", widest), ("drive", widest), ("other", 63)]


def test_a_sequence_gets_an_averaged_curve_whatever_grid_each_frame_got(sequence, tmc3, tmp_path, read_csv):
    options = {"qualities": [1, 2, 3, 4], "tmc3": tmc3, "threads": 1, "rate_axis": "linear"}
    report = pcgc.write_report(sequence, tmp_path / "out", **options)
    coarsest = [next(row for row in report.rows if (row.cloud, row.codec) == (name, "laz")) for name in "12"]
    means = [row for row in report.means if row.codec == "laz"]
    assert (len(means), means[0].setting) == (
        4,
        "voxel-size={:.3g}..{:.3g}".format(*sorted(r.voxel_size for r in coarsest)),
    )
    assert (means[0].bpp, means[0].d1_psnr) == pytest.approx(np.mean([(r.bpp, r.d1_psnr) for r in coarsest], axis=0))
    assert len(read_csv(tmp_path / "out/means.csv")) == len(report.means)
    texts = [text.text for text in ElementTree.parse(tmp_path / "out/means/drive-d1.svg").iterfind(".//{*}text")]
    assert {"G-PCC octree", "Draco", "LAZ", "pcgc"} <= set(texts) and float(texts[0]) == 0  # no log axis has a 0
    assert "\nMean & " in (tmp_path / "out/bd.tex").read_text()
