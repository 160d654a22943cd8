"""The kernel of one layer in LLVM's assembly language, for each instruction set."""

from collections.abc import Iterator
from dataclasses import dataclass

from pcgc.kernels import assembly


@dataclass(frozen=True)
class InstructionSet:
    lanes: int  # sums in a register
    rows: int  # that are summed at once
    intrinsic: str | None  # multiplies pairs of 16-bit numbers and adds each pair's products
    accumulates: bool = False
    skips: bool = False  # it is quicker to take one row at a time, and pass over its absent neighbours


SETS = {
    "x86-64": InstructionSet(4, 5, "llvm.x86.sse2.pmadd.wd", skips=True),
    "avx2": InstructionSet(8, 5, "llvm.x86.avx2.pmadd.wd", skips=True),
    "avx512": InstructionSet(16, 8, "llvm.x86.avx512.pmaddw.d.512"),
    # The saturating form never saturates here, and LLVM does not split it in two.
    "avx512vnni": InstructionSet(16, 8, "llvm.x86.avx512.vpdpwssds.512", accumulates=True),
    # NEON has no such instruction; LLVM makes the plain products into SMLAL. Eight sums take two of its 32 registers.
    "neon": InstructionSet(8, 4, None),
}

SKIPPING_TAPS = 27  # on a surface, about half of them are absent
SKIPPING_REGISTERS = 4  # with fewer, loading the inputs costs what skipping saves

PARAMETERS = {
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


def block_sizes(instructions: InstructionSet) -> tuple[int, ...]:
    """The numbers of registers that a block of outputs may fill."""
    return (1, 2, SKIPPING_REGISTERS) if instructions.skips else (1, 2)


def source_for(name: str) -> str:
    """A function for each size of block: `layer1`, `layer2` and so on."""
    instructions = SETS[name]
    functions = (line for registers in block_sizes(instructions) for line in _function(instructions, registers))
    return "\n".join([*_declarations(instructions), *functions])


LAYERS = assembly(source_for)


def _declarations(instructions: InstructionSet) -> Iterator[str]:
    lanes = instructions.lanes
    sums, pairs = f"<{lanes} x i32>", f"<{2 * lanes} x i16>"
    operands = [sums] * 3 if instructions.accumulates else [pairs] * 2
    if instructions.intrinsic:
        yield f"declare {sums} @{instructions.intrinsic}({', '.join(operands)})"
    yield from ("declare i64 @llvm.smin.i64(i64, i64)", "declare i64 @llvm.cttz.i64(i64, i1)")
    yield from (f"declare {sums} @llvm.{name}.v{lanes}i32({sums}, {sums})" for name in ("smin", "smax"))


def _multiply_add(instructions: InstructionSet, cell: str, weights: str, inputs: str) -> Iterator[str]:
    """%new = %sum + the two products of each lane's pair of weights with its pair of inputs."""
    lanes = instructions.lanes
    sums, shorts, pairs = f"<{lanes} x i32>", f"<{lanes} x i16>", f"<{2 * lanes} x i16>"
    call = f"call {sums} @{instructions.intrinsic}"
    if instructions.accumulates:
        yield f"%new{cell} = {call}({sums} %sum{cell}, {sums} {weights}, {sums} {inputs})"
        return
    yield f"%left{cell} = bitcast {sums} {weights} to {pairs}"
    yield f"%right{cell} = bitcast {sums} {inputs} to {pairs}"
    if instructions.intrinsic:
        yield f"%product{cell} = {call}({pairs} %left{cell}, {pairs} %right{cell})"
        yield f"%new{cell} = add {sums} %sum{cell}, %product{cell}"
        return
    for half, (before, after) in enumerate([("sum", "halfway"), ("halfway", "new")]):
        # Every lane has the same inputs, so take the first lane's: SMLAL can multiply by one element.
        for side, places in ("left", range(half, 2 * lanes, 2)), ("right", [half] * lanes):
            name, mask = f"%{side}{cell}", ", ".join(f"i32 {place}" for place in places)
            yield f"{name}_short{half} = shufflevector {pairs} {name}, {pairs} poison, {sums} <{mask}>"
            yield f"{name}_wide{half} = sext {shorts} {name}_short{half} to {sums}"
        yield f"%product{cell}_{half} = mul {sums} %left{cell}_wide{half}, %right{cell}_wide{half}"
        yield f"%{after}{cell} = add {sums} %{before}{cell}, %product{cell}_{half}"


def _function(instructions: InstructionSet, registers: int) -> Iterator[str]:
    """LLVM's form of these loops, whose innermost keeps rows × registers sums in registers:

    for each run of rows:  for each block of outputs:  for each tap:  for each pair of channels:  multiply and add
    """
    skipping = registers == SKIPPING_REGISTERS
    lanes, rows = instructions.lanes, range(1 if skipping else instructions.rows)
    sums, shorts = f"<{lanes} x i32>", f"<{lanes} x i16>"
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

    yield f"define void @layer{registers}({', '.join(f'{kind} %{name}' for name, kind in PARAMETERS.items())}) {{"
    yield from ("start:", *spread("lows", "%low"), *spread("highs", "%high"), "%last = sub i64 %count, 1")
    yield from (f"%tap_size = mul i64 %tap_bytes, {lanes * registers}", "%all_taps_size = mul i64 %tap_size, %taps")

    yield from ("br label %run", "run:", "%first = phi i64 [0, %start], [%next_first, %run_end]")
    for row in rows:  # past the end, the last row is computed again
        yield f"%wanted{row} = add i64 %first, {row}"
        yield f"%row{row} = call i64 @llvm.smin.i64(i64 %wanted{row}, i64 %last)"
        yield f"%entries{row} = mul i64 %row{row}, %taps"
        yield f"%taps{row} = getelementptr i32, ptr %table, i64 %entries{row}"
    if skipping:
        yield f"%neighbours = load <{SKIPPING_TAPS} x i32>, ptr %taps0, align 4"
        yield f"%are_present = icmp sge <{SKIPPING_TAPS} x i32> %neighbours, zeroinitializer"
        yield f"%present_bits = bitcast <{SKIPPING_TAPS} x i1> %are_present to i{SKIPPING_TAPS}"
        yield f"%present = zext i{SKIPPING_TAPS} %present_bits to i64"
        yield f"%wanted_taps = or i64 %present, {1 << SKIPPING_TAPS // 2}"  # the loop runs at least once

    yield from ("br label %block", "block:", "%column = phi i64 [0, %run], [%next_column, %block_end]")
    yield "%block_words = phi ptr [%words, %run], [%next_block_words, %block_end]"
    yield from loads("bias", "%block_words", 0)
    yield f"%weights = getelementptr {sums}, ptr %block_words, i64 {2 * registers}"
    yield "%next_block_words = getelementptr i8, ptr %weights, i64 %all_taps_size"

    yield from ("br label %gather", "gather:")
    yield from (
        f"%so_far{cell} = phi {sums} [%bias{part}, %block], [%new{cell}, %gather_end]" for cell, _, part in cells
    )
    if skipping:
        yield "%taps_left = phi i64 [%wanted_taps, %block], [%next_taps_left, %gather_end]"
        yield "%tap = call i64 @llvm.cttz.i64(i64 %taps_left, i1 true)"
        yield from ("%skipped = mul i64 %tap, %tap_size", "%tap_words = getelementptr i8, ptr %weights, i64 %skipped")
    else:
        yield "%tap = phi i64 [0, %block], [%next_tap, %gather_end]"
        yield "%tap_words = phi ptr [%weights, %block], [%next_words, %gather_end]"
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
        yield from _multiply_add(instructions, cell, f"%weight{part}", f"%input{row}")
    yield f"%next_words = getelementptr {sums}, ptr %pair_words, i64 {registers}"
    yield from advance("byte", 4, "%tap_bytes", "multiply", "gather_end")
    if skipping:
        yield from ("%below = sub i64 %taps_left, 1", "%next_taps_left = and i64 %taps_left, %below")
        yield "%more_tap = icmp ne i64 %next_taps_left, 0"
        yield from ("br i1 %more_tap, label %gather, label %block_end", "block_end:")
    else:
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
