"""Running least squares whose coefficients all lanes share, solved a few at a time by Gauss-Seidel."""

from typing import Annotated

import numpy as np

from pcgc.codec.scan.models.products import add_product
from pcgc.kernels import function, inline
from pcgc.kernels.memory import Buffer, Struct, part, view
from pcgc.kernels.simd import LANES, FloatVector, floats, total, transpose

MOST_REGRESSORS = 2 * LANES - 1
_TARGET = 0  # the place of the value itself among the samples
_LARGEST_COEFFICIENT, _RIDGE = np.float32(8), np.float32(2.0**-4)
_ROUNDER = np.float32(16)  # adding it and taking it off keeps a coefficient out of the denormals
_MEMORY = 1 - 2.0**-9  # of the covariance, at each update


class Regression(Struct):
    count: int  # of regressors; one less than a multiple of four
    updates: int
    regressors: Annotated[Buffer[FloatVector], MOST_REGRESSORS]
    samples: Annotated[Buffer[FloatVector], 2 * LANES]  # the target, and then the regressors, all weighted
    transposed: Annotated[Buffer[FloatVector], LANES]
    covariance: Annotated[Buffer[FloatVector], 4 * LANES]  # the first 16 columns of each row, and then the others
    coefficients: Annotated[Buffer[np.float32], 2 * LANES]  # the target's is -1


@inline
def predict(regression: Regression) -> FloatVector:
    even = odd = floats(0)
    for place in range(0, regression.count - 1, 2):
        even += regression.regressors[place] * regression.coefficients[place + 1]
        odd += regression.regressors[place + 1] * regression.coefficients[place + 2]
    return even + regression.regressors[regression.count - 1] * regression.coefficients[regression.count] + odd


@function
def refit(regression: Regression, targets: FloatVector, weights: FloatVector) -> None:
    size, samples, covariance = regression.count + 1, regression.samples, regression.covariance
    samples[_TARGET] = targets * weights
    for place in range(regression.count):
        samples[place + 1] = regression.regressors[place] * weights
    for half in range((size + LANES - 1) // LANES):
        rows = part(covariance, half * 2 * LANES, size)
        for place in range(size):
            rows[place] = rows[place] * _MEMORY + 2.0**-40  # which keeps a sum from fading into the denormals
        transpose(part(samples, half * LANES, LANES), regression.transposed)
        add_product(rows, samples, regression.transposed)

    coefficients, entries = view(regression.coefficients, FloatVector), view(covariance, np.float32)
    regression.coefficients[_TARGET] = -1
    turns = 16 if regression.updates < 256 else 4
    for turn in range(turns):
        place = 1 + (regression.updates * turns + turn) % regression.count
        slope = total(covariance[place] * coefficients[0] + covariance[2 * LANES + place] * coefficients[1])
        diagonal = entries[(place // LANES * 2 * LANES + place) * LANES + place % LANES]
        old = regression.coefficients[place]
        new = old - (slope + old * _RIDGE) / (diagonal + _RIDGE)
        new = max(min(new, _LARGEST_COEFFICIENT), -_LARGEST_COEFFICIENT)
        regression.coefficients[place] = (new + _ROUNDER) - _ROUNDER
    regression.updates += 1
