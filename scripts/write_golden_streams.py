"""Write the golden streams that the current format still lacks, valid and invalid, with their digests and causes."""

import json
import runpy
import shutil
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from edge_cases import CASES
from invalid_streams import invalid_streams

from pcgc.limits import FORMAT_VERSION
from pcgc.stream.container import Stream

GOLDEN = Path(__file__).parents[1] / "tests" / "golden"
CHECK = runpy.run_path(str(GOLDEN / "check.py"))


def add_entry(listing: Path, name: str, value: str) -> None:
    listing.write_text(json.dumps(entries(listing) | {name: value}, indent=2) + "\n")


def entries(listing: Path) -> dict[str, str]:
    return json.loads(listing.read_text()) if listing.exists() else {}


def write_valid(folder: Path, clouds: Path) -> None:
    listing = folder / "digests.json"
    for name, case in CASES.items():
        if name not in entries(listing):
            stream, path = case.stream(clouds), folder / f"{name}.bin"
            if not case.shows(Stream(BytesIO(stream)).header):
                raise click.ClickException(f"{name} does not reach the case that it is named for")
            path.write_bytes(stream)
            add_entry(listing, name, CHECK["digest_of"](path))


def write_invalid(folder: Path, valid: dict[str, bytes]) -> None:
    listing = folder / "causes.json"
    for name, stream, cause in invalid_streams(valid):
        if name not in entries(listing):
            (path := folder / f"{name}.bin").write_bytes(stream)
            if cause not in (refusal := CHECK["refusal_of"](path)):
                raise click.ClickException(f"{name} is not refused as '{cause}': {refusal or 'it decodes'}")
            add_entry(listing, name, cause)


@click.command(help=__doc__)
@click.option("--replace", is_flag=True, help="Write them all again. Never do so once the format is released.")
@click.option("--golden", default=GOLDEN, type=click.Path(path_type=Path), help="The folder of the formats' folders.")
def main(replace: bool, golden: Path) -> None:
    folder = golden / f"format-{FORMAT_VERSION}"
    if replace and folder.exists():
        shutil.rmtree(folder)
    (folder / "invalid").mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as clouds:
        write_valid(folder, Path(clouds))
    write_invalid(folder / "invalid", {name: (folder / f"{name}.bin").read_bytes() for name in CASES})


if __name__ == "__main__":
    main()
