"""The preview that a large scan carries: as many of its records as fit in a small share of its bytes."""

from dataclasses import replace

import numpy as np

from pcgc.arrays import Ints, Records
from pcgc.cloud import joined
from pcgc.codec.frames import RUN_BYTES
from pcgc.codec.sampling import MOST_PREVIEW_POINTS, even_rows
from pcgc.codec.scan.encoder import encode_records
from pcgc.layout import Layout

LEAST_RECORDS = 1_000_000  # a smaller scan is soon decoded whole
_SHARE = 200  # the frames have so many bytes for each of the preview's
_FRAMING_BYTES = 16  # its checksum, and its section in the header
# Far from its neighbours, a record takes about so many more bytes. A good guess saves a second attempt.
_DEARER, _MORE_BYTES = 1.3, 8
_ATTEMPTS = 4


def candidate_rows(layout: Layout) -> Ints:
    """The rows to set aside while the chunks are coded, since the room is known only afterwards."""
    if layout.count <= LEAST_RECORDS:
        return np.empty(0, np.int64)
    return even_rows(layout.count, min(layout.count // _SHARE, MOST_PREVIEW_POINTS, RUN_BYTES // layout.record_size))


def encode_preview(pieces: list[Records], layout: Layout, frame_bytes: int) -> tuple[int, bytes] | None:
    """The number of its records, and their run. None if the stream is too small for any."""
    candidates, room = joined(pieces), frame_bytes // _SHARE - _FRAMING_BYTES
    wanted = int(room / (_DEARER * frame_bytes / layout.count + _MORE_BYTES))
    for _ in range(_ATTEMPTS):
        if wanted < 1:
            break
        records = candidates.take(even_rows(len(candidates), wanted))
        run = encode_records(records, replace(layout, count=len(records), width=0), fast=True)
        if len(run) <= room:
            return len(records), run
        wanted = len(records) * room // len(run) * 7 // 8  # fewer lie further apart
    return None
