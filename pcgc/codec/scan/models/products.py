"""The one matrix product behind the network, its gradients and the regression."""

import numpy as np

from pcgc.kernels import function, inline
from pcgc.kernels.memory import Buffer, view
from pcgc.kernels.simd import LANES, FloatVector
from pcgc.kernels.target import is_web

BLOCK = 4  # sums that are kept in registers; a product has a multiple of this many


@function
def _add_product(
    sums: Buffer[FloatVector], matrix: Buffer[np.float32], across: int, along: int, vectors: Buffer[FloatVector]
) -> None:
    # WebAssembly's registers hold only two sums. There c and d repeat a and b, which LLVM drops.
    block = 2 if is_web() else BLOCK
    for first in range(0, len(sums), block):
        a, b, c, d = sums[first], sums[first + 1], sums[first + block - 2], sums[first + block - 1]
        place = first * across
        for term in range(len(vectors)):
            vector = vectors[term]
            a += vector * matrix[place]
            b += vector * matrix[place + across]
            c += vector * matrix[place + (block - 2) * across]
            d += vector * matrix[place + (block - 1) * across]
            place += along
        sums[first], sums[first + 1], sums[first + block - 2], sums[first + block - 1] = a, b, c, d


@inline
def add_product(sums: Buffer[FloatVector], matrix: Buffer[FloatVector], vectors: Buffer[FloatVector]) -> None:
    """To sum j, add vector i times lane i of the matrix's vector j, for each of the 16 values of i in turn."""
    _add_product(sums, view(matrix, np.float32), LANES, 1, vectors)


@inline
def add_transposed_product(
    sums: Buffer[FloatVector], matrix: Buffer[FloatVector], vectors: Buffer[FloatVector]
) -> None:
    """To each sum j of 16, add vector i times lane j of the matrix's vector i, for each i in turn."""
    _add_product(sums, view(matrix, np.float32), 1, LANES, vectors)
