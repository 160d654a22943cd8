"""Columns of a dense surface's voxels, which come in raster order.

    earlier neighbours ──→ a fit for the pattern of the nine nearest ──→ corrected by the errors nearby ──→ mixture

A column may have two reference columns, as blue has green and red.
A layer makes two columns: values, and the fit's errors.
"""

from typing import Annotated

import numpy as np

from pcgc.codec.scan.columns import FIRST_ROW
from pcgc.codec.scan.layer import Layer, coder_of, has_reference, output, parameter, reference
from pcgc.codec.scan.models import patterns
from pcgc.codec.scan.models.arithmetic import hashed, log2, rounded, signed_log2, within
from pcgc.codec.scan.models.mixture import (
    FITTED,
    UNBOUNDED,
    Mixture,
    code_values,
    new_mixture,
    put,
    relative_size,
)
from pcgc.codec.scan.models.patterns import PatternFits
from pcgc.codec.scan.models.residuals import code_first_row
from pcgc.codec.scan.predictors.neighbours import at
from pcgc.codec.scan.predictors.raster import EARLIER, LATER, TOUCHING, Around, look_around
from pcgc.codec.scan.predictors.surroundings import (
    ERROR_STEPS,
    Surroundings,
    local_slope,
    new_surroundings,
    read_earlier,
    read_reference_column,
)
from pcgc.kernels import function, inline
from pcgc.kernels.arena import zeros
from pcgc.kernels.memory import Buffer, Struct, view
from pcgc.kernels.simd import LANES, FloatVector, IntVector, floats, gather, ints, select, unsigned_shift

REFERENCE_COLUMN, REFERENCE_ERRORS, SECOND_REFERENCE_COLUMN, SECOND_ERRORS, FIRST_LINE = range(5)  # the references
# The parameters. A column that follows changes as its reference column does.
LARGEST, GROUPS, PERIOD, FOLLOWS = range(4)
# By the count of reference columns: how many neighbours give the fit a regressor of the column, and of each of them.
_OWN_COUNTS, _REF_COUNTS, _SECOND_COUNTS = (EARLIER, 16, 16), (0, 13, 6), (0, 0, 7)
_REF_ERROR, _SECOND_ERROR = 29, 30  # the fit's last regressors
_CORRECTIONS = 15  # the mixture's regressors
_RECALL_BITS = 12


class _Surface(Struct):
    refs: int  # how many
    follows: int
    around: Around
    own: Surroundings
    ref: Surroundings
    second: Surroundings
    fits: PatternFits
    model: Mixture
    anchor: IntVector  # the next four count from it
    nearest: FloatVector  # the nearest neighbour's value
    mean: FloatVector
    fitted: FloatVector
    base: FloatVector  # the fitted value, rounded; the mixture counts from here
    error_scale: FloatVector  # the size of error to expect
    recall_rate: FloatVector  # how often the recalled value was right of late
    slots: Annotated[Buffer[np.int32], LANES]
    recalled: Annotated[Buffer[np.int32], 1 << _RECALL_BITS]  # the latest value for the reference columns' values


@function
def _new_surface(layer: Layer) -> _Surface:
    chunk = layer.chunk
    surface = zeros(chunk.arena, _Surface, 1)[0]
    surface.refs = has_reference(layer, REFERENCE_COLUMN) * (1 + has_reference(layer, SECOND_REFERENCE_COLUMN))
    surface.follows, surface.around = parameter(layer, FOLLOWS, 0, 1), zeros(chunk.arena, Around, 1)[0]
    surface.own = new_surroundings(chunk, output(layer, 0), output(layer, 1))
    surface.ref = new_surroundings(chunk, reference(layer, REFERENCE_COLUMN), reference(layer, REFERENCE_ERRORS))
    surface.second = new_surroundings(chunk, reference(layer, SECOND_REFERENCE_COLUMN), reference(layer, SECOND_ERRORS))
    largest = parameter(layer, LARGEST, 1, UNBOUNDED)
    surface.model = new_mixture(layer, coder_of(layer, 0), _CORRECTIONS, largest, GROUPS)
    surface.fits = patterns.new_pattern_fits(chunk)
    return surface


@function
def _fit(surface: _Surface, row: int) -> None:
    around, own, ref, second, follows = surface.around, surface.own, surface.ref, surface.second, surface.follows
    own_count, ref_count = _OWN_COUNTS[surface.refs], _REF_COUNTS[surface.refs]
    change = (ref.values[row] - at(ref.values, around.nearest)) * follows
    surface.anchor, surface.nearest = at(own.values, around.nearest) + change, floats(-change)
    read_earlier(own, around, surface.anchor, own_count)
    if surface.refs > 0:
        read_reference_column(ref, around, row, own_count)
    if surface.refs > 1:
        read_reference_column(second, around, row, TOUCHING)

    mean, regressors = own.mean - ref.mean * follows, surface.fits.regressors
    for rank in range(own_count):
        regressors[rank] = (own.offsets[rank] - ref.offsets[rank] * follows - mean) * around.present[rank]
    for rank in range(ref_count):
        regressors[own_count + rank] = ref.offsets[rank]
    for rank in range(_SECOND_COUNTS[surface.refs]):
        regressors[own_count + ref_count + rank] = second.offsets[rank] - ref.offsets[rank] * follows
    regressors[_REF_ERROR], regressors[_SECOND_ERROR] = ref.error, second.error
    surface.mean, surface.fitted = mean, within(mean + patterns.predict(surface.fits, around.pattern), 2.0**30)
    surface.base = floats(rounded(surface.fitted))


@function
def _set_log_error(surface: _Surface) -> None:
    """The errors around a voxel tell more than those of the voxels before it, which count only where it is alone."""
    model, weight = surface.model, surface.around.total_weight
    surface.error_scale = (surface.own.error_scale * weight + model.error_scale * 0.2) / (weight + 0.2)
    model.error_scale = surface.error_scale + 2.0**-8
    model.log_errors[0] = model.log_errors[1] = model.log_error = log2(surface.error_scale + 0.4) - 0.3


@function
def _error_by(surface: _Surface, ref: Surroundings) -> FloatVector:
    """What a reference column's error means for the column, going by the neighbours' errors."""
    ridge = ref.error_scale * ref.error_scale + 0.25
    return local_slope(surface.around, surface.own.earlier_errors, ref.earlier_errors, floats(0), ridge) * ref.error


@inline
def _most_similar(surface: _Surface) -> tuple[FloatVector, ...]:
    """The neighbour most alike in the reference columns, its dissimilarity, and the mean of all by likeness."""
    around, own, ref, second = surface.around, surface.own, surface.ref, surface.second
    most_similar, least, bilateral, whole = surface.nearest, floats(2.0**20), floats(0), floats(2.0**-30)
    for rank in range(TOUCHING):
        if surface.refs:
            dissimilarity = abs(ref.offsets[rank]) + abs(second.offsets[rank])
        else:
            dissimilarity = abs(own.offsets[rank] - surface.fitted)
        better = (around.present[rank] > 0) & (dissimilarity < least)
        most_similar, least = select(better, own.offsets[rank], most_similar), select(better, dissimilarity, least)
        weight = around.weights[rank] / (dissimilarity + surface.error_scale + 0.5)
        bilateral, whole = bilateral + surface.fits.regressors[rank] * weight, whole + weight
    return most_similar, least, bilateral / whole


@inline
def _repeats(surface: _Surface) -> tuple[FloatVector, ...]:
    """For labels: the weight of the values that differ from the nearest, the first of them, and its own weight."""
    around, offsets = surface.around, surface.own.offsets
    other, differing, share = surface.fitted, floats(0), floats(0)
    for rank in range(TOUCHING - 1, -1, -1):
        differs = (around.present[rank] > 0) & (offsets[rank] != surface.nearest)
        other, differing = select(differs, offsets[rank], other), differing + select(differs, around.weights[rank], 0)
    for rank in range(TOUCHING):
        share += select(offsets[rank] == other, around.weights[rank], 0)
    return differing, other, share


@inline
def _recall(surface: _Surface, row: int) -> FloatVector:
    """For palettes: the value that last went with these reference columns."""
    slots = unsigned_shift(hashed(surface.ref.values[row], surface.second.values[row]), 32 - _RECALL_BITS)
    view(surface.slots, IntVector)[0] = slots
    return floats(gather(surface.recalled, slots) - surface.anchor)


@inline
def _roughness(surface: _Surface) -> tuple[FloatVector, ...]:
    """The neighbours' contrast, the errors at the faces, and by how much the reference column's errors grow ahead."""
    around, ref = surface.around, surface.ref
    contrast, ahead, faces, at_faces = floats(0), floats(0), floats(0.25), surface.error_scale * 0.25
    for rank in range(TOUCHING):
        contrast += abs(surface.fits.regressors[rank]) * around.weights[rank]
    for rank in range(LATER):
        faces, at_faces = faces + around.present[rank], at_faces + abs(surface.own.earlier_errors[rank])
        ahead += (abs(ref.later_errors[rank]) - ref.error_scale) * around.present[EARLIER + rank]
    return contrast, at_faces / faces, signed_log2(ahead / (ref.error_scale + 0.25))


@inline
def _size(surface: _Surface, differences: FloatVector) -> FloatVector:
    return relative_size(surface.model, differences) * 2


@function
def _set_mixture(surface: _Surface, row: int) -> None:
    model, around, own, ref, second = surface.model, surface.around, surface.own, surface.ref, surface.second
    nearest, mean, base, special = surface.nearest, surface.mean, surface.base, surface.fits.special
    most_similar, dissimilarity, bilateral = _most_similar(surface)
    differing, other, other_share = _repeats(surface)
    contrast, at_faces, ahead = _roughness(surface)
    # The fit is the same all over the surface. Three slopes adapt it to the place.
    by_ref, by_second = _error_by(surface, ref), _error_by(surface, second)
    ridge = ref.error_scale * ref.error_scale * 0.3 + 0.5
    trend = local_slope(around, surface.fits.regressors, ref.offsets, ref.mean, ridge) * -ref.mean

    fraction, step = surface.fitted - base, surface.fitted - mean
    corrections = (fraction, step, special, by_ref, by_second, trend, own.mean_error, ref.mean_error, bilateral)
    put(model.regressors, 0, corrections)
    for rank in range(LATER):
        model.regressors[len(corrections) + rank] = ref.later_errors[rank]
        model.regressors[len(corrections) + LATER + rank] = second.later_errors[rank]
    recalled = _recall(surface, row)
    put(
        model.candidates,
        FITTED,
        (nearest - base, most_similar - base, recalled - base, -base, other - base, mean + trend - base),
    )
    side_inputs = (
        log2(around.total_weight + 0.25) * 2,
        _size(surface, contrast),
        differing * 4 - 2,
        _size(surface, dissimilarity),
        surface.recall_rate * 2,
        select(differing == 0, 2.0, 0.0),
        _size(surface, special),
        _size(surface, step),
    )
    put(model.side_inputs, 0, side_inputs)
    features = (
        ahead * 0.5,
        relative_size(model, by_ref) + relative_size(model, by_second),
        select(dissimilarity == 0, 1.0, 0.0),
        other_share * 4 - 1,
        select(nearest == 0, 1.0, 0.0),
        _size(surface, ref.error),
        _size(surface, second.error),
        _size(surface, ref.error_scale),
        _size(surface, second.error_scale),
        signed_log2(ref.error / (surface.error_scale + 0.25)) * 0.5,
        signed_log2(second.error / (surface.error_scale + 0.25)) * 0.5,
        around.present[0] - 0.5,
        around.present[1] - 0.5,
        around.present[2] - 0.5,
        _size(surface, at_faces),
        within((floats(surface.anchor) + base) * (4 / floats(model.largest)) - 2, 4.0),
    )
    put(model.features, 0, features)


@function
def _learn(surface: _Surface, row: int) -> None:
    values = surface.own.values[row]
    targets = floats(values - surface.anchor)
    surface.own.errors[row] = rounded((targets - surface.fitted) * ERROR_STEPS)
    patterns.refit(surface.fits, targets - surface.mean, surface.error_scale)
    right = values == gather(surface.recalled, view(surface.slots, IntVector)[0])
    surface.recall_rate += (select(right, 1.0, 2.0**-8) - surface.recall_rate) * 0.0625
    for lane in range(surface.model.lanes):
        surface.recalled[surface.slots[lane]] = view(surface.own.values, np.int32)[row * LANES + lane]


@function
def code_on_surface(layer: Layer) -> None:
    """The method SURFACE."""
    surface, column = _new_surface(layer), output(layer, 0)
    code_first_row(layer.chunk, coder_of(layer, 0), column)
    surface.own.errors[FIRST_ROW] = ints(0)
    for row in range(FIRST_ROW + 1, layer.chunk.rows):
        look_around(surface.around, layer, FIRST_LINE, row)
        _fit(surface, row)
        _set_log_error(surface)
        _set_mixture(surface, row)
        column[row] = code_values(surface.model, column[row], surface.anchor + rounded(surface.fitted))
        _learn(surface, row)
