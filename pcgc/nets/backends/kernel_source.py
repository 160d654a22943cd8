"""The kernel of one layer in LLVM's assembly language, for each instruction set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pcgc.kernels import assembly

SKIPPING_TAPS = 27  # on a surface, about half of them are absent


@dataclass(frozen=True)
class Block:
    """The sums that the innermost loop keeps in registers."""

    rows: int  # with only one, it passes over that row's absent neighbours, and so needs `SKIPPING_TAPS`
    registers: int  # of outputs, for each row
    pairs: int = 1  # of a tap's channels, in each turn of the loop

    @property
    def skips(self) -> bool:
        return self.rows == 1

    @property
    def name(self) -> str:
        return f"layer{self.registers}_{self.pairs}"


@dataclass(frozen=True)
class InstructionSet:
    lanes: int  # sums in a register
    blocks: tuple[Block, ...]  # a layer takes the first that fits it
    intrinsic: str | None  # multiplies pairs of 16-bit numbers and adds each pair's products
    accumulates: bool = False


# With fewer than four registers, loading the inputs costs what skipping saves.
_SIXTEEN_REGISTERS = (Block(1, 8, 2), Block(1, 4, 4), Block(6, 2), Block(8, 1))

SETS = {
    "x86-64": InstructionSet(4, _SIXTEEN_REGISTERS, "llvm.x86.sse2.pmadd.wd"),
    "avx2": InstructionSet(8, _SIXTEEN_REGISTERS, "llvm.x86.avx2.pmadd.wd"),
    "avx512": InstructionSet(16, (Block(8, 2), Block(8, 1)), "llvm.x86.avx512.pmaddw.d.512"),
    # The saturating form never saturates here, and LLVM does not split it in two.
    "avx512vnni": InstructionSet(16, (Block(8, 2), Block(8, 1)), "llvm.x86.avx512.vpdpwssds.512", accumulates=True),
    # NEON has no such instruction; LLVM makes the plain products into SMLAL. Eight sums take two of its 32 registers.
    "neon": InstructionSet(8, (Block(4, 2), Block(4, 1)), None),
}

PARAMETERS = {
    "count": "i64",  # of the rows to compute
    "x": "ptr",
    "x_stride": "i64",  # in bytes, like the other strides
    "table": "ptr",  # (count, taps) rows of x
    "zeros": "ptr",  # what a negative row reads
    "taps": "i64",
    "tap_bytes": "i64",
    "words": "ptr",  # `Packed.words`
    "onto": "ptr",
    "onto_stride": "i64",
    "out": "ptr",
    "out_stride": "i64",
    "out_bytes": "i64",  # of a row
    "low": "i32",
    "high": "i32",
}


def source_for(name: str) -> str:
    """A function for each block. LLVM declares the intrinsics itself."""
    instructions = SETS[name]
    return "\n".join(line for block in instructions.blocks for line in _function(instructions, block))


LAYERS = assembly(source_for)


def _multiply_add(instructions: InstructionSet, cell: str, before: str, weights: str, inputs: str) -> Iterator[str]:
    """%new = `before` + the two products of each lane's pair of weights with its pair of inputs."""
    lanes = instructions.lanes
    sums, shorts, pairs = f"<{lanes} x i32>", f"<{lanes} x i16>", f"<{2 * lanes} x i16>"
    call = f"call {sums} @{instructions.intrinsic}"
    if instructions.accumulates:
        yield f"%new{cell} = {call}({sums} {before}, {sums} {weights}, {sums} {inputs})"
        return
    yield f"%left{cell} = bitcast {sums} {weights} to {pairs}"
    yield f"%right{cell} = bitcast {sums} {inputs} to {pairs}"
    if instructions.intrinsic:
        yield f"%product{cell} = {call}({pairs} %left{cell}, {pairs} %right{cell})"
        yield f"%new{cell} = add {sums} {before}, %product{cell}"
        return
    for half, (start, end) in enumerate([(before, f"%halfway{cell}"), (f"%halfway{cell}", f"%new{cell}")]):
        # Every lane has the same inputs, so take the first lane's: SMLAL can multiply by one element.
        for side, places in ("left", range(half, 2 * lanes, 2)), ("right", [half] * lanes):
            name = f"%{side}{cell}"
            yield f"{name}_short{half} = shufflevector {pairs} {name}, {pairs} poison, {_mask(places)}"
            yield f"{name}_wide{half} = sext {shorts} {name}_short{half} to {sums}"
        yield f"%product{cell}_{half} = mul {sums} %left{cell}_wide{half}, %right{cell}_wide{half}"
        yield f"{end} = add {sums} {start}, %product{cell}_{half}"


def _mask(places: Sequence[int]) -> str:
    return f"<{len(places)} x i32> <{', '.join(f'i32 {place}' for place in places)}>"


def _spread(name: str, value: str, lanes: int, kind: str = "i32") -> Iterator[str]:
    vector = f"<{lanes} x {kind}>"
    yield f"%{name}_lane = insertelement {vector} poison, {kind} {value}, i32 0"
    yield f"%{name} = shufflevector {vector} %{name}_lane, {vector} poison, {_mask([0] * lanes)}"


def _loads(name: str, sums: str, pointer: str, places: range) -> Iterator[str]:
    for part, place in enumerate(places):
        yield f"%{name}_at{part} = getelementptr {sums}, ptr {pointer}, i64 {place}"
        yield f"%{name}{part} = load {sums}, ptr %{name}_at{part}"


def _advance(counter: str, step: int, end: str, loop: str, then: str) -> Iterator[str]:
    yield f"%next_{counter} = add i64 %{counter}, {step}"
    yield f"%more_{counter} = icmp slt i64 %next_{counter}, {end}"
    yield f"br i1 %more_{counter}, label %{loop}, label %{then}"
    yield f"{then}:"


def _function(instructions: InstructionSet, block: Block) -> Iterator[str]:
    """LLVM's form of these loops:

    for each run of rows:  for each block of outputs:  for each tap:  for each pair of channels:  multiply and add
    """
    lanes, registers, sums = instructions.lanes, block.registers, f"<{instructions.lanes} x i32>"
    yield f"define void @{block.name}({', '.join(f'{kind} %{name}' for name, kind in PARAMETERS.items())}) {{"
    yield from ("start:", "%last = sub i64 %count, 1")
    for end in ("low", "high"):
        yield f"%short_{end} = trunc i32 %{end} to i16"
        yield from _spread(f"{end}s", f"%short_{end}", lanes * min(registers, 2), "i16")
    yield from (f"%tap_size = mul i64 %tap_bytes, {lanes * registers}", "%all_taps_size = mul i64 %tap_size, %taps")

    yield from ("br label %run", "run:", "%first = phi i64 [0, %start], [%next_first, %run_end]")
    for row in range(block.rows):  # past the end, the last row is computed again
        yield f"%wanted{row} = add i64 %first, {row}"
        yield f"%row{row} = call i64 @llvm.smin.i64(i64 %wanted{row}, i64 %last)"
        yield f"%entries{row} = mul i64 %row{row}, %taps"
        yield f"%taps{row} = getelementptr i32, ptr %table, i64 %entries{row}"
    if block.skips:
        yield f"%neighbours = load <{SKIPPING_TAPS} x i32>, ptr %taps0, align 4"
        yield f"%are_present = icmp sge <{SKIPPING_TAPS} x i32> %neighbours, zeroinitializer"
        yield f"%present_bits = bitcast <{SKIPPING_TAPS} x i1> %are_present to i{SKIPPING_TAPS}"
        yield f"%present = zext i{SKIPPING_TAPS} %present_bits to i64"

    yield from ("br label %block", "block:", "%column = phi i64 [0, %run], [%next_column, %block_end]")
    yield "%block_words = phi ptr [%words, %run], [%next_block_words, %block_end]"
    yield from _loads("bias", sums, "%block_words", range(registers))
    yield f"%weights = getelementptr {sums}, ptr %block_words, i64 {2 * registers}"
    yield "%next_block_words = getelementptr i8, ptr %weights, i64 %all_taps_size"
    yield from _sum_over_taps(instructions, block)
    yield from _loads("shift", sums, "%block_words", range(registers, 2 * registers))
    for row in range(block.rows):
        yield from _finish_row(lanes, registers, row)
    yield from _advance("column", 2 * lanes * registers, "%out_bytes", "block", "run_end")
    yield from _advance("first", block.rows, "%count", "run", "done")
    yield from ("ret void", "}")


def _sum_over_taps(instructions: InstructionSet, block: Block) -> Iterator[str]:
    """From %bias to %total, for each row and register."""
    registers, sums = block.registers, f"<{instructions.lanes} x i32>"
    cells = [(f"{row}_{part}", part) for row in range(block.rows) for part in range(registers)]
    final = block.pairs - 1

    yield from ("br label %next", "next:")
    for cell, part in cells:
        yield f"%total{cell} = phi {sums} [%bias{part}, %block], [%new{cell}_{final}, %gather_end]"
    if block.skips:
        yield "%taps_left = phi i64 [%present, %block], [%next_taps_left, %gather_end]"
        yield from ("%below = sub i64 %taps_left, 1", "%next_taps_left = and i64 %taps_left, %below")
        yield from ("%tap = call i64 @llvm.cttz.i64(i64 %taps_left, i1 true)", "%more = icmp ne i64 %taps_left, 0")
    else:
        yield "%tap = phi i64 [0, %block], [%next_tap, %gather_end]"
        yield from ("%next_tap = add i64 %tap, 1", "%more = icmp slt i64 %tap, %taps")
    yield from ("br i1 %more, label %gather, label %block_end", "gather:")
    yield from ("%skipped = mul i64 %tap, %tap_size", "%tap_words = getelementptr i8, ptr %weights, i64 %skipped")
    for row in range(block.rows):
        yield f"%entry_at{row} = getelementptr i32, ptr %taps{row}, i64 %tap"
        yield f"%entry{row} = load i32, ptr %entry_at{row}"
        yield f"%index{row} = sext i32 %entry{row} to i64"
        yield f"%offset{row} = mul i64 %index{row}, %x_stride"
        yield f"%named{row} = getelementptr i8, ptr %x, i64 %offset{row}"
        yield f"%absent{row} = icmp slt i32 {0 if block.skips else f'%entry{row}'}, 0"
        yield f"%source{row} = select i1 %absent{row}, ptr %zeros, ptr %named{row}"

    yield from ("br label %multiply", "multiply:", "%byte = phi i64 [0, %gather], [%next_byte, %multiply]")
    yield "%pair_words = phi ptr [%tap_words, %gather], [%next_words, %multiply]"
    for cell, _ in cells:
        yield f"%sum{cell} = phi {sums} [%total{cell}, %gather], [%new{cell}_{final}, %multiply]"
    for pair in range(block.pairs):
        yield from _loads(f"weight{pair}_", sums, "%pair_words", range(pair * registers, (pair + 1) * registers))
        for row in range(block.rows):
            name = f"input{row}_{pair}"
            yield f"%{name}_turn = getelementptr i8, ptr %source{row}, i64 %byte"
            yield f"%{name}_at = getelementptr i32, ptr %{name}_turn, i64 {pair}"
            yield f"%{name}_pair = load i32, ptr %{name}_at, align 2"
            yield from _spread(name, f"%{name}_pair", instructions.lanes)
            for part in range(registers):
                cell = f"{row}_{part}"
                before = f"%new{cell}_{pair - 1}" if pair else f"%sum{cell}"
                yield from _multiply_add(instructions, f"{cell}_{pair}", before, f"%weight{pair}_{part}", f"%{name}")
    yield f"%next_words = getelementptr {sums}, ptr %pair_words, i64 {registers * block.pairs}"
    yield from _advance("byte", 4 * block.pairs, "%tap_bytes", "multiply", "gather_end")
    yield from ("br label %next", "block_end:")


def _finish_row(lanes: int, registers: int, row: int) -> Iterator[str]:
    """Shift, add and clamp. Two registers saturate into one of 16-bit numbers, which the clamp then cannot tell."""
    together = min(registers, 2)
    count = lanes * together
    sums, wide, shorts = f"<{lanes} x i32>", f"<{count} x i32>", f"<{count} x i16>"
    for array in ("onto", "out"):
        yield f"%{array}_start{row} = mul i64 %row{row}, %{array}_stride"
        yield f"%{array}_byte{row} = add i64 %{array}_start{row}, %column"
        yield f"%{array}_block{row} = getelementptr i8, ptr %{array}, i64 %{array}_byte{row}"
    yield from (f"%scaled{row}_{part} = ashr {sums} %total{row}_{part}, %shift{part}" for part in range(registers))
    for part in range(0, registers, together):
        cell, other = f"{row}_{part}", f"{row}_{part + together - 1}"
        for array in ("onto", "out"):
            yield f"%{array}_at{cell} = getelementptr {shorts}, ptr %{array}_block{row}, i64 {part // together}"
        yield f"%both{cell} = shufflevector {sums} %scaled{cell}, {sums} %scaled{other}, {_mask(range(count))}"
        yield f"%floored{cell} = call {wide} @llvm.smax({wide} %both{cell}, {wide} splat (i32 -32768))"
        yield f"%saturated{cell} = call {wide} @llvm.smin({wide} %floored{cell}, {wide} splat (i32 32767))"
        yield f"%short{cell} = trunc {wide} %saturated{cell} to {shorts}"
        yield f"%residual{cell} = load {shorts}, ptr %onto_at{cell}, align 2"
        yield f"%added{cell} = call {shorts} @llvm.sadd.sat({shorts} %short{cell}, {shorts} %residual{cell})"
        yield f"%raised{cell} = call {shorts} @llvm.smax({shorts} %added{cell}, {shorts} %lows)"
        yield f"%result{cell} = call {shorts} @llvm.smin({shorts} %raised{cell}, {shorts} %highs)"
        yield f"store {shorts} %result{cell}, ptr %out_at{cell}, align 2"
