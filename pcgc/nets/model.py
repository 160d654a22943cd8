"""A model: the networks' shapes, integer weights and probability tables, in one safetensors file."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from pcgc.arrays import Ints
from pcgc.errors import ModelError
from pcgc.limits import QUALITIES
from pcgc.nets.autoencoder import SCALE_COUNT, SYMBOL_LIMIT, Autoencoder, AutoencoderShape, Mode
from pcgc.nets.context import ContextModel, ContextShape
from pcgc.nets.layers import SIGNED, Linear
from pcgc.nets.shipped import model_hash
from pcgc.nets.weights import IntegerWeights

AnyModel = TypeVar("AnyModel")

MODEL_FORMAT = 1
PROBABILITY_ONE = 1 << 16
PRIORS = "priors."  # begins the names of the parameters behind z's tables, which only a warm start reads
_PARTS = ("weight", "bias", "shift")


@dataclass(frozen=True)
class RatePoint:
    """What one value of `-q` means on a dense cloud."""

    mode: int
    scale: float = 1.0


def check_ladder(ladder: Sequence[RatePoint], shape: AutoencoderShape) -> None:
    usable = all(
        isinstance(rate_point.mode, int) and 0 <= rate_point.mode < len(shape.modes) and 0 < rate_point.scale <= 1
        for rate_point in ladder
    )
    if not usable or len(ladder) != len(QUALITIES):
        raise ValueError(
            f"the ladder needs {len(QUALITIES)} rate points, each with one of the modes and a scale up to 1"
        )


@dataclass(frozen=True)
class Description:
    """The JSON part of a model file."""

    name: str
    context: ContextShape
    autoencoder: AutoencoderShape | None = None
    ladder: tuple[RatePoint, ...] = ()
    training: Mapping[str, Any] = field(default_factory=dict)  # for the reader, and for a run that starts from it

    @staticmethod
    def from_json(text: bytes) -> Description:
        found = json.loads(text)
        if found["format"] != MODEL_FORMAT:
            raise ValueError(f"it has model format {found['format']}, and this release reads {MODEL_FORMAT}")
        if "colour" in found:
            raise ValueError("it codes colours, so give it with --colour-model")
        shape = found["autoencoder"]
        return Description(
            str(found["name"]),
            ContextShape(**found["context"]),
            shape and AutoencoderShape(**shape | {"modes": [Mode(**mode) for mode in shape["modes"]]}),
            tuple(RatePoint(**rate_point) for rate_point in found["ladder"] if shape),
            found["training"],
        )

    def to_json(self) -> bytes:
        return json.dumps({"format": MODEL_FORMAT} | asdict(self)).encode()


class Model:
    """Checked in full as it is read, so that whatever it codes is exact."""

    def __init__(self, content: bytes) -> None:
        self.hash = model_hash(content)
        self.tensors: dict[str, Any] = safetensors.numpy.load(content)
        self.description = Description.from_json(self.tensors["description"].tobytes())
        self.name, self.ladder = self.description.name, self.description.ladder
        self.context = ContextModel(self.description.context)
        self.autoencoder = Autoencoder(self.description.autoencoder) if self.description.autoencoder else None
        self.modes = self.autoencoder.shape.modes if self.autoencoder else []

        layers = self.context.layers + (self.autoencoder.layers if self.autoencoder else [])
        self.weights = weights_of(layers, self.tensors)
        self.sigmoid: Ints = self.tensors["sigmoid"]  # P(occupied) × PROBABILITY_ONE, for each logit in SIGNED
        if (
            self.sigmoid.shape != (SIGNED[1] - SIGNED[0] + 1,)
            or self.sigmoid.dtype != np.uint16
            or not self.sigmoid.all()
        ):
            raise ValueError("its sigmoid table is malformed")
        if self.autoencoder:
            self.y_cdfs = self._cdfs("y_cdfs", SCALE_COUNT)
            priors = self.autoencoder.shape.z_priors
            self.z_cdfs = {i: self._cdfs(f"z_cdfs.{i}", priors) for i, mode in enumerate(self.modes) if mode.latent}
            check_ladder(self.ladder, self.autoencoder.shape)
        tables = ["sigmoid", "y_cdfs", *(f"z_cdfs.{index}" for index in range(len(self.modes)))]
        refuse_unknown_tensors(self.tensors, self.weights, tables)

    def _cdfs(self, name: str, count: int) -> Ints:
        cdfs: Ints = self.tensors[name]
        shaped = cdfs.shape == (count, 2 * SYMBOL_LIMIT + 2) and cdfs.dtype == np.int32
        if not (shaped and (cdfs[:, [0, -1]] == (0, PROBABILITY_ONE)).all() and (cdfs[:, 1:] > cdfs[:, :-1]).all()):
            raise ValueError(f"its table {name} is malformed")
        return cdfs


def weights_of(layers: Iterable[Linear], tensors: Mapping[str, Any]) -> dict[str, IntegerWeights]:
    found = {}
    for layer in layers:
        found[layer.name] = IntegerWeights(*(tensors[f"{layer.name}.{part}"] for part in _PARTS))
        if not found[layer.name].fits(layer):
            raise ValueError(f"the weights of {layer.name} have the wrong shape or are too large to be exact")
    return found


def refuse_unknown_tensors(tensors: Iterable[str], layers: Iterable[str], tables: Iterable[str]) -> None:
    """Without the layers that they belong to, this code would compute another network under the same hash."""
    known = {"description", *tables, *(f"{name}.{part}" for name in layers for part in _PARTS)}
    if unknown := sorted(name for name in set(tensors) - known if not name.startswith(PRIORS)):
        raise ValueError(unknown_tensors(unknown))


def unknown_tensors(names: Sequence[str]) -> str:
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    return f"it has tensors that this pcgc does not know ({', '.join(names[:3])}{more}); use the code that trained it"


def read_model(path: Path, kind: Callable[[bytes], AnyModel]) -> AnyModel:
    try:
        return kind(path.read_bytes())
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror}") from None
    except (SafetensorError, LookupError, TypeError, ValueError, ArithmeticError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ModelError(f"{path} is not a usable pcgc model: {cause}") from None


def model_bytes(description: bytes, weights: Mapping[str, IntegerWeights], tables: Mapping[str, Any]) -> bytes:
    tensors = {f"{name}.{part}": value for name, layer in weights.items() for part, value in vars(layer).items()}
    tensors |= {"description": np.frombuffer(description, np.uint8), **tables}
    return safetensors.numpy.save({name: np.ascontiguousarray(value) for name, value in tensors.items()})
