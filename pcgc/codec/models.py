"""The shipped models, and the one that a stream needs. A `kind` is that of geometry or that of colour."""

import functools
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pcgc.errors import ModelError
from pcgc.nets.colour import ColourModel
from pcgc.nets.model import Model, read_model
from pcgc.nets.shipped import COLOUR, DENSE, GENERATIONS, model_path, shipped_hashes, shipped_path

Kind = TypeVar("Kind", Model, ColourModel)


def shipped_model(name: str) -> Model:
    return _shipped(name, Model)


def lossy_model(path: str | Path | None) -> Model:
    return _own(path, Model) if path else shipped_model(DENSE)


def colour_model(path: str | Path | None) -> ColourModel:
    return _own(path, ColourModel) if path else _shipped(COLOUR, ColourModel)


def model_for_stream(model_hash: bytes, path: str | Path | None, kind: type[Kind]) -> Kind:
    given = _own(path, kind) if path else None
    if given and given.hash == model_hash:
        return given
    if name := shipped_hashes().get(model_hash):
        return _shipped(name, kind)
    option = "--model" if kind is Model else "--colour-model"
    remedy = (
        f"but {path} is model {given.hash.hex()}"
        if given
        else f"which this release does not ship; give it with {option}"
    )
    raise ModelError(f"the stream needs model {model_hash.hex()}, {remedy}")


def _shipped(name: str, kind: type[Kind]) -> Kind:
    model = _own(shipped_path(name), kind)
    if shipped_hashes().get(model.hash) != name:
        raise ModelError(f"{shipped_path(name)} is not the model that pcgc ships; install pcgc again")
    return model


def _own(path: str | Path, kind: type[Kind]) -> Kind:
    """From a file, or by a shipped model's name. It is read once for as long as its file stays the same."""
    path = model_path(path)
    with suppress(OSError):  # reading it will name the fault
        if path.is_file():
            return _cached(path.absolute(), path.stat().st_mtime_ns, kind is Model)
        if path.name == str(path) and not path.suffix and not path.exists():
            raise ModelError(f"cannot read the model {path}: it is no file, nor one of {', '.join(GENERATIONS)}")
    return read_model(path, kind)


@functools.lru_cache(maxsize=8)
def _cached(path: Path, modified: int, of_geometry: bool) -> Any:
    return read_model(path, Model if of_geometry else ColourModel)
