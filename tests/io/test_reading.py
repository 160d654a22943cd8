import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

from pcgc.errors import InputError
from pcgc.io import READ_SUFFIXES, read, write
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
        "import sys, pcgc.runtime.atomic\n"
        "assert 'numpy' not in sys.modules\n"
        "pcgc.io.read(sys.argv[1])\n"
        "assert not {'laspy', 'pypcd4', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.ply"], check=True)
