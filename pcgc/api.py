"""The verbs of the command line, on numpy arrays and bytes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pcgc.arrays import Floats
from pcgc.cloud import Cloud
from pcgc.codec.decoder import decode_stream
from pcgc.codec.encoder import encode_points
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.codec.result import Encoded
from pcgc.errors import InputError
from pcgc.limits import MAX_POINTS
from pcgc.stream import container


def encode(points: ArrayLike | Cloud, **options: Any) -> bytes:
    """The stream of (N, 3) points, or of a `Cloud` from `read`. The options are those of `EncodeOptions`."""
    return encode_with_summary(points, **options).stream


def encode_with_summary(points: ArrayLike | Cloud, **options: Any) -> Encoded:
    """As `encode`, but with the counts, the rate and the worst error."""
    settings = EncodeOptions(**options)
    if isinstance(points, Cloud):
        return encode_points(_finite_points(points.points), points.las, settings)
    return encode_points(_finite_points(points), None, settings)


def decode(stream: bytes, **options: Any) -> Floats:
    """A stream's (N, 3) float64 points, in the units of the encoder's input. The options are `DecodeOptions`."""
    return decode_stream(container.unpack(bytes(stream)), DecodeOptions(**options))


def _finite_points(points: ArrayLike) -> Floats:
    try:
        array = np.asarray(points)
    except ValueError:
        raise InputError("points must be an (N, 3) array of numbers, not rows of differing length") from None
    if array.shape == (0,):
        return np.empty((0, 3))
    if array.ndim != 2 or array.shape[1] != 3 or array.dtype.kind not in "iuf":
        raise InputError(f"points must be an (N, 3) array of numbers, not {array.shape} of {array.dtype}")
    if len(array) > MAX_POINTS:
        raise InputError(f"{len(array):,} points are more than the limit of {MAX_POINTS:,}")
    floats = np.ascontiguousarray(array, np.float64)
    finite = np.isfinite(floats)
    return floats if finite.all() else floats[finite.all(axis=1)]
