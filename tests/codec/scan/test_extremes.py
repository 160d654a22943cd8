"""Records that are very wide, or whose values are extreme."""

import numpy as np
import pytest
from scans import bits_for
from support import records_of

from pcgc import limits
from pcgc.codec.frames import RUN_BYTES, RUN_RECORDS
from pcgc.codec.scan.analysis import scales
from pcgc.codec.scan.columns import HISTORY
from pcgc.codec.scan.decoder import decode_records
from pcgc.codec.scan.encoder import encode_records
from pcgc.codec.scan.kernels import MOST_POOL_BYTES
from pcgc.codec.scan.writer import lanes_for
from pcgc.io.arrays import cloud_from_array
from pcgc.kernels.simd import LANES


def size_of(records):
    """Once they are seen to come back."""
    layout = cloud_from_array(records, None).layout
    content = encode_records(records, layout)
    assert decode_records(content, len(records), layout.fields).tobytes() == records.tobytes()
    return len(content)


def test_a_few_records_with_a_long_text_are_not_padded_to_all_lanes():
    texts = np.frombuffer(np.random.default_rng(0).bytes(4 * 1201), "S1201")
    assert size_of(records_of(np.zeros((4, 3)), "<i4", text=texts)) < 3 * texts.nbytes


@pytest.mark.parametrize("raster", [False, True])
@pytest.mark.parametrize("components", [1, 256, 257, 3000, limits.MAX_FIELDS, limits.MAX_RECORD_BYTES])
def test_a_column_for_each_byte_of_a_run_takes_at_most_half_of_the_decoders_pool(components, raster):
    for count in {min(2**power + 1, RUN_BYTES // components, RUN_RECORDS) for power in range(19)}:
        steps = -(-count // lanes_for(count, components, raster=raster))
        assert components * (HISTORY + steps) * LANES * 4 <= MOST_POOL_BYTES // 2


def test_fields_that_are_missing_together_share_their_flags():
    values = np.where(np.random.default_rng(0).random(4000) < 0.5, np.nan, 1.5)  # 500 bytes of flags
    one, two = (dict.fromkeys(names, values) for names in ("a", "ab"))
    points = np.zeros((len(values), 3))
    assert size_of(records_of(points, "<i4", **two)) < size_of(records_of(points, "<i4", **one)) + 100


def test_axes_of_vastly_different_steps_give_cells_that_an_integer_holds(monkeypatch):
    farthest, sharing = [], scales._sharing
    monkeypatch.setattr(
        scales, "_sharing", lambda points, *rest: farthest.append(abs(points).max()) or sharing(points, *rest)
    )
    values = np.random.default_rng(0).integers(0, 2**31, 300).astype(np.int32)
    scales.grid_scales([values, values], [1e-15, 1.0])
    assert max(farthest) < 2**63


@pytest.mark.filterwarnings("error")
def test_an_axis_of_signalling_nans_gives_no_warning():
    records = records_of(np.random.default_rng(0).random((200, 3)), "<f8")
    records["x"].view("<u8")[:] = 0x7FF0000000000001
    assert size_of(records) < records.nbytes


@pytest.mark.parametrize("seed", range(4))
def test_a_fit_that_vast_leaps_have_thrown_off_does_not_diverge(seed):
    random = np.random.default_rng(seed)
    leaps = (random.random((64_000, 1)) < 0.02) * random.integers(-(10**8), 10**8, (64_000, 3))
    assert bits_for(np.cumsum(random.integers(7, 14, leaps.shape) + leaps, axis=0).astype("<i4")) < 14.4
