"""Alter the golden streams, repair their checksums, and decode each in a process of its own. For Linux.

A stream must decode or be refused in one line by a pcgc error, within a cap on time and memory, and with every index in
a kernel checked. Any other outcome is a finding: it is printed, and the stream is kept in FINDINGS.
"""

import os

os.environ.update(PCGC_CHECK_BOUNDS="1", OPENBLAS_NUM_THREADS="1")  # each is read as its library loads

import faulthandler
import multiprocessing
import resource
import signal
import sys
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import click
from mutations import mutated

import pcgc
from pcgc.codec.options import DecodeOptions
from pcgc.convert.single import decode_file
from pcgc.errors import PcgcError

GOLDEN = Path(__file__).parents[1] / "tests" / "golden"
SUFFIXES = [".ply", ".las", ".pcd", ".csv", ".npy", ".bin"]
REFUSED = 3  # an exit status; Python's own for an exception is 1


@dataclass(frozen=True)
class Use:
    """What `pcgc decode` is asked for."""

    suffix: str
    lod: int = 0
    region: tuple[float, ...] | None = None
    choices: dict[str, Any] | None = None

    def __call__(self, path: Path) -> None:
        options = DecodeOptions(lod=self.lod, region=self.region, threads=1, **self.choices or {})
        decode_file(path, path.with_name(f"decoded{self.suffix}"), options, force=True)


def random_use(own_suffix: str, random: Random) -> Use:
    """Half of them write the cloud's own format, whose writer reads the envelope."""
    suffix = own_suffix if own_suffix and random.random() < 0.5 else random.choice([*SUFFIXES, ".laz"])
    region = (-1e3,) * 3 + (1e3,) * 3 if random.random() < 0.1 else None
    if random.random() < 0.1:
        choices: list[dict[str, Any]] = [{"preview": True}, {"fields": "x"}, {"where": "intensity=1.."}]
        return Use(suffix, 0, region, random.choice(choices))
    return Use(suffix, random.choice([0] * 12 + [1, 3, 32]), region)


def warm_up(originals: list[Path], path: Path) -> None:
    """Import and compile here, or each case would. LAZ is left out, since its threads would not outlive a fork."""
    for number, original in enumerate(originals):
        path.write_bytes(original.read_bytes())
        with suppress(PcgcError):  # not every format holds every cloud
            Use(SUFFIXES[number % len(SUFFIXES)])(path)
        pcgc.decode(path, threads=1)


def run_case(path: Path, use: Use, seconds: float, gigabytes: float) -> None:
    """The timers end the process, since a kernel would never return to a handler in Python."""
    resource.setrlimit(resource.RLIMIT_AS, (int(gigabytes * 1e9),) * 2)
    faulthandler.enable()
    for timer, ending, limit in (signal.ITIMER_PROF, signal.SIGPROF, 1), (signal.ITIMER_REAL, signal.SIGALRM, 20):
        faulthandler.register(ending, chain=True)
        signal.setitimer(timer, limit * seconds)
    warnings.simplefilter("error", RuntimeWarning)
    try:
        pcgc.info(path)
        use(path)
    except PcgcError as error:
        if len(str(error).splitlines()) != 1:
            raise
        sys.exit(REFUSED)


def cpu_seconds() -> float:
    return sum(os.times()[:4])


@click.command(help=__doc__)
@click.argument("findings", type=click.Path(file_okay=False, path_type=Path))
@click.option("--minutes", default=10.0, show_default=True, help="Of CPU time, once the kernels are compiled.")
@click.option("--seconds", default=5.0, show_default=True, help="Of CPU time, for one stream.")
@click.option("--gigabytes", default=3.0, show_default=True, help="Of address space, for one stream.")
@click.option("--seed", default=0, show_default=True)
@click.option("--golden", default=GOLDEN, type=click.Path(path_type=Path), help="The folder of the formats' folders.")
@click.option("--streams", default="*/*.bin", show_default=True, help="Those in that folder to start from.")
def main(
    findings: Path, minutes: float, seconds: float, gigabytes: float, seed: int, golden: Path, streams: str
) -> None:
    if not (originals := sorted(golden.glob(streams))):
        raise click.UsageError(f"{golden} has no {streams}")
    random, outcomes = Random(seed), Counter[str]()
    with TemporaryDirectory() as scratch:
        path = Path(scratch) / "altered.pcgc"
        warm_up(originals, path)
        end = cpu_seconds() + 60 * minutes
        while cpu_seconds() < end:
            original = random.choice(originals)
            path.write_bytes(mutated(original.read_bytes(), random))
            use = random_use(pcgc.info(original)["suffix"], random)
            case = multiprocessing.get_context("fork").Process(target=run_case, args=(path, use, seconds, gigabytes))
            case.start()
            case.join()
            outcome = {0: "decoded", REFUSED: "refused"}.get(case.exitcode or 0, "findings")
            outcomes[outcome] += 1
            if outcome == "findings":
                findings.mkdir(parents=True, exist_ok=True)
                (kept := findings / f"{seed}-{outcomes.total()}.pcgc").write_bytes(path.read_bytes())
                print(f"{kept}: from {original.stem}, {use}, exit status {case.exitcode}\n", flush=True)
    print(", ".join(f"{count:,} {name}" for name, count in outcomes.items()))
    sys.exit(outcomes["findings"] > 0)


if __name__ == "__main__":
    main()
