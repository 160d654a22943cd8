"""Alter streams, repair their checksums, and decode them under a cap on time and memory. For Linux and macOS.

A stream must decode or be refused with a pcgc error. Any other outcome is a finding: it is printed, and the stream
is kept in FINDINGS.
"""

import resource
import signal
import struct
import sys
import time
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NoReturn

import click

import pcgc
from pcgc.codec.options import DecodeOptions
from pcgc.convert.single import decode_file
from pcgc.errors import PcgcError
from pcgc.limits import FORMAT_VERSION, MAGIC, MAX_POINTS, MAX_TILE_VOXELS
from pcgc.stream import container, wire
from pcgc.stream.container import HeaderSection

GOLDEN = Path(__file__).parents[1] / "tests" / "golden"
EDGES = [0, 1, 2, 7, 8, 127, 128, 1023, 1024, 2**16, MAX_TILE_VOXELS, MAX_POINTS, 2**31, 2**44, 2**51, 2**62]
DOUBLES = [0.0, -1.0, 5e-324, 1e-100, 1e-9, 1e38, 1e100, 1e308, float("inf"), float("nan")]


def altered_bytes(content: bytes, random: Random) -> bytes:
    start = random.randint(0, len(content))
    inserted, removed = random.choice(
        [
            (random.randbytes(1), 1),
            (random.randbytes(4), 4),
            (b"", random.choice([1, 4, len(content)])),
            (bytes([random.choice([0, 255])]) * random.choice([4, 64, 4096]), random.choice([0, len(content)])),
            (wire.unsigned(random.choice(EDGES)), 1),
        ]
    )
    if len(content) % 8 == 0 and random.random() < 0.3:
        start, inserted, removed = start // 8 * 8, struct.pack("<d", random.choice(DOUBLES)), 8
    return content[:start] + inserted + content[start + removed :]


def altered_header(content: bytes, random: Random) -> bytes:
    reader = wire.Reader(content)
    reader.take(len(MAGIC) + 1)
    fields = wire.Reader(reader.take(reader.unsigned())).sections(set(HeaderSection))
    kind = random.choice(list(fields))
    packed = wire.sections(fields | {kind: altered_bytes(fields[kind], random)})
    header = MAGIC + wire.unsigned(FORMAT_VERSION, len(packed)) + packed
    return header + wire.checksum(header) + content[reader.position + wire.CHECKSUM_BYTES :]


def altered_tile(content: bytes, random: Random) -> bytes:
    stream = container.unpack(content)
    if not stream.tiles:
        return content
    tiles = list(stream.tiles)
    number = random.randrange(len(tiles))
    tile, kind = tiles[number], random.choice(list(tiles[number].sections))
    if random.random() < 0.7:
        tile = replace(tile, sections=tile.sections | {kind: altered_bytes(tile.sections[kind], random)})
    if random.random() < 0.2:
        tile = replace(tile, mode=random.choice([None, *range(9)]))
    if random.random() < 0.2:
        tile = replace(tile, high=tuple(end + random.choice(EDGES) for end in tile.high))
    if random.random() < 0.2:  # a claim that lets the decoder run on
        tile, stream = replace(tile, voxels=random.choice(EDGES[:11])), replace(stream, input_points=MAX_POINTS)
    tiles[number] = tile
    return container.pack(replace(stream, tiles=tiles))


def use(path: Path, random: Random) -> None:
    """As `pcgc info` and `pcgc decode` would."""
    pcgc.info(path.read_bytes())
    region = (-1e3,) * 3 + (1e3,) * 3 if random.random() < 0.1 else None
    options = DecodeOptions(lod=random.choice([0, 0, 0, 0, 1, 3, 32]), region=region, threads=1)
    decode_file(path, path.with_suffix(random.choice([".ply", ".las", ".pcd", ".xyz", ".npy"])), options, force=True)


def too_slow(*_: object) -> NoReturn:
    raise TimeoutError("it took too long")


@click.command(help=__doc__)
@click.argument("findings", type=click.Path(file_okay=False, path_type=Path))
@click.option("--minutes", default=10.0, show_default=True, help="Of CPU time, in all.")
@click.option("--seconds", default=5.0, show_default=True, help="Of CPU time, for one stream.")
@click.option("--gigabytes", default=2.0, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(findings: Path, minutes: float, seconds: float, gigabytes: float, seed: int) -> None:
    # The torchac stream is left out: it would load torch, which alone takes more than the cap.
    originals = [path.read_bytes() for path in sorted(GOLDEN.glob("*/*.bin")) if path.stem != "torchac"]
    random, outcomes = Random(seed), Counter[str]()
    resource.setrlimit(resource.RLIMIT_AS, (int(gigabytes * 1e9),) * 2)
    signal.signal(signal.SIGPROF, too_slow)
    warnings.simplefilter("error", RuntimeWarning)
    with TemporaryDirectory() as scratch:
        path = Path(scratch) / "altered.bin"
        while time.process_time() < 60 * minutes:
            path.write_bytes(random.choice([altered_header, altered_tile])(random.choice(originals), random))
            signal.setitimer(signal.ITIMER_PROF, seconds)
            try:
                use(path, random)
                outcomes["decoded"] += 1
            except PcgcError:
                outcomes["refused"] += 1
            except Exception as error:
                outcomes["findings"] += 1
                findings.mkdir(parents=True, exist_ok=True)
                kept = findings / f"{seed}-{outcomes.total()}.bin"
                kept.write_bytes(path.read_bytes())
                print(f"{kept}: {type(error).__name__}: {error}", flush=True)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
    print(", ".join(f"{count:,} {name}" for name, count in outcomes.items()))
    sys.exit(outcomes["findings"] > 0)


if __name__ == "__main__":
    main()
