"""One layer in machine code: gather, multiply, add, shift and clamp, on 16-bit integers with 32-bit sums.

It is integer arithmetic that cannot overflow (see `weights`), so it gives the same numbers as every other backend.
"""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Ints
from pcgc.nets.backends.kernel_source import LAYERS, PARAMETERS, SETS, SKIPPING_REGISTERS, SKIPPING_TAPS, block_sizes
from pcgc.nets.layers import Range
from pcgc.nets.weights import IntegerWeights

_C_TYPES = {"i64": ctypes.c_int64, "i32": ctypes.c_int32, "ptr": ctypes.c_void_p}


@dataclass(frozen=True)
class Packed:
    """A layer's weights, in the order in which the kernel reads them."""

    words: Ints  # for each block of outputs: their biases, their shifts, and their weights for each pair of inputs
    registers: int  # that a block of outputs fills
    taps: int
    channels: int  # of a tap, made even
    outputs: int  # made whole blocks


class Kernel:
    def __init__(self, instructions: str, address_of: Callable[[str, str], int] = LAYERS.address) -> None:
        signature = ctypes.CFUNCTYPE(None, *(_C_TYPES[kind] for kind in PARAMETERS.values()))  # releases the GIL
        self._functions: dict[int, Callable[..., None]] = {
            registers: signature(address_of(f"layer{registers}", instructions))
            for registers in block_sizes(SETS[instructions])
        }
        self._lanes = SETS[instructions].lanes

    def pack(self, weights: IntegerWeights, taps: int) -> Packed:
        inputs, outputs = weights.weight.shape
        filled = -(-outputs // self._lanes)
        registers, spare = 2 - filled % 2, filled * self._lanes - outputs
        if taps == SKIPPING_TAPS and SKIPPING_REGISTERS in self._functions and filled % SKIPPING_REGISTERS == 0:
            registers = SKIPPING_REGISTERS
        channels = inputs // taps + inputs // taps % 2
        weight = np.zeros((taps, channels, outputs + spare), np.uint16)
        weight[:, : inputs // taps, :outputs] = weights.weight.view(np.uint16).reshape(taps, -1, outputs)
        words = np.zeros((2 + taps * channels // 2, outputs + spare), np.int32)
        words[:2, :outputs] = weights.bias, weights.shift
        words[2:] = (weight[:, ::2] | weight[:, 1::2].astype(np.int32) << 16).reshape(-1, outputs + spare)
        blocks = words.reshape(len(words), -1, registers * self._lanes).transpose(1, 0, 2)
        return Packed(_aligned(blocks), registers, taps, channels, outputs + spare)

    def run(self, packed: Packed, x: Ints, table: Ints, onto: Ints | None, target: Range) -> Ints:
        """(len(table), packed.outputs). The table's rows must exist in `x`'s memory: nothing checks them."""
        count = len(table)
        assert table.shape[1] == packed.taps and table.dtype == np.int32 and table.flags.c_contiguous
        assert x.shape[1] == packed.channels and _has_whole_rows(x)
        assert onto is None or (onto.shape == (count, packed.outputs) and _has_whole_rows(onto))
        out = np.empty((count, packed.outputs), np.int16)
        onto, onto_stride = (np.zeros(packed.outputs, np.int16), 0) if onto is None else (onto, onto.strides[0])
        if count:
            self._functions[packed.registers](
                *(count, x.ctypes.data, x.strides[0], table.ctypes.data, packed.taps, 2 * packed.channels),
                *(
                    packed.words.ctypes.data,
                    onto.ctypes.data,
                    onto_stride,
                    out.ctypes.data,
                    2 * packed.outputs,
                    *target,
                ),
            )
        return out


def _has_whole_rows(array: Ints) -> bool:
    return array.dtype == np.int16 and array.strides[1] == 2


def _aligned(words: Ints) -> Ints:
    """A flat copy that starts on a cache line."""
    room = np.empty(words.size + 16, np.int32)
    start = -room.ctypes.data % 64 // 4
    room[start : start + words.size] = words.ravel()
    return room[start : start + words.size]
