import gzip
import subprocess
import sys
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest

from pcgc.errors import InputError, OptionError
from pcgc.io import READ_SUFFIXES, opened, read, write
from pcgc.limits import MAGIC


@pytest.mark.parametrize("name", ["a.bin", "a.ply", "a.pcgc"])
def test_a_stream_is_recognised_under_any_name(save, refusal, name):
    cause = refusal(save(name, MAGIC + bytes(28)))
    assert "pcgc stream" in cause and "swapped" in cause and "decode" in cause


def test_what_is_no_cloud_file_is_refused(tmp_path, save, refusal):
    (tmp_path / "folder.ply").mkdir()
    assert "folder" in refusal(tmp_path / "folder.ply")
    assert "No such file" in refusal(tmp_path / "missing.ply")
    assert ".laz" in refusal(save("a.e57", "ASTM-E57"))
    assert "rename it to end in .ply" in refusal(save("a.bin", "ply\nformat ascii"))


@pytest.mark.parametrize("suffix", READ_SUFFIXES)
def test_empty_and_random_files_are_refused(save, refusal, suffix):
    assert "empty" in refusal(save("a" + suffix, b""))
    refusal(save("a" + suffix, np.random.default_rng(0).bytes(800)))


@pytest.mark.parametrize(
    ("name", "text"),
    [(name, False) for name in ("a.ply", "a.pcd", "a.las", "a.laz", "a.npy")]
    + [(name, True) for name in ("a.ply", "a.pcd", "a.xyz")],
)
def test_a_changed_byte_gives_a_cloud_or_an_input_error(tmp_path, save, name, text):
    random = np.random.default_rng(0)
    write(tmp_path / name, random.integers(0, 99, (4, 3)), ascii=text)
    whole = (tmp_path / name).read_bytes()
    for position in range(len(whole)):
        with suppress(InputError):
            cloud = read(save(name, whole[:position] + random.bytes(1) + whole[position + 1 :]))
            assert np.isfinite(cloud.points).all()


def test_libraries_are_imported_only_for_their_format(tmp_path):
    write(tmp_path / "a.ply", [[1, 2, 3]])
    script = (
        "import sys, pcgc.io\n"
        "assert 'numpy' not in sys.modules\n"
        "pcgc.io.read(sys.argv[1])\n"
        "assert not {'lazrs', 'lzf', 'numba', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.ply"], check=True)


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".xyz", ".asc", ".xyzn", ".csv", ".pts", ".las"])
def test_a_file_under_gzip_reads_like_the_plain_one(tmp_path, save, refusal, suffix):
    write(tmp_path / f"a{suffix}", [[1.5, 2, 3], [4, 5, 6]])
    packed = gzip.compress((tmp_path / f"a{suffix}").read_bytes())
    assert read(save(f"a{suffix}.GZ", packed)).points.tolist() == [[1.5, 2, 3], [4, 5, 6]]
    assert "whole gzip" in refusal(save(f"a{suffix}.gz", packed[:-9]))
    assert f"rename it to end in {suffix}.gz" in refusal(save(f"a{suffix}", packed))


@pytest.mark.parametrize("columns", ["x,y", "x,y,z,x", "x,y,z,", "a,b,c", 3, [1, 2, 3]])
def test_columns_must_be_distinct_names_with_the_axes_among_them(save, columns):
    with pytest.raises(OptionError, match="columns"):
        read(save("a.xyz", "1 2 3\n"), columns=columns)


@pytest.mark.parametrize(("source", "target"), [(".las", ".laz"), (".laz", ".ply"), (".ply", ".las"), (".ply", ".ply")])
def test_large_files_pass_through_a_chunk_at_a_time(tmp_path, monkeypatch, source, target):
    monkeypatch.setattr("pcgc.cloud.CHUNK_BYTES", 1 << 19)
    records = np.zeros(400_000, [(name, "<f8") for name in ("x", "y", "z", "gps_time", "red", "green", "blue")])
    records["x"] = np.arange(len(records))
    write(tmp_path / f"a{source}", records)
    tracemalloc.start()
    with opened(tmp_path / f"a{source}") as cloud:
        write(tmp_path / f"b{target}", cloud)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < records.nbytes / 2
    assert np.array_equal(read(tmp_path / f"b{target}").points[:, 0], records["x"])
