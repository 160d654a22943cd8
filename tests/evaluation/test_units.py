import numpy as np
import pytest
from tasks.synthetic import car_at, scan

import pcgc
from pcgc.errors import InputError
from pcgc.evaluation.units import check_same_unit

SCAN = scan([car_at(12, 3, 0.2)], 32, 100)


def voxels(size):
    return np.unique(np.rint(SCAN / size), axis=0)


@pytest.mark.parametrize("cloud", [SCAN * 1000, SCAN / 0.3048, SCAN / 1000, voxels(0.1), SCAN - SCAN.min(axis=0)])
def test_another_unit_or_origin_is_refused(cloud):
    with pytest.raises(InputError, match="theirs is in another unit"):
        check_same_unit(cloud, SCAN, "theirs")


@pytest.mark.parametrize(
    "cloud",
    [
        voxels(3) * 3,
        SCAN[SCAN[:, 0] < 8],
        np.vstack([SCAN, (9000, 0, 0)]),
        SCAN + np.random.default_rng(0).normal(size=SCAN.shape),
        SCAN[:0],
    ],
)
def test_a_coarse_cropped_or_noisy_scan_is_scored(cloud):
    assert check_same_unit(cloud, SCAN, "theirs") is None


def test_scans_in_millimetres_get_no_score(detect, frames, tmp_path):
    (tmp_path / "theirs").mkdir()
    for path in frames.rglob("*.bin"):
        pcgc.write(tmp_path / "theirs" / f"{path.stem}.ply", pcgc.read(path).points * 1000)
    result = detect(decoded=[tmp_path / "theirs"])
    assert result.decoded[0].scores["ap_3d_moderate"] is None
    assert ["another unit" in fault.error for fault in result.failed] == [True, True]
