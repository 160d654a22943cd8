"""Reads a plane of a dense surface's voxels, which come in raster order, from the earlier voxels around each.

    neighbours ─→ one fit for all voxels ─→ a fit of its error for each pattern of the nine nearest ─→ mixture

The two planes before are its guides, as red and green are for blue.
"""

import itertools
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Ints
from pcgc.codec.legacy import regression
from pcgc.codec.legacy.mixture import read_gate, read_value, update_gate
from pcgc.codec.legacy.model import FIT, TERMS, LinkRows, Model, Plane, hashed
from pcgc.entropy.bits import Coder
from pcgc.entropy.fixed_point import log2
from pcgc.kernels import export
from pcgc.kernels.arrays import Array1

MOST_SPAN = 1 << 16
REACH = (1 << 20) - 4  # of a run's voxels from its corner, so that a key holds a voxel and its neighbours
_CUBE = itertools.product(range(-2, 3), repeat=3)
_OFFSETS = np.array(sorted((each for each in _CUBE if each < (0, 0, 0)), key=lambda each: np.dot(each, each))[:28])
_WEIGHTS = 12 // (_OFFSETS**2).sum(axis=1) ** 2 + 1
_PATTERN, _NEAR, _LATER = 9, 16, 9
# How many neighbours give a term of the plane, of its first guide and of its second, by the count of guides.
_COUNTS = np.array([(28, 0, 0), (20, 9, 0), (16, 6, 7)])

Fits = Annotated[NDArray[np.void], 1, FIT]


class Guided(NamedTuple):
    first: Plane
    second: Plane
    first_errors: Plane  # Q2
    second_errors: Plane
    guides: int
    follows: bool  # the plane changes as its first guide does, so their difference is predicted


def neighbours_of(voxels: Ints) -> LinkRows:
    """For (N, 3) voxels within REACH of zero: each one's earlier neighbours, and then the nearest later ones."""
    keys, steps = (points.astype(np.int64) @ [1 << 42, 1 << 21, 1] for points in (voxels, _OFFSETS))
    around = np.zeros((len(keys) + 1, len(steps) + _LATER), np.int32)
    _find(keys, steps, np.zeros(len(steps), np.int64), around)
    return around


def new_fits() -> Fits:
    """One for each pattern, and then the one for all."""
    return np.zeros((1 << _PATTERN) + 1, FIT)


@export
def _find(keys: Array1[np.int64], steps: Array1[np.int64], places: Array1[np.int64], around: LinkRows) -> None:
    for index, key in enumerate(keys):
        for rank, step in enumerate(steps):
            place = places[rank]
            while place < index and keys[place] < key + step:
                place += 1
            places[rank] = place
            if keys[place] == key + step:
                around[index + 1, rank] = place + 1
                if rank < _LATER:
                    around[place + 1, len(steps) + rank] = index + 1


@export
def read_on_surface(
    coder: Coder, model: Model, plane: Plane, errors: Plane, around: LinkRows, guided: Guided, fits: Fits
) -> None:
    first, second, first_errors, second_errors, guides, follows = guided
    own, of_first, of_second = _COUNTS[guides, 0], _COUNTS[guides, 1], _COUNTS[guides, 2]
    shared = fits[1 << _PATTERN]
    for index in range(1, len(plane)):
        weight, mean, size, first_size = 1, plane[index - 1] - follows * first[index - 1], abs(errors[index - 1]), 0
        pattern = differing = 0
        nearest = index - 1
        for rank in range(_NEAR - 1, -1, -1):
            other = around[index, rank]
            share = _WEIGHTS[rank] * 2 if other else 0
            weight, mean = weight + share, mean + share * (plane[other] - follows * first[other])
            size, first_size = size + share * abs(errors[other]), first_size + share * abs(first_errors[other])
            pattern, differing = 2 * pattern + (other > 0), differing + (other > 0 and plane[other] != plane[index - 1])
            nearest = other if other else nearest
        mean, size, first_size = (mean << 4) // weight, (size << 2) // weight, (first_size << 2) // weight
        gate = hashed(plane[nearest], min(differing, 2) + 3 * (first[index] != first[nearest]))
        passed, value = read_gate(coder, model, gate)
        if not passed:
            base, fit = mean + (follows * first[index] << 4), fits[pattern & (1 << _PATTERN) - 1]
            anchor, contrast, ahead = base >> 4, 0, 0
            for rank in range(own):
                other = around[index, rank]
                shared.terms[rank] = (plane[other] - follows * first[other] << 4) - mean if other else 0
                contrast += abs(shared.terms[rank]) * _WEIGHTS[rank]
            for rank in range(of_first):
                other = around[index, rank]
                shared.terms[own + rank] = first[other] - first[index] << 4 if other else 0
            for rank in range(of_second):
                other = around[index, rank]
                change = second[other] - second[index] - follows * (first[other] - first[index])
                shared.terms[own + of_first + rank] = change << 4 if other else 0
            shared.terms[TERMS - 3], shared.terms[TERMS - 2] = first_errors[index] << 2, second_errors[index] << 2
            for term in range(TERMS):
                fit.terms[term] = shared.terms[term]
            general = regression.predict(shared, 0)
            special = regression.predict(fit, 0)
            guess = base - (anchor << 4) + general + special * fit.count // (fit.count + 64)

            model.terms[0], model.terms[1], model.terms[2] = guess, special, base - (anchor << 4)
            model.terms[3], model.terms[4] = first_errors[index] << 2, second_errors[index] << 2
            for rank in range(_PATTERN):
                other = around[index, rank]
                model.terms[5 + rank] = errors[other] << 2
                if rank < 3:
                    model.terms[14 + rank] = first_errors[other] << 2
                later = around[index, len(_OFFSETS) + rank]  # which the guides know already
                model.terms[17 + rank] = first_errors[later] << 2
                ahead += abs(first_errors[later]) * _WEIGHTS[rank] if later else first_size * _WEIGHTS[rank] >> 2
                if rank < 5:
                    model.terms[26 + rank] = second_errors[later] << 2
                model.candidates[4 + rank] = base - (anchor << 4) + shared.terms[rank] if other else guess
                model.hints[4 + rank] = abs(errors[other]) if other else size >> 2
            model.candidates[0] = model.candidates[1] = model.candidates[13] = guess
            model.candidates[2], model.candidates[3] = guess - special, guess + (first_errors[index] << 1)
            model.hints[0], model.hints[1] = abs(first_errors[index]), abs(second_errors[index])
            model.hints[2], model.hints[3] = first_size >> 2, contrast // weight >> 1
            model.hints[13] = model.hints[14] = model.hints[15] = size >> 2
            model.features[0], model.features[1], model.features[2] = size, first_size, 4 * contrast // weight
            model.features[3], model.features[4] = abs(first_errors[index]), abs(second_errors[index])
            model.features[5], model.features[6], model.features[7] = first_errors[index], second_errors[index], general
            model.features[8], model.features[9], model.features[10] = weight, anchor, ahead >> 4
            model.features[11], model.features[12], model.features[13] = differing, abs(general), abs(special)
            model.features[14], model.features[15] = fit.spread, (guess & 15) - 8
            model.contexts[0], model.contexts[1] = pattern & (1 << _PATTERN) - 1, log2(size + 4) >> 6
            model.contexts[2], model.contexts[3] = guess & 15, anchor + (guess >> 4)
            model.level, model.spread = log2(size + 8), size
            value = read_value(coder, model, anchor)

            errors[index], target = model.error, (value << 4) - base
            usual, fit.spread = fit.spread, size
            shared.spread = size
            regression.refit(shared, 0, target, abs(target - general))
            regression.refit(fit, 0, target - general, abs(target - general - special))
            fit.spread = usual + ((abs(model.error) << 10) // (size + 8) - usual >> 4)  # beside its neighbours' errors
            shared.count += 1
            fit.count += 1
        plane[index] = value
        update_gate(model, gate, value)
