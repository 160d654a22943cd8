"""Codes the normals of a run of voxels. Writer and reader run the same code.

    earlier neighbours' normals ─→ their mean ─┬─→ adaptive mix ─→ a flip, and a point of the lattice
    the voxels around ─→ two fitted planes ────┘

Neighbours are turned to one side before they are averaged, so normals need not be oriented.
"""

import numpy as np

from pcgc.codec.normals.lattice import PLACES, basis_at, cheapest_point, code_point, direction_at, ring_of
from pcgc.codec.normals.planes import Surroundings, height_of, plane_normal
from pcgc.codec.normals.vectors import Vector, added, dot, scaled, unit
from pcgc.entropy.bits import Coder
from pcgc.entropy.decisions import Biases, code_decision
from pcgc.entropy.fixed_point import clip, log2
from pcgc.kernels import export, inline
from pcgc.kernels.arrays import Array2
from pcgc.kernels.memory import Buffer, view
from pcgc.kernels.simd import LANES, IntVector, ints, lane_numbers, select

REGRESSORS, WEIGHT_SETS = 4, 4
# The lanes of what a voxel leaves for later ones. Those before _RING change their sign with the normal.
_NORMAL, _NARROW, _WIDE, _VOTE, _RING, _COUNT = 0, 3, 6, 9, 10, 11
_ONE = 1 << 20  # all that is kept is whole, so nothing fades into the denormals
_RATE = _ONE / 32
_NEARNESS = np.array([16, 8, 3, 1])  # by squared distance
_CONTEXT = 64 * PLACES  # slots for each kind of context


@inline
def _vector(lanes: IntVector, first: int) -> Vector:
    return float(lanes[first]), float(lanes[first + 1]), float(lanes[first + 2])


@inline
def _store(history: Buffer[np.int32], first: int, vector: Vector, sign: int) -> None:
    for axis in range(3):
        history[first + axis] = sign * int(np.rint(vector[axis] * _ONE))


@inline
def _neighbours_sums(
    around: Surroundings, history: Buffer[np.int32], row: int, last: IntVector
) -> tuple[IntVector, IntVector]:
    """By nearness and evenly, on the side that most of them are. Without any, the `last` voxel stands for them."""
    near = even = ints(0)
    for place in range(around.starts[row], around.starts[row + 1]):
        neighbour = around.neighbours[place]
        if neighbour >> 2 < row:
            lanes = view(history, IntVector)[neighbour >> 2]
            if dot(_vector(lanes, _NORMAL), _vector(near, _NORMAL)) < 0:
                lanes = select(lane_numbers() < _RING, -lanes, lanes)
            near, even = near + lanes * _NEARNESS[neighbour & 3], even + lanes
    if not even[_COUNT]:
        return last, ints(0)
    sides = select(lane_numbers() < _RING, -1 if near[_VOTE] < 0 else 1, 1)
    return near * sides, even * sides


@inline
def _level(value: float) -> int:
    """Half octaves, from 1/8 on."""
    return min(log2(int(value * 8) + 1) >> 7, 15)


@inline
def _set_flip_contexts(model: Biases, near: IntVector, known: int, prediction: Vector, height: float) -> None:
    """A thin sheet's normals flip with the height over it, and those that face a sensor with their heading."""
    agreement = 8 * near[_VOTE] // near[_COUNT] if known else 9
    heading = 9 * int(prediction[0] * 1.99) + 3 * int(prediction[1] * 1.99) + int(prediction[2] * 1.99) + 13
    model.contexts[0] = _CONTEXT + 4 * agreement + known
    model.contexts[1] = _CONTEXT + 64 + 8 * agreement + clip(int(height * 4 + 4), 0, 7)
    model.contexts[2] = _CONTEXT + 256 + 2 * heading + (agreement == 8)


@inline
def _set_ring_contexts(model: Biases, near: IntVector, known: int, bend: Vector, doubt: Vector, pitch: float) -> None:
    """The neighbours' rings and scatter, how the plane turns from theirs, and how far it is from the prediction."""
    mean = scaled(_vector(near, _NORMAL), 1 / (near[_COUNT] * _ONE))
    scatter = np.sqrt(max(1 - dot(mean, mean), 0.0))
    model.contexts[0] = 2 * _CONTEXT + PLACES * (4 * _level(2 * near[_RING] / near[_COUNT]) + known)
    model.contexts[1] = 3 * _CONTEXT + PLACES * (4 * _level(scatter / pitch) + known)
    model.contexts[2] = 4 * _CONTEXT + PLACES * _level(np.sqrt(dot(bend, bend)) / pitch)
    model.contexts[3] = 5 * _CONTEXT + PLACES * _level(np.sqrt(dot(doubt, doubt)) / pitch)


@export
def code_normals(
    coder: Coder,
    model: Biases,
    voxels: Array2[np.int64],
    around: Surroundings,
    pitch: float,
    normals: Array2[np.float64],
    history: Buffer[np.int32],
    weights: Array2[np.int64],
) -> None:
    """`normals` become what they decode to, and zero stands for one that is not coded. The last two start at zero."""
    last, was_coded = select(lane_numbers() == _COUNT, 1, 0), True
    for row in range(len(voxels)):
        true = normals[row, 0], normals[row, 1], normals[row, 2]
        near, even = _neighbours_sums(around, history, row, last)
        known = min(even[_COUNT] + 1 >> 1, WEIGHT_SETS - 1)
        model.contexts[0] = 2 * known + was_coded
        was_coded = code_decision(coder, model, dot(true, true) > 0, 2048, 0, 1)[0]
        if not was_coded:
            continue

        mean, moments = unit(_vector(near, _NORMAL)), view(around.wide, IntVector)[row]
        narrow, wide = plane_normal(view(around.narrow, IntVector)[row], mean), plane_normal(moments, mean)
        regressors = (
            added(wide, mean, -1.0),
            added(wide, unit(_vector(near, _WIDE)), -1.0),
            added(narrow, unit(_vector(near, _NARROW)), -1.0),
            added(unit(_vector(even, _NORMAL)) if known else mean, mean, -1.0),
        )
        prediction, energy = mean, pitch * pitch / 2
        for index in range(REGRESSORS):
            prediction = added(prediction, regressors[index], weights[known, index] / _ONE)
            energy += dot(regressors[index], regressors[index])
        prediction = unit(prediction)

        _set_flip_contexts(model, near, known, prediction, height_of(moments, voxels[row], prediction))
        sign = -1 if code_decision(coder, model, dot(true, prediction) < 0, -512, 0, 3)[0] else 1
        basis = basis_at(prediction)
        point = cheapest_point(scaled(unit(true), sign), basis, pitch) if coder.writing else (0, 0)
        _set_ring_contexts(model, near, known, regressors[1], added(wide, prediction, -1.0), pitch)
        point = code_point(coder, model, point, 4)
        decoded = direction_at(point, basis, pitch)

        error = added(decoded, prediction, -1.0)
        rate = _RATE / (energy + 2 * dot(error, error))
        for index in range(REGRESSORS):  # normalised least mean squares
            change = int(np.rint(dot(error, regressors[index]) * rate))
            weights[known, index] = clip(weights[known, index] + change, -2 * _ONE, 2 * _ONE)
        first = LANES * row
        _store(history, first + _NORMAL, decoded, sign)
        _store(history, first + _NARROW, narrow, sign)
        _store(history, first + _WIDE, wide, sign)
        history[first + _VOTE], history[first + _RING], history[first + _COUNT] = 1, ring_of(point), 1
        last = view(history, IntVector)[row]
        normals[row, 0], normals[row, 1], normals[row, 2] = unit(_vector(last, _NORMAL))
