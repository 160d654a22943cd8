from pathlib import Path

import numpy as np
import pytest
from support import opened, scan, sweep, voxelised, write_las

import pcgc
from pcgc.bindings.files import can_decode
from pcgc.bindings.viewer.scans import opened_scan
from pcgc.codec.options import EncodeOptions

GOLDEN = Path(__file__).parents[2] / "golden"


def scan_of(path, **options):
    with opened_scan(path, EncodeOptions(**options)) as file:
        file.seek(0)
        stream = file.read()
    assert can_decode(opened(stream).header)
    return stream


def test_a_scan_is_served_as_it_is(tmp_path):
    (tmp_path / "a.bin").write_bytes(stream := pcgc.encode(scan(4, 50)))
    assert scan_of(tmp_path / "a.bin") == stream


@pytest.mark.parametrize(
    "name",
    [
        "format-1/empty.bin",
        "format-1/las-grid.bin",
        "format-2/colours-on-lossy-geometry.bin",
        "format-2/organised-pcd-with-nan-rows.bin",
        "format-2/ply-with-faces.bin",
        "format-3/las-with-lossy-colours.bin",
        "format-3/surface-quality-5.bin",
    ],
)
def test_any_other_stream_becomes_a_scan_of_the_same_records(name):
    ours, theirs = pcgc.decode_cloud(scan_of(GOLDEN / name)), pcgc.decode_cloud(GOLDEN / name)
    assert ours.records.tobytes() == theirs.records.tobytes()
    assert np.array_equal(ours.points, theirs.points)


def test_a_cloud_becomes_an_exact_scan_even_if_it_is_a_voxelised_surface(tmp_path):
    pcgc.write(tmp_path / "a.ply", voxelised(10))
    for path in tmp_path / "a.ply", write_las(tmp_path / "a.laz", sweep(4, 50) * 100):
        assert pcgc.decode_cloud(scan_of(path)).records.tobytes() == pcgc.read(path).records.tobytes()


def test_what_looks_like_degrees_is_drawn_as_such_unless_the_user_says_otherwise(tmp_path):
    np.save(tmp_path / "a.npy", sweep(4, 50) * (1e-5, 1e-5, 1) + (8.5, 47.4, 400))
    assert opened(scan_of(tmp_path / "a.npy")).header.layout.geographic
    assert not opened(scan_of(tmp_path / "a.npy", geographic=False)).header.layout.geographic
