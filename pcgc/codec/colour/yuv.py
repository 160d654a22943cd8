"""BT.709 in integers. RGB counts 1/256 of an 8-bit step, and YUV is Q12."""

import numpy as np

from pcgc.arrays import Ints
from pcgc.codec.colour.nodes import COLOUR_BITS
from pcgc.entropy.fixed_point import clip
from pcgc.kernels import export
from pcgc.kernels.memory import Buffer

RGB_BITS = 8
WHITE = 255 << RGB_BITS
_RED, _GREEN, _BLUE = 13933, 46871, 4732  # Q16: luma's shares
_U_SPAN, _V_SPAN = 2 * (65536 - _BLUE), 2 * (65536 - _RED)
_FINER = COLOUR_BITS - RGB_BITS


def to_yuv(rgb: Ints, gain: int) -> Ints:
    """(N, 3) int32. Chroma is multiplied by `gain` / 64, so that one step serves all three channels."""
    colours = rgb.astype(np.int32, order="C")
    _to_yuv(colours, (gain << 26) // _U_SPAN, (gain << 26) // _V_SPAN)
    return colours


def to_rgb(yuv: Ints, gain: int) -> Ints:
    colours = yuv.astype(np.int32, order="C")
    _to_rgb(colours, (_U_SPAN << 6) // gain, (_V_SPAN << 6) // gain)
    return colours


@export
def _to_yuv(colours: Buffer[np.int32], u_factor: int, v_factor: int) -> None:
    for at in range(0, len(colours), 3):
        red, green, blue = colours[at] << _FINER, colours[at + 1] << _FINER, colours[at + 2] << _FINER
        luma = colours[at] = _RED * red + _GREEN * green + _BLUE * blue >> 16
        colours[at + 1], colours[at + 2] = (blue - luma) * u_factor >> 16, (red - luma) * v_factor >> 16


@export
def _to_rgb(colours: Buffer[np.int32], u_factor: int, v_factor: int) -> None:
    for at in range(0, len(colours), 3):
        luma, blue, red = colours[at], colours[at + 1] * u_factor >> 16, colours[at + 2] * v_factor >> 16
        green = -(red * ((_RED << 16) // _GREEN) + blue * ((_BLUE << 16) // _GREEN) >> 16)
        for channel, chroma in enumerate((red, green, blue)):
            colours[at + channel] = clip(luma + chroma >> _FINER, 0, WHITE)
