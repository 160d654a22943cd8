"""Give the scan decoder altered chunks, in one process and with every index checked.

The chunks are those of the golden streams, whole or cut short, without the container's checksums. Each must decode or
be refused as a StreamError. Any other outcome is a finding: it is printed, with the number of its case.
"""

import os

os.environ["PCGC_CHECK_BOUNDS"] = "1"  # it is read as the library loads

import faulthandler
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any
from unittest import mock

import click
import numpy as np

import pcgc
from pcgc.codec.scan import kernels
from pcgc.codec.scan.workspace import workspace
from pcgc.errors import StreamError
from pcgc.limits import FORMAT_VERSION
from pcgc.stream import wire

GOLDEN = Path(__file__).parents[1] / "tests" / "golden" / f"format-{FORMAT_VERSION}"
EXTREMES = [
    sign * (1 << bits) + step for bits in (7, 15, 20, 30, 31, 32, 40, 62) for sign in (1, -1) for step in (0, -1)
]
SHORT, SHORT_SHARE = 256, 0.88  # records of the short chunks, and their share of the cases
BATCH, LONGEST_SECONDS = 256, 120  # so many cases that take longer are taken to hang


@dataclass(frozen=True)
class Chunk:
    numbers: list[int]  # its parameters
    fields: list[bytes]
    count: int
    given: Any
    wanted: Any

    def decode(self) -> None:
        blocks = [wire.signed(*self.numbers), *self.fields]
        content = b"".join(wire.unsigned(len(block)) + block for block in blocks)
        memory = workspace("arena", kernels.memory_to_decode(workspace("arena", 1024), content, self.count))
        records = np.empty(self.count * int(self.wanted.sum()), np.uint8)
        kernels.decode_chunk(memory, content, self.count, self.given, self.wanted, records)


def parameters_of(block: bytes) -> list[int]:
    numbers, value, shift = [], 0, 0
    for byte in block:  # they may be longer than the container's own
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            numbers.append(value >> 1 ^ -(value & 1))
            value = shift = 0
    return numbers


def chunks_in(streams: Iterable[bytes]) -> list[Chunk]:
    chunks, decode = [], kernels.decode_chunk

    def note(memory: Any, content: Any, count: int, given: Any, wanted: Any, records: Any) -> None:
        parameters, *fields = wire.Reader(bytes(content)).blocks()
        chunks.append(Chunk(parameters_of(parameters), fields, count, given.copy(), wanted.copy()))
        decode(memory, content, count, given, wanted, records)

    with mock.patch.object(kernels, "decode_chunk", note):
        for stream in streams:
            pcgc.decode_cloud(stream, threads=1)
    return chunks


def shortened(streams: Iterable[bytes]) -> list[bytes]:
    """The first records of each, in all lanes, so that a case takes few steps."""
    clouds = [pcgc.decode_cloud(stream)[:SHORT] for stream in streams]
    with mock.patch("pcgc.codec.scan.encoder.lanes_for", return_value=16):
        return [
            pcgc.encode(cloud, lossless=True, keep_order=True, fast=fast) for cloud in clouds for fast in (False, True)
        ]


def other_number(value: int, random: Random) -> int:
    nearby = (value + random.choice((-2, -1, 1, 2)), -value, value // 2, 2 * value)
    choices = (*nearby, random.randrange(24), random.randrange(24), random.choice(EXTREMES))
    return max(min(random.choice(choices), 2**63 - 1), -(2**63))


def altered(chunk: Chunk, random: Random) -> Chunk:
    numbers, fields, kind = list(chunk.numbers), list(chunk.fields), random.random()
    place = random.randrange(len(numbers))
    if kind < 0.7:
        numbers[place] = other_number(numbers[place], random)
    elif kind < 0.75:
        numbers[place : place + random.randrange(2)] = [random.randrange(24)] * random.randrange(1, 3)
    elif kind < 0.9 and (used := [number for number, field in enumerate(fields) if field]):
        field = bytearray(fields[number := random.choice(used)])
        start = random.randrange(len(field))
        length = min(random.choice((1, 1, 8, len(field))), len(field) - start)
        field[start : start + length] = random.choice((random.randbytes(length), bytes(length), b"\xff" * length))
        fields[number] = bytes(field)
    elif kind < 0.94:
        return replace(chunk, count=max(min(other_number(chunk.count, random), 2 * chunk.count), 1))
    elif kind < 0.97:
        given = chunk.given.copy()
        given.ravel()[random.randrange(given.size or 1) :: random.choice((1, 7, 1000))] = np.int64(
            random.choice(EXTREMES)
        )
        return replace(chunk, given=given)
    else:
        return replace(chunk, wanted=(np.arange(len(chunk.wanted)) // 4 % 3 == random.randrange(3)).astype(np.uint8))
    return replace(chunk, numbers=numbers, fields=fields)


@click.command(help=__doc__)
@click.option("--cases", default=1_000_000)
@click.option("--first", default=0, help="The number of the first case.")
@click.option("--golden", default=GOLDEN, type=click.Path(path_type=Path), help="A folder of streams to begin from.")
def main(cases: int, first: int, golden: Path) -> None:
    faulthandler.enable()
    streams, outcomes = [path.read_bytes() for path in sorted(golden.glob("*.bin"))], Counter[str]()
    whole, short = chunks_in(streams), chunks_in(shortened(streams))
    weights = [1 / (sum(map(len, chunk.fields)) + 200) for chunk in whole]
    for case in range(first, first + cases):
        if not case % BATCH:
            faulthandler.dump_traceback_later(LONGEST_SECONDS, exit=True)
        random = Random(case)
        chunk = random.choice(short) if random.random() < SHORT_SHARE else random.choices(whole, weights)[0]
        for _ in range(random.choice((1, 1, 1, 2, 3))):
            chunk = altered(chunk, random)
        try:
            chunk.decode()
            outcomes["decoded"] += 1
        except StreamError as error:
            outcomes[str(error)] += 1
        except Exception as error:
            outcomes["findings"] += 1
            print(f"case {case}: {error!r}", flush=True)
    faulthandler.cancel_dump_traceback_later()
    for outcome, count in outcomes.most_common():
        print(f"{count:9,} {outcome}")
    raise SystemExit(bool(outcomes["findings"]))


if __name__ == "__main__":
    main()
