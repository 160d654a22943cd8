"""The files of the viewer's site, which are served from memory or written to a folder."""

import json
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO

from pcgc import roles
from pcgc.bindings.files import javascript_files
from pcgc.runtime.atomic import STANDARD_STREAM, as_output_errors, atomic_write, cannot_write, check_destination
from pcgc.runtime.text import printable
from pcgc.stream.container import Stream

INDEX, STREAM = "index.html", "cloud.pcgc"
_PAGE = Path(__file__).with_name("page")


def page_files(source: Path | None) -> dict[str, bytes]:
    """All but the stream. Scripts lie as they do in the package, so that their imports hold in both."""
    paths = (path for path in sorted(_PAGE.rglob("[!.]*.*")) if path.name != INDEX)
    module = {name: content for name, content in javascript_files().items() if name.endswith((".js", ".wasm"))}
    title = source and ("standard input" if str(source) == STANDARD_STREAM else printable(source.name))
    view = {
        "cloud": title and {"name": title, "stream": STREAM},
        "roles": {
            "channels": roles.CHANNEL_NAMES,
            "packed": roles.PACKED_COLOUR_NAMES,
            "classes": roles.CLASS_NAMES,
        },
    }
    return {
        **{f"js/{name}": content for name, content in module.items()},
        **{f"viewer/page/{path.relative_to(_PAGE).as_posix()}": path.read_bytes() for path in paths},
        "view.json": json.dumps(view).encode(),
        INDEX: (_PAGE / INDEX).read_bytes(),  # last, so that a folder that has it is whole
    }


def check_site(folder: Path, names: Iterable[str], source: Path | None, *, force: bool) -> None:
    """Raise `OutputError` now if one of these files may not be written, rather than after the work."""
    with as_output_errors(folder):
        if str(folder) == STANDARD_STREAM or (folder.exists() and not folder.is_dir()):
            raise cannot_write(folder, "it is not a folder")
        for name in [STREAM, *names] if source else names:
            if (folder / name).parent.exists():
                check_destination(folder / name, force=force, inputs=[source] if source else [])


def write_site(folder: Path, page: Mapping[str, bytes], scan: IO[bytes] | None, *, force: bool) -> None:
    """Any other files in the folder stay. A damaged stream is refused, since its readers could not mend it."""
    if scan:
        stream = Stream(scan)
        for number in range(len(stream.header.frames)):
            stream.sections(number)
        stream.check_extras()
    with as_output_errors(folder):
        for name in page:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
    if scan:
        scan.seek(0)
        with atomic_write(folder / STREAM, force=force) as file:
            shutil.copyfileobj(scan, file)
    for name, content in page.items():
        with atomic_write(folder / name, force=force) as file:
            file.write(content)
