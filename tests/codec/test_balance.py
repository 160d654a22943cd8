import numpy as np
import pytest
from support import blob, d1_mse, distances, hausdorff

import pcgc
from pcgc.codec.surface.voxels import tile, tuning


@pytest.mark.parametrize("percent", [85, 120])
def test_the_encoder_mends_a_count_of_voxels_that_leaves_d1_one_sided(percent, monkeypatch):
    monkeypatch.setitem(tuning.KEPT_PERCENT, 2, (percent, 102))
    points = blob(30)
    encoded = pcgc.encode_with_summary(points, quality=4)
    monkeypatch.setattr(tile, "TOLERATED_IMBALANCE", np.inf)
    balanced, plain = pcgc.decode(encoded.stream), pcgc.decode(pcgc.encode(points, quality=4))
    assert d1_mse(points, balanced) < 0.9 * d1_mse(points, plain)
    assert np.mean(distances(points, balanced)[0] ** 2) == pytest.approx(d1_mse(points, balanced), rel=0.1)
    assert encoded.max_error == pytest.approx(hausdorff(points, balanced))
