"""`pcgc bindings`."""

from pathlib import Path

import click

from . import options
from .output import Result, show


@click.command()
@click.argument("folder", metavar="DIR", type=options.PATH)
@options.force
@options.as_json
@options.quiet
def bindings(folder: Path, force: bool, as_json: bool, quiet: bool) -> None:
    """Write the decoder of scans for C and JavaScript.

    DIR gets include/pcgc.h, this machine's library in lib/, example.c, and an npm package in js/.
    """
    from pcgc.bindings.files import write_bindings

    def lines(_: Result) -> dict[str, str]:
        return {"C": f"see {folder / 'example.c'}", "JavaScript": f"the npm package is {folder / 'js'}"}

    show({"files": list(map(str, write_bindings(folder, force=force)))}, as_json, quiet, lines)
