"""Whether another codec's version of a scan is still in the scan's metres, around its sensor."""

import numpy as np

from pcgc.arrays import Floats
from pcgc.errors import InputError

_SAMPLE = 64  # points; fewer show no unit
_OTHER_SIZE = 2  # times; feet are the nearest usual unit
_NEAR = 1.0  # metres
_FAR = 1 / 20  # of a cloud's size


def check_same_unit(decoded: Floats, original: Floats, name: str) -> None:
    """Cropping and strays change a cloud's size too, but they leave most of its points on the original."""
    if len(decoded) < _SAMPLE:
        return
    sample = np.random.default_rng(0).choice(decoded, _SAMPLE, replace=False)
    with np.errstate(over="ignore"):
        size, wanted = (float(np.ptp(points, axis=0).max()) for points in (decoded, original))
        miss = np.median([np.sqrt(np.square(original - point).sum(axis=1).min()) for point in sample])
    is_resized = size > 0 and not wanted / _OTHER_SIZE <= size <= wanted * _OTHER_SIZE
    if miss > (min(_NEAR, _FAR * size) if is_resized else max(_NEAR, _FAR * wanted)):
        raise InputError(
            f"{name} is in another unit or frame than its original: it spans {size:.4g} against {wanted:.4g}, and "
            f"its points lie about {miss:.2g} from the original's; scale and shift it back to the scan's metres"
        )
