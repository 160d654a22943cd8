"""What the coder of one plane has learned so far, and the small steps that its kernels share."""

import functools
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from pcgc.codec.legacy.batches import BATCH
from pcgc.entropy.decisions import SLOTS
from pcgc.kernels import inline
from pcgc.kernels.arrays import Array1, Array2
from pcgc.kernels.legacy import Lanes, bit_lengths

Plane = Array1[np.int64]  # a value from 0 to its span for each record, after a zero that stands for "no record"
Planes = Array2[np.int64]
Links = Array1[np.int32]  # for each record, an earlier one
LinkRows = Array2[np.int32]

SPAN_BITS = 54  # leaves room for eight bits after the point
CANDIDATES, TERMS, HIDDEN, GROUPS, CONTEXTS = 16, 32, 32, 4, 4
INPUTS, OUTPUTS = GROUPS * CANDIDATES, 2 * CANDIDATES
NODES, GATES = 128, 1 << 12
CLASSES, LEVELS, SYMBOLS = 64, 16, 32

_FIT = [
    ("terms", "i8", (TERMS,)),
    ("covariance", "i4", (TERMS, TERMS)),
    ("coefficients", "i4", (TERMS,)),
    ("past_terms", "i4", (BATCH // 2, TERMS)),
]
FIT = np.dtype([*_FIT, ("count", "i8"), ("spread", "i8"), ("padding", "i8", (6,))])  # a model's least squares alone
_FAST = [
    ("cumulative", "i4", (CLASSES * LEVELS, SYMBOLS)),
    ("uses", "i4", (CLASSES * LEVELS,)),
    ("class_levels", "i4", (CLASSES,)),
    ("class_values", "i8", (CLASSES,)),
    ("symbol_numbers", "i4", (SYMBOLS,)),
]
_GIVEN = [  # by the predictor, for each value
    ("candidates", "i8", (CANDIDATES,)),
    ("hints", "i8", (CANDIDATES,)),
    ("features", "i8", (CANDIDATES,)),
    ("contexts", "i8", (2 * CONTEXTS,)),
]
_LEARNED = [
    ("first_layer", "i4", (INPUTS, HIDDEN)),
    ("second_layer", "i4", (HIDDEN, OUTPUTS)),
    ("direct", "i4", (3, OUTPUTS)),
    ("node_weights", "i4", (NODES, HIDDEN)),
    ("candidate_levels", "i4", (CANDIDATES,)),
    ("slots", "i2", (SLOTS, 2)),
    ("gates", "i8", (GATES, 2)),
]
_WORKING = [
    ("inputs", "i4", (GROUPS, CANDIDATES)),
    ("hidden", "i4", (HIDDEN,)),
    ("spread_pairs", "i4", (CANDIDATES,)),
    # The weights' high halves, two rows to one.
    ("first_pairs", "i4", (INPUTS // 2, HIDDEN)),
    ("second_pairs", "i4", (HIDDEN // 2, OUTPUTS)),
    ("transposed_pairs", "i4", (OUTPUTS // 2, HIDDEN)),
    # The values of the current batch, two to a row.
    *((f"past_{name}", "i4", (BATCH // 2, HIDDEN)) for name in ("near", "far", "hidden", "first", "second")),
]
_SCALARS = [(name, "i8") for name in ("span", "section", "count", "level", "spread", "error", "rate", "padding")]
MODEL = np.dtype(_FIT + _FAST + _GIVEN + _LEARNED + _WORKING + _SCALARS)
Model = Annotated[Any, MODEL]
Models = Annotated[NDArray[np.void], 1, MODEL]


@functools.cache
def _first_weights() -> NDArray[np.int32]:
    """Q26: evenly scattered within ±1/4, to make the hidden units differ."""
    number = np.arange(1, INPUTS * HIDDEN + 1)
    return (((number**3 * 40503 >> 7) & 0x1FFFF) - 0x10000 << 8).astype(np.int32).reshape(-1, HIDDEN)


def new_models(spans: list[int], section: int) -> Models:
    memory = np.zeros(len(spans) * MODEL.itemsize + 64, np.uint8)
    start = -memory.ctypes.data % 64  # a vector across two cache lines is slower
    models = memory[start : start - 64].view(MODEL)
    models["span"], models["section"], models["symbol_numbers"] = spans, section, np.arange(SYMBOLS)
    models["first_layer"] = _first_weights()
    # A candidate starts with the scale of its recent errors, and with less weight the larger they and its hint are.
    models["direct"] = np.repeat([[0, 0], [-2, 2], [-1, 0]], CANDIDATES, axis=1) << 16
    for model, span in zip(models, spans, strict=True):
        model["level"] = model["candidate_levels"] = span.bit_length() * 128 + 1024
        model["class_levels"] = span.bit_length() * 128
    return models


@inline
def hashed(first: int, second: int) -> int:
    """Thirty bits."""
    return ((first & 0x3FFFFFFF) * 0x2545F491 + (second & 0x3FFFFFFF) * 0x61C88647 + 1 >> 13) & 0x3FFFFFFF


@inline
def rough_logs(values: Lanes) -> Lanes:
    """Q8, of values from 1 to 2**31 - 1: exact at powers of two, and straight between them."""
    bits = bit_lengths(values)
    return (bits - 2 << 8) + ((values << 31 - bits) >> 22)


@inline
def signed_logs(values: Lanes, unit: int) -> Lanes:
    """Q8: the logarithm of 1 + |value| / unit, with the value's sign."""
    signs = values >> 31
    return (rough_logs(abs(values) + unit) - rough_logs((values & 0) + unit) ^ signs) - signs


@inline
def within(values: Lanes, bound: int) -> Lanes:
    return min(max(values, -bound), bound)
