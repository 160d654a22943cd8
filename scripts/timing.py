"""Time whole commands, and print Markdown tables."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from typing import Any

# A child's peak memory starts at its parent's, so a small process in between does the measuring.
_LAUNCHER = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
output = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, check=True, text=True).stdout
seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([json.loads(output), seconds, used.ru_utime + used.ru_stime, peak / 1e9]))
"""


@dataclass(frozen=True)
class Run:
    summary: dict[str, Any]
    seconds: float
    cpu_seconds: float
    gigabytes: float


def run(*arguments: object, **environment: str) -> Run:
    """One pcgc command."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "pcgc", *map(str, arguments), "--json", "--force"]
    finished = subprocess.run(command, stdout=subprocess.PIPE, check=True, env=os.environ | environment)
    return Run(*json.loads(finished.stdout))


def print_table(header: tuple[str, ...], rows: list[tuple[object, ...]]) -> None:
    for row in (header, ("---",) * len(header), *rows):
        print("|", " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row), "|")
    print(flush=True)
