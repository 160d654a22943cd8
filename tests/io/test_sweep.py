import numpy as np
import pytest
from support import sweep

from pcgc.errors import OutputError
from pcgc.io import read, write

RANDOM = np.random.default_rng(0)
ROWS = np.column_stack([sweep(), RANDOM.random(len(sweep()))])  # its lasers are stored in turn
RINGS = np.column_stack([ROWS, np.arange(len(ROWS)) % 12])
BY_RING = ROWS.reshape(-1, 12, 4).transpose(1, 0, 2).reshape(-1, 4)


def stored(rows, type="<f4"):
    return np.asarray(rows, type).tobytes()


@pytest.mark.parametrize(
    "rows",
    [
        BY_RING,
        BY_RING[BY_RING[:, 0] > abs(BY_RING[:, 1])],
        BY_RING[(abs(BY_RING[:, :2] - (6, 6)) < 1).all(axis=1)],
        BY_RING * (1, 1, 1, 255),
        BY_RING[:1],
        RANDOM.permutation(ROWS),
        ROWS,
        ROWS.reshape(-1, 12, 4)[:100, [0, 11, 1, 10, 2, 9]].reshape(-1, 4),  # near and far in turn, as a VLP-16 fires
    ],
)
def test_a_sweep_needs_no_option_however_it_is_cropped_or_ordered(save, rows):
    assert read(save("a.bin", stored(rows))).records.tobytes() == stored(rows)


def test_a_nuscenes_sweep_has_rings(save, refusal):
    assert read(save("LIDAR_TOP.PCD.BIN", stored(RINGS))).extras == ("intensity", "ring")
    assert "truncated" in refusal(save("a.pcd.bin", stored(RINGS)[:-4]))
    assert "--columns" in refusal(save("a.pcd.bin", stored(ROWS)))


@pytest.mark.parametrize("width", [3, 5, 6, 7, 8])
@pytest.mark.parametrize("shift", [0, 10])
def test_rows_of_another_length_need_columns(save, refusal, width, shift):
    rows = np.column_stack([BY_RING + np.array([shift, shift, shift, 0]), np.tile(ROWS[::-1, 3:], 4)])[:, :width]
    path = save("a.bin", stored(rows))
    assert "--columns" in refusal(path)
    assert np.array_equal(read(path, columns=list("xyzijklm"[:width])).points, np.float32(rows[:, :3]))


@pytest.mark.parametrize("type", ["<f8", "<f2", "<i4", "<i2"])
def test_numbers_of_another_type_are_refused(save, refusal, type):
    assert "float32" in refusal(save("a.bin", stored(BY_RING * 100, type)))


def test_a_sweep_is_written_in_the_columns_that_its_name_says(tmp_path, save):
    assert write(tmp_path / "b.bin", read(save("a.pcd.bin", stored(RINGS)))) == ("ring",)
    assert write(tmp_path / "b.pcd.bin", read(tmp_path / "b.bin")) == ()
    assert (tmp_path / "b.pcd.bin").read_bytes() == stored(RINGS * (1, 1, 1, 1, 0))


@pytest.mark.parametrize("text", ["x,y,z\n500000.1,5400000.1,0\n", "lon,lat,z\n8.5000001,47.3000001,400\n"])
def test_positions_that_float32_would_move_far_are_refused(tmp_path, save, text):
    with pytest.raises(OutputError, match="32-bit floats"):
        write(tmp_path / "a.bin", read(save("a.csv", text)))
    assert not (tmp_path / "a.bin").exists()
