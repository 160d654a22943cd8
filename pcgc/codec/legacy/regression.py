"""Running least squares over the terms that a predictor gives, solved a few coefficients at a time."""

from pcgc.codec.legacy.batches import BATCH, outer_sum, recalled, remember
from pcgc.codec.legacy.model import TERMS, Model
from pcgc.entropy.fixed_point import clip
from pcgc.kernels import function, inline
from pcgc.kernels.legacy import dot, largest, narrowed, put, row
from pcgc.kernels.simd import bit_length

TARGET = TERMS - 1  # the last term is kept for the value itself
_ONE = 14  # bits after the point, in a coefficient
_MEMORY = 8  # about 2**8 batches count
_RIDGE = 256


@inline
def predict(model: Model, drop: int) -> int:
    """In the terms' units, less `drop` bits."""
    model.terms[TARGET] = 0
    return dot(narrowed(model.terms, drop), row(model.coefficients, 0)) >> _ONE


@inline
def refit(model: Model, drop: int, target: int, error: int) -> None:
    """Each value counts by the inverse square of the errors around it, so that outliers do little harm."""
    model.terms[TARGET] = target
    terms = narrowed(model.terms, drop)
    scale = (model.spread >> drop) + (error >> 1) + (largest(abs(terms)) >> 5) + 4
    shift = max(bit_length(scale) - 8, 0)
    terms = (terms >> shift) * ((30 << 16) // (scale >> shift)) + (1 << 15) >> 16  # within ±2**10
    remember(model.past_terms, model.count, terms)
    if model.count % BATCH == BATCH - 1:
        _solve(model)


@function
def _solve(model: Model) -> None:
    terms = recalled(model.past_terms)
    for term in range(TARGET):
        sums = row(model.covariance, term)
        forgotten = sums + (1 << _MEMORY - 1) >> _MEMORY
        put(model.covariance, term, sums + outer_sum(model.past_terms, term, terms) - forgotten)
    turns = 16 if model.count < 4096 else 4
    for turn in range(turns):  # Gauss-Seidel
        term = (model.count // BATCH * turns + turn) % TARGET
        old = model.coefficients[term]
        slope = (model.covariance[term, TARGET] << _ONE) - dot(row(model.covariance, term), row(model.coefficients, 0))
        change = (slope - _RIDGE * old) // (max(model.covariance[term, term], 0) + _RIDGE)
        model.coefficients[term] = clip(old + change, -(8 << _ONE), 8 << _ONE)
