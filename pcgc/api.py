"""The verbs of the command line, on clouds, numpy arrays and bytes."""

import os
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pcgc.arrays import Floats
from pcgc.cloud import Cloud, all_chunks, points_of
from pcgc.codec.decoder import decode_stream, decode_whole
from pcgc.codec.encoder import encode_cloud
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.codec.summary import Encoded
from pcgc.convert.originals import encode_path
from pcgc.convert.streams import StreamLike, opened_stream
from pcgc.errors import OptionError
from pcgc.io.arrays import cloud_from_array
from pcgc.io.suffixes import name_of
from pcgc.runtime.atomic import PathLike
from pcgc.runtime.checks import options_from
from pcgc.runtime.memory import check_room

_POINT_BYTES = 3 * 8


def encode(points: ArrayLike | Cloud | PathLike, **options: Any) -> bytes:
    """The stream of a file, a `Cloud`, an (N, 3 or more) array or a record array. See `EncodeOptions`."""
    return encode_with_summary(points, **options).stream


def encode_with_summary(points: ArrayLike | Cloud | PathLike, **options: Any) -> Encoded:
    """As `encode`, but with what is lossy, the worst error, the counts and where the bytes went."""
    settings, stream = options_from(EncodeOptions, options), BytesIO()
    if isinstance(points, str | os.PathLike):
        outcome = encode_path(Path(name_of(points)), settings, stream)
    elif isinstance(points, Cloud) and settings.columns:
        raise OptionError("a Cloud's fields have names already; give columns to pcgc.read")
    else:
        cloud = points if isinstance(points, Cloud) else cloud_from_array(points, settings.columns)
        outcome = encode_cloud(cloud, settings, stream)
    return Encoded(**vars(outcome), stream=stream.getvalue())


def decode(stream: StreamLike, **options: Any) -> Floats:
    """The (N, 3) float64 points of a stream's bytes or file, in the input's units. The options are `DecodeOptions`."""
    settings = options_from(DecodeOptions, options)
    with opened_stream(stream) as opened:
        cloud = decode_stream(opened, settings)
        check_room(cloud.layout.count, _POINT_BYTES)
        points, count = np.empty((cloud.layout.count, 3)), 0
        for records in all_chunks(cloud):
            piece = points_of(records, cloud.layout)[0]
            points[count : count + len(piece)] = piece
            count += len(piece)
    return points[:count]


def decode_cloud(stream: StreamLike, **options: Any) -> Cloud:
    """As `decode`, but every record with its fields, and the rest of its file."""
    settings = options_from(DecodeOptions, options)
    with opened_stream(stream) as opened:
        return decode_whole(opened, settings).editable()
