"""An axis across a depth image. Along a pixel's ray it is proportional to the depth.

The ratio is the same down each of the image's columns, or along each of its rows, and so recurs after a lag.
"""

from pcgc.codec.scan.columns import FIRST_ROW, MOST_INT64
from pcgc.codec.scan.layer import Layer, coder_of, int64_parameter, output, parameter, reference
from pcgc.codec.scan.models.arithmetic import SIGN_BIT, rounded, single_ranks
from pcgc.codec.scan.models.residuals import code_first_row, code_residuals, new_residuals
from pcgc.kernels import function, inline
from pcgc.kernels.arena import zeros
from pcgc.kernels.memory import Struct
from pcgc.kernels.simd import FloatVector, IntVector, bits_of, floats, from_bits, select

DEPTHS, MISSING = range(2)  # the references
LAG, BASE, IS_RANK, DEPTH_BASE, DEPTH_STEP, DEPTH_IS_RANK = range(6)  # the parameters
_SMALLEST, _LARGEST = (127 - 30) << 23, (127 + 30) << 23  # the bits of magnitudes whose ratios and products stay normal


class _Pixel(Struct):
    """The latest one at its place in the lag that was not missing."""

    known: IntVector
    value: IntVector
    depth: IntVector
    ratio: FloatVector


@inline
def _float_of(numbers: IntVector, is_rank: int) -> FloatVector:
    ranks = numbers if is_rank else single_ranks(bits_of(floats(numbers)))
    return from_bits(max(min(ranks ^ (ranks >> 31), _LARGEST), _SMALLEST) | (ranks & SIGN_BIT))


@function
def code_pinhole(layer: Layer) -> None:
    """Its values, with their base, are fixed points or the ranks of float32."""
    chunk, coder, column = layer.chunk, coder_of(layer, 0), output(layer, 0)
    depths, missing, model = reference(layer, DEPTHS), reference(layer, MISSING), new_residuals(layer.chunk, coder)
    lag, base = min(parameter(layer, LAG, 1, MOST_INT64), chunk.steps), int64_parameter(layer, BASE)
    depth_base, depth_step = int64_parameter(layer, DEPTH_BASE), int64_parameter(layer, DEPTH_STEP)
    is_rank, depth_is_rank = parameter(layer, IS_RANK, 0, 1), parameter(layer, DEPTH_IS_RANK, 0, 1)
    pixels = zeros(chunk.arena, _Pixel, lag)
    ratio, change, place = floats(0), floats(0), 0
    code_first_row(chunk, coder, column)
    for row in range(FIRST_ROW + 1, chunk.rows):
        pixel, absent, numbers = pixels[place], missing[row] != 0, depths[row] * depth_step + depth_base
        depth = _float_of(numbers, depth_is_rank)
        known = pixel.known != 0
        same = known & (pixel.depth == numbers)
        # In a stretch's first row of pixels, the ratio goes on as it has gone.
        expected = select(known, pixel.ratio, ratio + change) * depth
        prediction = select(
            same, pixel.value, (single_ranks(bits_of(expected)) if is_rank else rounded(expected)) - base
        )
        prediction = select(absent, column[row - 1], prediction)
        side = select(absent, 0, select(same, 1, select(known, 2, 3)))
        values = column[row] = prediction + code_residuals(model, column[row] - prediction, side, absent | same)

        found = _float_of(values + base, is_rank) / depth
        change = select(absent | (missing[row - 1] != 0), change, found - ratio)
        ratio = select(absent, ratio + change, found)
        pixel.known, pixel.value = select(absent, pixel.known, 1), select(absent, pixel.value, values)
        pixel.depth, pixel.ratio = select(absent, pixel.depth, numbers), select(absent, pixel.ratio, found)
        place = place + 1 if place + 1 < lag else 0
