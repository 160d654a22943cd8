"""The exact backend on torch, for CUDA. It works in float64, which no TF32 or autocast setting narrows."""

import functools
from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor

from pcgc.arrays import Floats, Ints
from pcgc.geometry.neighbours import ABSENT
from pcgc.geometry.pyramid import Level
from pcgc.nets.layers import ONE, Linear
from pcgc.nets.weights import IntegerWeights

ROWS_AT_ONCE = 1 << 16  # bounds the memory of a gather


class TorchBackend:
    def __init__(self, weights: Mapping[str, IntegerWeights], device: str) -> None:
        self._device = torch.device(device)
        self._scaled = functools.cache(lambda name: [self.constant(part) for part in weights[name].scaled()])

    def constant(self, values: Ints | Floats) -> Tensor:
        return torch.tensor(values, device=self._device).double()

    def to_numpy(self, x: Tensor) -> Ints:
        return x.short().cpu().numpy()

    def table(self, rows: Ints) -> Tensor:
        return torch.tensor(rows, device=self._device)

    def adjacent(self, level: Level) -> Tensor:
        return self.table(level.adjacent)

    def occupied(self, table: Tensor) -> Tensor:
        return (table != ABSENT).double() * ONE

    def linear(self, layer: Linear, x: Tensor, onto: Tensor | None = None) -> Tensor:
        weight, bias = self._scaled(layer.name)
        result = torch.addmm(bias, x, weight).floor_()
        return (result if onto is None else result.add_(onto)).clamp_(*layer.target)

    def padded(self, x: Tensor) -> Tensor:
        return torch.nn.functional.pad(x, (0, 0, 0, 1))

    def gather(self, padded: Tensor, table: Tensor) -> Tensor:
        return padded[table].flatten(1)

    def pick(self, x: Tensor, rows: Ints) -> Tensor:
        return x[self.table(rows)]

    def join(self, *parts: Tensor) -> Tensor:
        return torch.cat(parts, dim=1)

    def weigh(self, x: Tensor, shares: Tensor) -> Tensor:
        return (x * shares / ONE).floor_()

    def choose(self, bits: Tensor, pairs: Tensor) -> Tensor:
        if_empty, if_occupied = pairs.chunk(2, dim=1)
        return torch.where(bits == 0, if_empty, if_occupied)

    def by_rows(self, step: Callable[..., Sequence[Tensor]], *inputs: Tensor) -> Sequence[Tensor]:
        starts = range(0, len(inputs[0]), ROWS_AT_ONCE)
        pieces = [step(*(x[start : start + ROWS_AT_ONCE] for x in inputs)) for start in starts]
        return [torch.cat(column) for column in zip(*pieces, strict=True)]
