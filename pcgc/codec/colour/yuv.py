"""BT.709 in integers. RGB counts 1/256 of an 8-bit step, and YUV is Q12."""

import numpy as np

from pcgc.arrays import Ints
from pcgc.codec.colour.nodes import COLOUR_BITS

RGB_BITS = 8
WHITE = 255 << RGB_BITS
_RED, _GREEN, _BLUE = 13933, 46871, 4732  # Q16: luma's shares
_U_SPAN, _V_SPAN = 2 * (65536 - _BLUE), 2 * (65536 - _RED)
_FINER = COLOUR_BITS - RGB_BITS


def to_yuv(rgb: Ints, gain: int) -> Ints:
    """Chroma is multiplied by `gain` / 64, so that one step serves all three channels."""
    red, green, blue = (rgb[:, channel].astype(np.int64) << _FINER for channel in range(3))
    luma = _RED * red + _GREEN * green + _BLUE * blue >> 16
    u, v = (blue - luma) * ((gain << 26) // _U_SPAN) >> 16, (red - luma) * ((gain << 26) // _V_SPAN) >> 16
    return np.stack([luma, u, v], axis=1)


def to_rgb(yuv: Ints, gain: int) -> Ints:
    luma, u, v = (yuv[:, channel].astype(np.int64) for channel in range(3))
    blue, red = u * ((_U_SPAN << 6) // gain) >> 16, v * ((_V_SPAN << 6) // gain) >> 16
    green = -(red * ((_RED << 16) // _GREEN) + blue * ((_BLUE << 16) // _GREEN) >> 16)
    return np.stack([(luma + each >> _FINER).clip(0, WHITE) for each in (red, green, blue)], axis=1)
