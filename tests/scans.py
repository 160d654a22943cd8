"""What the tests of the scan coder share."""

import numpy as np
import pytest

from pcgc.codec.scan.decoder import decode_records
from pcgc.codec.scan.encoder import encode_records
from pcgc.layout import Field, Layout

both_models = pytest.mark.parametrize("fast", [True, False], ids=["quick", "full"])


def bits_for(points, *, fast=True, width=0, unrounded=None, **others):
    """For each record, once they are seen to come back."""
    columns = dict(zip("xyz", points.T, strict=True)) | others
    records = np.empty(len(points), [(name, values.dtype) for name, values in columns.items()])
    for name, values in columns.items():
        records[name] = values
    fields = tuple(Field(name, values.dtype.str, 1) for name, values in columns.items())
    layout = Layout(fields, ("x", "y", "z"), len(records), width=width)
    content = encode_records(records, layout, fast=fast, unrounded=unrounded)
    assert decode_records(content, len(records), fields).tobytes() == records.tobytes()
    return 8 * len(content) / len(records)
