"""One layer in machine code: gather, multiply, add, shift and clamp, on 16-bit integers with 32-bit sums.

LLVM compiles it for this processor when it is first needed. It is integer arithmetic that cannot overflow (see
`weights`), so it gives the same numbers as every other backend.
"""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from pcgc.arrays import Ints
from pcgc.nets.layers import Range
from pcgc.nets.weights import IntegerWeights

LEAST_LLVM = 20


@dataclass(frozen=True)
class InstructionSet:
    features: tuple[str, ...]  # as LLVM names them
    lanes: int  # sums in a register
    rows: int  # that are summed at once
    intrinsic: str  # multiplies pairs of 16-bit numbers and adds each pair's products
    accumulates: bool = False


# The fastest first. The saturating form of VNNI never saturates here, and LLVM does not split it in two.
INSTRUCTION_SETS = (
    InstructionSet(("avx512bw", "avx512vnni"), 16, 8, "llvm.x86.avx512.vpdpwssds.512", accumulates=True),
    InstructionSet(("avx512bw",), 16, 8, "llvm.x86.avx512.pmaddw.d.512"),
    InstructionSet(("avx2",), 8, 5, "llvm.x86.avx2.pmadd.wd"),
)

_PARAMETERS = {
    "count": "i64",  # of the rows to compute
    "x": "ptr",
    "x_stride": "i64",  # in bytes, like the other strides
    "table": "ptr",  # (count, taps) rows of x
    "taps": "i64",
    "tap_bytes": "i64",
    "words": "ptr",  # `Packed.words`
    "onto": "ptr",
    "onto_stride": "i64",
    "out": "ptr",
    "out_stride": "i64",
    "low": "i32",
    "high": "i32",
}
_C_TYPES = {"i64": ctypes.c_int64, "i32": ctypes.c_int32, "ptr": ctypes.c_void_p}


@dataclass(frozen=True)
class Packed:
    """A layer's weights, in the order in which the kernel reads them."""

    words: Ints  # for each block of outputs: their biases, their shifts, and their weights for each pair of inputs
    registers: int  # that a block of outputs fills
    taps: int
    channels: int  # of a tap, made even
    outputs: int  # made whole blocks


def supported_sets() -> list[InstructionSet]:
    """Those that this machine can run; none where llvmlite is not installed."""
    if not find_spec("llvmlite"):
        return []
    from llvmlite import binding

    if binding.llvm_version_info < (LEAST_LLVM,):  # an old copy, which some other package installed
        return []
    try:
        binding.check_jit_execution()
    except OSError:  # the system forbids code that is made at run time
        return []
    host = binding.get_host_cpu_features()
    return [each for each in INSTRUCTION_SETS if all(map(host.get, each.features))]


class Kernel:
    def __init__(self, instructions: InstructionSet) -> None:
        from llvmlite import binding

        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        features = ",".join(f"+{feature}" for feature in instructions.features)
        machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine("", features)
        source = "\n".join([*_declarations(instructions), *_function(instructions, 1), *_function(instructions, 2)])
        self._engine = binding.create_mcjit_compiler(binding.parse_assembly(source), machine)  # it owns the code
        self._engine.finalize_object()
        signature = ctypes.CFUNCTYPE(None, *(_C_TYPES[kind] for kind in _PARAMETERS.values()))  # releases the GIL
        self._functions: dict[int, Callable[..., None]] = {
            registers: signature(self._engine.get_function_address(f"layer{registers}")) for registers in (1, 2)
        }
        self._lanes = instructions.lanes

    def pack(self, weights: IntegerWeights, taps: int) -> Packed:
        inputs, outputs = weights.weight.shape
        filled = -(-outputs // self._lanes)
        registers, spare = 2 - filled % 2, filled * self._lanes - outputs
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


def _declarations(instructions: InstructionSet) -> Iterator[str]:
    lanes = instructions.lanes
    sums, pairs = f"<{lanes} x i32>", f"<{2 * lanes} x i16>"
    operands = [sums] * 3 if instructions.accumulates else [pairs] * 2
    yield f"declare {sums} @{instructions.intrinsic}({', '.join(operands)})"
    yield "declare i64 @llvm.smin.i64(i64, i64)"
    yield from (f"declare {sums} @llvm.{name}.v{lanes}i32({sums}, {sums})" for name in ("smin", "smax"))


def _function(instructions: InstructionSet, registers: int) -> Iterator[str]:
    """LLVM's form of these loops, whose innermost keeps rows × registers sums in registers:

    for each run of rows:  for each block of outputs:  for each tap:  for each pair of channels:  multiply and add
    """
    lanes, rows = instructions.lanes, range(instructions.rows)
    sums, shorts, pairs = f"<{lanes} x i32>", f"<{lanes} x i16>", f"<{2 * lanes} x i16>"
    cells = [(f"{row}_{part}", row, part) for row in rows for part in range(registers)]

    def loads(name: str, pointer: str, first: int) -> Iterator[str]:
        for part in range(registers):
            yield f"%{name}_at{part} = getelementptr {sums}, ptr {pointer}, i64 {first + part}"
            yield f"%{name}{part} = load {sums}, ptr %{name}_at{part}"

    def spread(name: str, value: str) -> Iterator[str]:
        yield f"%{name}_lane = insertelement {sums} poison, i32 {value}, i32 0"
        yield f"%{name} = shufflevector {sums} %{name}_lane, {sums} poison, {sums} zeroinitializer"

    def advance(counter: str, step: int, end: str, loop: str, then: str) -> Iterator[str]:
        yield f"%next_{counter} = add i64 %{counter}, {step}"
        yield f"%more_{counter} = icmp slt i64 %next_{counter}, {end}"
        yield f"br i1 %more_{counter}, label %{loop}, label %{then}"
        yield f"{then}:"

    yield f"define void @layer{registers}({', '.join(f'{kind} %{name}' for name, kind in _PARAMETERS.items())}) {{"
    yield from ("start:", *spread("lows", "%low"), *spread("highs", "%high"), "%last = sub i64 %count, 1")

    yield from ("br label %run", "run:", "%first = phi i64 [0, %start], [%next_first, %run_end]")
    for row in rows:  # past the end, the last row is computed again
        yield f"%wanted{row} = add i64 %first, {row}"
        yield f"%row{row} = call i64 @llvm.smin.i64(i64 %wanted{row}, i64 %last)"
        yield f"%entries{row} = mul i64 %row{row}, %taps"
        yield f"%taps{row} = getelementptr i32, ptr %table, i64 %entries{row}"

    yield from ("br label %block", "block:", "%column = phi i64 [0, %run], [%next_column, %block_end]")
    yield "%block_words = phi ptr [%words, %run], [%next_words, %block_end]"
    yield from loads("bias", "%block_words", 0)
    yield f"%weights = getelementptr {sums}, ptr %block_words, i64 {2 * registers}"

    yield from ("br label %gather", "gather:", "%tap = phi i64 [0, %block], [%next_tap, %gather_end]")
    yield "%tap_words = phi ptr [%weights, %block], [%next_words, %gather_end]"
    yield from (
        f"%so_far{cell} = phi {sums} [%bias{part}, %block], [%new{cell}, %gather_end]" for cell, _, part in cells
    )
    for row in rows:
        yield f"%entry_at{row} = getelementptr i32, ptr %taps{row}, i64 %tap"
        yield f"%entry{row} = load i32, ptr %entry_at{row}"
        yield f"%index{row} = sext i32 %entry{row} to i64"
        yield f"%offset{row} = mul i64 %index{row}, %x_stride"
        yield f"%source{row} = getelementptr i8, ptr %x, i64 %offset{row}"

    yield from ("br label %multiply", "multiply:", "%byte = phi i64 [0, %gather], [%next_byte, %multiply]")
    yield "%pair_words = phi ptr [%tap_words, %gather], [%next_words, %multiply]"
    yield from (f"%sum{cell} = phi {sums} [%so_far{cell}, %gather], [%new{cell}, %multiply]" for cell, _, _ in cells)
    yield from loads("weight", "%pair_words", 0)
    for cell, row, part in cells:
        if part == 0:
            yield f"%pair_at{row} = getelementptr i8, ptr %source{row}, i64 %byte"
            yield f"%pair{row} = load i32, ptr %pair_at{row}, align 2"
            yield from spread(f"input{row}", f"%pair{row}")
        call = f"call {sums} @{instructions.intrinsic}"
        if instructions.accumulates:
            yield f"%new{cell} = {call}({sums} %sum{cell}, {sums} %weight{part}, {sums} %input{row})"
        else:
            yield f"%left{cell} = bitcast {sums} %weight{part} to {pairs}"
            yield f"%right{cell} = bitcast {sums} %input{row} to {pairs}"
            yield f"%product{cell} = {call}({pairs} %left{cell}, {pairs} %right{cell})"
            yield f"%new{cell} = add {sums} %sum{cell}, %product{cell}"
    yield f"%next_words = getelementptr {sums}, ptr %pair_words, i64 {registers}"
    yield from advance("byte", 4, "%tap_bytes", "multiply", "gather_end")
    yield from advance("tap", 1, "%taps", "gather", "block_end")

    yield from loads("shift", "%block_words", registers)
    for cell, row, part in cells:
        for array in ("onto", "out"):
            if part == 0:
                yield f"%{array}_start{row} = mul i64 %row{row}, %{array}_stride"
                yield f"%{array}_byte{row} = add i64 %{array}_start{row}, %column"
                yield f"%{array}_block{row} = getelementptr i8, ptr %{array}, i64 %{array}_byte{row}"
            yield f"%{array}_at{cell} = getelementptr {shorts}, ptr %{array}_block{row}, i64 {part}"
        yield f"%added{cell} = load {shorts}, ptr %onto_at{cell}, align 2"
        yield f"%widened{cell} = sext {shorts} %added{cell} to {sums}"
        yield f"%scaled{cell} = ashr {sums} %new{cell}, %shift{part}"
        yield f"%total{cell} = add {sums} %scaled{cell}, %widened{cell}"
        yield f"%raised{cell} = call {sums} @llvm.smax.v{lanes}i32({sums} %total{cell}, {sums} %lows)"
        yield f"%clamped{cell} = call {sums} @llvm.smin.v{lanes}i32({sums} %raised{cell}, {sums} %highs)"
        yield f"%result{cell} = trunc {sums} %clamped{cell} to {shorts}"
        yield f"store {shorts} %result{cell}, ptr %out_at{cell}, align 2"
    yield from advance("column", 2 * lanes * registers, "%out_stride", "block", "run_end")
    yield from advance("first", len(rows), "%count", "run", "done")
    yield from ("ret void", "}")
