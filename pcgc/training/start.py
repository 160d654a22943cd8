"""Warm starts: the model that a run begins from, and what it took from it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.numpy
from safetensors import SafetensorError

from pcgc.errors import ModelError
from pcgc.nets.shipped import model_hash, model_path, shipped_path


@dataclass(frozen=True)
class StartModel:
    """A model file's tensors. No network is built from them, so they may be those of other code than this."""

    path: Path
    hash: str
    tensors: dict[str, Any]
    description: dict[str, Any]


@dataclass(frozen=True)
class Takeover:
    """The names of the layers, by what became of them."""

    taken: list[str]
    new: list[str]  # the model lacks them, or has them in another shape
    unused: list[str]  # only the model has them

    @staticmethod
    def of(own: Iterable[str], offered: Iterable[str], taken: Iterable[str]) -> "Takeover":
        own, taken = set(own), set(taken)
        return Takeover(sorted(taken), sorted(own - taken), sorted(set(offered) - own))


def read_start(name: str | Path, folder: Path = Path()) -> StartModel:
    path = folder / name
    try:
        path = model_path(name, folder)
        content = path.read_bytes()
        tensors = safetensors.numpy.load(content)
        return StartModel(path, model_hash(content).hex(), tensors, json.loads(tensors["description"].tobytes()))
    except OSError as error:
        names = ", ".join(sorted(file.stem for file in shipped_path("any").parent.glob("*.safetensors")))
        raise ModelError(f"cannot start from {path}: {error.strerror}; the shipped models are {names}") from None
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        raise ModelError(f"cannot start from {path}: it is not a pcgc model: {error}") from None


def layers_left(start: Mapping[str, Any]) -> dict[str, str]:
    """For the user: the layers that a warm start did not take over."""
    if not start["layers_taken"]:
        return {"layers not taken over": "all, so it starts from scratch"}
    kinds = {"layers not taken over": start["new_layers"], "the model's layers left unused": start["unused_layers"]}
    return {what: ", ".join(names) for what, names in kinds.items() if names}
