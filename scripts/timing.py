"""Time calls and whole commands, and print Markdown tables."""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import click

Work = Callable[[], object]

SPEEDS = {"default": [], "`--fast`": ["--fast"]}

# A child's peak memory starts at its parent's, so a small process in between does the measuring.
_LAUNCHER = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
output = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, check=True, text=True).stdout
seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([json.loads(output or "{}"), seconds, used.ru_utime + used.ru_stime, peak / 1e9]))
"""


@dataclass(frozen=True)
class Run:
    summary: dict[str, Any]
    seconds: float
    cpu_seconds: float
    gigabytes: float


def measure(*command: object, **environment: str) -> Run:
    """Any command that prints JSON or nothing."""
    launched = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    finished = subprocess.run(launched, stdout=subprocess.PIPE, check=True, env=os.environ | environment)
    return Run(*json.loads(finished.stdout))


def run(*arguments: object, python: object = sys.executable) -> Run:
    """One command of the pcgc that this Python has."""
    return measure(python, "-P", "-m", "pcgc", *arguments, "--json", "--force")


def least_seconds(*works: Work, clock: Callable[[], float] = time.process_time, repeats: int = 4) -> list[float]:
    """For each, in this process. They take turns, so that a busy spell slows them alike."""
    least = [math.inf] * len(works)
    for _ in range(repeats):
        for place, work in enumerate(works):
            started = clock()
            work()
            least[place] = min(least[place], clock() - started)
    return least


def check_same(is_same: bool, name: str) -> None:
    if not is_same:
        raise click.ClickException(f"{name} did not come back exactly")


def pair(figures: Iterable[float], decimals: int = 2) -> str:
    """Such as those of encoding and decoding."""
    return " / ".join(f"{figure:,.{decimals}f}" for figure in figures)


def print_table(header: tuple[str, ...], rows: list[tuple[object, ...]]) -> None:
    for row in (header, ("---",) * len(header), *rows):
        print("|", " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row), "|")
    print(flush=True)
