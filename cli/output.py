"""Results on stdout; faults and progress on stderr."""

from __future__ import annotations

import json
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pcgc.runtime.progress import Item, Progress, unreported
from pcgc.runtime.text import printable

if TYPE_CHECKING:
    from pcgc.convert.folders import FolderResult

Result = Mapping[str, Any]

MOST_NAMES = 6  # that a line lists one by one


def show(
    result: Result, as_json: bool, quiet: bool, describe: Callable[[Result], Mapping[str, str]], aside: bool = False
) -> None:
    """Print the result as JSON, or as the labelled lines that `describe` makes of it; on stderr if `aside`."""
    if as_json:
        click.echo(json.dumps(result, indent=2, allow_nan=False), err=aside)
    elif not quiet:
        lines = {printable(label): text for label, text in describe(result).items() if text}
        for label, text in lines.items():
            click.echo(f"{label:<{max(map(len, lines))}}  {printable(text)}", err=aside)


def show_folder(
    result: FolderResult,
    as_json: bool,
    quiet: bool,
    describe: Callable[[str], Mapping[str, str]],
    describe_recordings: Callable[..., Mapping[str, str]],
) -> None:
    """Print a folder's outcome, and exit with 1 if a file failed. `describe` is given the counts of its files."""
    for failure in result.failed:
        complain(failure["error"])
    counts = ", ".join(f"{len(files):,} {kind.replace('_', ' ')}" for kind, files in vars(result).items() if files)
    failed = {failure["input"] for failure in result.failed}
    others = [Path(file["input"]).name for file in result.carried if file.get("reason") and file["input"] not in failed]
    lines = describe(counts) if result.done else {"files": counts}
    if result.recordings:
        lines = {**lines, **{f"recordings: {k}": text for k, text in describe_recordings(*result.recordings).items()}}
    show(asdict(result), as_json, quiet, lambda _: {**lines, "not clouds": listed(others)})
    if result.failed:
        sys.exit(1)


def complain(message: str) -> None:
    click.echo(f"pcgc: error: {printable(message)}", err=True)


def listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - MOST_NAMES
    return ", ".join(distinct[:MOST_NAMES]) + f" and {more} more" * (more > 0)


def sizes(values: Sequence[float]) -> str:
    """One number for a cube, and three for any other box."""
    return " x ".join(f"{value:.6g}" for value in (values[:1] if len(set(values)) == 1 else values))


def shares(parts: Mapping[str, int], total: int) -> dict[str, str]:
    """An indented line for each part that has any bytes."""
    return {f"  {part}": f"{size:,} ({size / total:.1%})" for part, size in parts.items() if size}


def exactness(fields: Sequence[str], exact: Sequence[str], ordered: bool) -> str:
    """What comes back unchanged, in a few words."""
    inexact = [name for name in fields if name not in exact]
    if len(exact) <= MOST_NAMES:
        words = ", ".join(exact)
    else:
        words = "every field that it holds" + (f" but {', '.join(inexact)}" if inexact else "")
    return "; ".join(filter(None, [words, "the order" * ordered]))


def progress_bar(unit: str, quiet: bool) -> Progress:
    """A bar that appears on a terminal once the work has taken a second."""

    def bar(items: Iterable[Item], total: int, /) -> Iterator[Item]:
        from tqdm import tqdm

        finished = threading.Event()
        with tqdm(total=total, unit=unit, delay=1, leave=False, miniters=0) as shown:

            def keep_time() -> None:  # one item can take seconds
                while not finished.wait(0.5):
                    shown.update(0)

            threading.Thread(target=keep_time, daemon=True).start()
            try:
                for item in items:
                    shown.update()
                    yield item
            finally:
                finished.set()

    return bar if sys.stderr and sys.stderr.isatty() and not quiet else unreported
