"""One layer in machine code: gather, multiply, add, shift and clamp, on 16-bit integers with 32-bit sums.

It is integer arithmetic that cannot overflow (see `weights`), so it gives the same numbers as every other backend.
"""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Ints
from pcgc.nets.backends.kernel_source import LAYERS, PARAMETERS, SETS, SKIPPING_TAPS, Block
from pcgc.nets.layers import Range
from pcgc.nets.weights import IntegerWeights

_C_TYPES = {"i64": ctypes.c_int64, "i32": ctypes.c_int32, "ptr": ctypes.c_void_p}


@dataclass(frozen=True)
class Packed:
    """A layer's weights, in the order in which the kernel reads them."""

    words: Ints  # for each block of outputs: their biases, their shifts, and their weights for each pair of inputs
    zeros: Ints  # a row of inputs or of outputs
    block: Block
    taps: int
    channels: int  # of a tap, made even
    outputs: int  # made whole blocks


class Kernel:
    def __init__(self, instructions: str, address_of: Callable[[str, str], int] = LAYERS.address) -> None:
        signature = ctypes.CFUNCTYPE(None, *(_C_TYPES[kind] for kind in PARAMETERS.values()))  # releases the GIL
        self._functions: dict[Block, Callable[..., None]] = {
            block: signature(address_of(block.name, instructions)) for block in SETS[instructions].blocks
        }
        self._lanes = SETS[instructions].lanes

    def pack(self, weights: IntegerWeights, taps: int) -> Packed:
        inputs, outputs = weights.weight.shape
        pairs, registers = -(-inputs // taps // 2), -(-outputs // self._lanes)
        block = next(
            block
            for block in self._functions
            if not (registers % block.registers or pairs % block.pairs or (block.skips and taps != SKIPPING_TAPS))
        )
        width = registers * self._lanes
        weight = np.zeros((taps, 2 * pairs, width), np.uint16)
        weight[:, : inputs // taps, :outputs] = weights.weight.view(np.uint16).reshape(taps, -1, outputs)
        words = np.zeros((2 + taps * pairs, width), np.int32)
        words[:2, :outputs] = weights.bias, weights.shift
        words[2:] = (weight[:, ::2] | weight[:, 1::2].astype(np.int32) << 16).reshape(-1, width)
        blocks = words.reshape(len(words), -1, block.registers * self._lanes).transpose(1, 0, 2)
        return Packed(_aligned(blocks), np.zeros(max(2 * pairs, width), np.int16), block, taps, 2 * pairs, width)

    def run(self, packed: Packed, x: Ints, table: Ints, onto: Ints | None, target: Range, out: Ints) -> None:
        """Fill `out`. The table's rows must be ABSENT or exist in `x`: nothing checks them."""
        count, zeros = len(table), packed.zeros.ctypes.data
        assert table.shape[1] == packed.taps and table.dtype == np.int32 and table.flags.c_contiguous
        assert x.shape[1] == packed.channels and _has_whole_rows(x)
        assert out.shape == (count, packed.outputs) and _has_whole_rows(out)
        assert onto is None or (onto.shape == out.shape and _has_whole_rows(onto))
        if count:
            self._functions[packed.block](
                *(count, x.ctypes.data, x.strides[0], table.ctypes.data, zeros, packed.taps, 2 * packed.channels),
                packed.words.ctypes.data,
                *((zeros, 0) if onto is None else (onto.ctypes.data, onto.strides[0])),
                *(out.ctypes.data, out.strides[0], 2 * packed.outputs, *target),
            )


def _has_whole_rows(array: Ints) -> bool:
    return array.dtype == np.int16 and array.strides[1] == 2


def _aligned(words: Ints) -> Ints:
    """A flat copy that starts on a cache line."""
    room = np.empty(words.size + 16, np.int32)
    start = -room.ctypes.data % 64 // 4
    room[start : start + words.size] = words.ravel()
    return room[start : start + words.size]
