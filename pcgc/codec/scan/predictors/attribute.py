"""Columns of measurements, such as intensity and colour. Earlier columns help to predict them, as red does green."""

from pcgc.codec.scan.columns import FIRST_ROW
from pcgc.codec.scan.layer import Layer, coder_of, has_reference, output, parameter, reference
from pcgc.codec.scan.models.arithmetic import octave, rounded
from pcgc.codec.scan.models.residuals import code_first_row, code_residuals, folded, new_residuals, unfolded
from pcgc.codec.scan.predictors.fit import Fit, fitted, refit
from pcgc.codec.scan.predictors.returns import (
    ONLY,
    ByKind,
    kind_of,
    of_kind,
    set_every_kind,
    set_of_kind,
)
from pcgc.kernels import function
from pcgc.kernels.arena import zeros
from pcgc.kernels.simd import floats, ints, select

RETURNS, REFERENCE_COLUMN = range(2)  # the references
BY_FIT, RISES = range(2)  # the parameters: whether a fit helps, and whether residuals have no sign

_MEMORIES = (0.995, 0.995)
_STEPS_BETWEEN_FITS = 4


@function
def code_quick_attribute(layer: Layer) -> None:
    chunk, coder, column = layer.chunk, coder_of(layer, 0), output(layer, 0)
    returns, refs, has_ref = (
        reference(layer, RETURNS),
        reference(layer, REFERENCE_COLUMN),
        has_reference(layer, REFERENCE_COLUMN),
    )
    model, fit, means = new_residuals(chunk, coder), zeros(chunk.arena, Fit, 1)[0], zeros(chunk.arena, ByKind, 1)[0]
    by_fit, rises = parameter(layer, BY_FIT, 0, 1), parameter(layer, RISES, 0, 1)
    residuals, none = ints(0), floats(0)
    code_first_row(chunk, coder, column)
    set_every_kind(means, column[FIRST_ROW])
    for row in range(FIRST_ROW + 1, chunk.rows):
        kinds, last, change = kind_of(returns[row]), column[row - 1], refs[row] - refs[row - 1]
        mean = of_kind(means, kinds)
        to_mean, other = floats(mean - last), floats(change if has_ref else column[row - 2] - last)
        expected = fitted(fit, none, to_mean, other)
        prediction = last + rounded(expected)
        side = (min(octave(change), 7) if has_ref else kinds) * 2 + select(residuals == 0, 0, 1)
        residuals = column[row] - prediction
        residuals = code_residuals(model, unfolded(residuals) if rises else residuals, side, kinds != ONLY)
        values = column[row] = prediction + (folded(residuals) if rises else residuals)
        set_of_kind(means, kinds, mean + ((values - mean + 2) >> 2))
        if by_fit and not row % _STEPS_BETWEEN_FITS:
            refit(fit, none, to_mean, other, floats(values - last) - expected, _MEMORIES)
