"""The files that `pcgc bindings` writes. Free of numpy, so that the viewer starts fast."""

import json
import os
from pathlib import Path

from pcgc import __version__
from pcgc.kernels import decoders
from pcgc.runtime.atomic import as_output_errors, atomic_write, check_destination
from pcgc.runtime.platforms import WEB, host
from pcgc.stream.header import Header

_FOLDER = Path(__file__).parent


def can_decode(header: Header) -> bool:
    """Whether C and JavaScript do."""
    return header.version >= 3 and not header.voxel_coding and not header.colour_model


def javascript_files() -> dict[str, bytes]:
    """The npm package, by the names within its folder."""
    files = {path.name: path.read_bytes() for path in sorted((_FOLDER / "js").glob("*.[jt]s"))}
    package = {"name": "pcgc", "version": __version__} | json.loads((_FOLDER / "js" / "package.json").read_bytes())
    files["package.json"] = f"{json.dumps(package, indent=2)}\n".encode()
    return files | {"pcgc.wasm": decoders.library(WEB).read_bytes()}


def write_bindings(folder: Path, *, force: bool) -> list[Path]:
    """Nothing is written if any of the files is in the way."""
    files = {folder / name: content for name, content in _all_files().items()}
    for path in filter(os.path.lexists, files):
        check_destination(path, force=force)
    for path, content in files.items():
        with as_output_errors(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path, force=force) as file:
            file.write(content)
    return list(files)


def _all_files() -> dict[str, bytes]:
    return {
        "include/pcgc.h": (_FOLDER / "c" / "pcgc.h").read_bytes(),
        f"lib/libpcgc{host().suffix}": decoders.library(host()).read_bytes(),
        "example.c": (_FOLDER / "c" / "example.c").read_bytes(),
        **{f"js/{name}": content for name, content in javascript_files().items()},
    }
