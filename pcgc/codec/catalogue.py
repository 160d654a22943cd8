"""The shipped models, and the one that a stream needs."""

import functools
from contextlib import suppress
from pathlib import Path

from pcgc.errors import ModelError
from pcgc.nets.model import Model, read_model
from pcgc.nets.shipped import DENSE, shipped_hashes, shipped_path


@functools.cache
def shipped_model(name: str) -> Model:
    model = read_model(shipped_path(name))
    if shipped_hashes().get(model.hash) != name:
        raise ModelError(f"{shipped_path(name)} is not the model that pcgc ships; install pcgc again")
    return model


def own_model(path: str | Path) -> Model:
    """A user's model, read once for as long as its file stays the same."""
    path = Path(path)
    with suppress(OSError):  # reading it will name the fault
        if path.is_file():
            return _cached(path.absolute(), path.stat().st_mtime_ns)
    return read_model(path)


def lossy_model(path: str | Path | None) -> Model:
    return own_model(path) if path else shipped_model(DENSE)


def model_for_stream(model_hash: bytes, path: str | Path | None) -> Model:
    given = own_model(path) if path else None
    if given and given.hash == model_hash:
        return given
    if name := shipped_hashes().get(model_hash):
        return shipped_model(name)
    remedy = (
        f"but {path} is model {given.hash.hex()}" if given else "which this release does not ship; give it with --model"
    )
    raise ModelError(f"the stream needs model {model_hash.hex()}, {remedy}")


@functools.lru_cache(maxsize=4)
def _cached(path: Path, modified: int) -> Model:
    return read_model(path)
