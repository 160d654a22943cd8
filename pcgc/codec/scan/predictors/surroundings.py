"""A column of a raster as it is around each voxel of a step: its values, and the errors that their fit made."""

from typing import Annotated

from pcgc.codec.scan.columns import Chunk, Column
from pcgc.codec.scan.predictors.neighbours import at
from pcgc.codec.scan.predictors.raster import EARLIER, LATER, TOUCHING, Around
from pcgc.kernels import function, inline
from pcgc.kernels.arena import zeros
from pcgc.kernels.memory import Buffer, Struct
from pcgc.kernels.simd import FloatVector, IntVector, floats

ERROR_STEPS = 16  # to a unit, in a column of errors


class Surroundings(Struct):
    """An absent neighbour has zeros. The means are weighted, over the earlier neighbours that touch the voxel."""

    values: Column
    errors: Column
    mean: FloatVector  # of the offsets
    mean_error: FloatVector
    error_scale: FloatVector  # the mean size of the errors
    error: FloatVector  # a reference column's, at the voxel itself
    offsets: Annotated[Buffer[FloatVector], EARLIER]
    earlier_errors: Annotated[Buffer[FloatVector], TOUCHING]
    later_errors: Annotated[Buffer[FloatVector], LATER]  # a reference column's


@function
def new_surroundings(chunk: Chunk, values: Column, errors: Column) -> Surroundings:
    seen = zeros(chunk.arena, Surroundings, 1)[0]
    seen.values, seen.errors = values, errors
    return seen


@inline
def _error_at(seen: Surroundings, around: Around, rank: int) -> FloatVector:
    return floats(at(seen.errors, around.places[rank])) * around.present[rank] * (1 / ERROR_STEPS)


@function
def read_earlier(seen: Surroundings, around: Around, origin: IntVector, count: int) -> None:
    """So many neighbours get offsets, which count from `origin`."""
    for rank in range(count):
        seen.offsets[rank] = floats(at(seen.values, around.places[rank]) - origin) * around.present[rank]
    mean = mean_error = error_scale = floats(0)
    for rank in range(TOUCHING):
        weight, error = around.weights[rank], _error_at(seen, around, rank)
        seen.earlier_errors[rank] = error
        mean, mean_error = mean + seen.offsets[rank] * weight, mean_error + error * weight
        error_scale += abs(error) * weight
    seen.mean, seen.mean_error, seen.error_scale = mean, mean_error, error_scale


@function
def read_reference_column(seen: Surroundings, around: Around, row: int, count: int) -> None:
    """A reference column is known everywhere, so its offsets count from its value at the voxel."""
    read_earlier(seen, around, seen.values[row], count)
    seen.error = floats(seen.errors[row]) * (1 / ERROR_STEPS)
    for rank in range(LATER):
        seen.later_errors[rank] = _error_at(seen, around, EARLIER + rank)


@function
def local_slope(
    around: Around, values: Buffer[FloatVector], refs: Buffer[FloatVector], centre: FloatVector, ridge: FloatVector
) -> FloatVector:
    """Of the values against `refs` less `centre`, by weighted least squares over the touching neighbours."""
    product, square = floats(0), ridge
    for rank in range(TOUCHING):
        centred = refs[rank] - centre
        weighted = centred * around.weights[rank]
        product, square = product + weighted * values[rank], square + weighted * centred
    return product / square
