"""The differentiable backend: the same layers and clamps as the exact one, in floats."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcgc.arrays import Bools, Floats, Ints
from pcgc.geometry.neighbours import ABSENT
from pcgc.geometry.pyramid import Level
from pcgc.nets import torch_gather
from pcgc.nets.layers import ONE, SIGNED, UNIT, Linear, Range
from pcgc.nets.torch_gather import AdjacentTable, GatherTable, on_device

CROWDING_COST = 0.002  # on the square of how far an activation goes into the top of its range


class _Gathered(NamedTuple):
    """A gather that is left to the layer that reads it."""

    padded: Tensor
    table: GatherTable


def _clamped(context: Any, sums: Tensor, target: Range) -> Tensor:
    context.target = target
    return sums.clamp_(target[0] / ONE, target[1] / ONE)


def _before_clamp(context: Any, gradient: Tensor, result: Tensor) -> Tensor:
    low, high = (end / ONE for end in context.target)
    gradient = torch.ops.aten.hardtanh_backward(gradient, result, low, high)
    if context.target != UNIT:  # a clamped output learns nothing, so some of the rows push back before it is
        gradient[::8].add_(functional.softshrink(result[::8], 0.6 * high), alpha=CROWDING_COST * 8 / len(result))
    return gradient


class _ClampedLinear(torch.autograd.Function):
    """Twice as fast as autograd's own version on tall, narrow matrices, through its choice of layouts."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor, onto: Tensor | None, target: Range) -> Tensor:
        result = _clamped(context, (x @ weight).add_(bias) if onto is None else (onto + bias).addmm_(x, weight), target)
        context.save_for_backward(x, weight, result)
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, result = context.saved_tensors
        gradient = _before_clamp(context, gradient, result)
        for_x = gradient @ weight.T.contiguous() if context.needs_input_grad[0] else None
        for_weight = (gradient.T @ x).T if weight.shape[0] > weight.shape[1] else x.T @ gradient
        return for_x, for_weight, gradient.sum(dim=0), gradient if context.needs_input_grad[3] else None, None


class _ClampedConvolution(torch.autograd.Function):
    """For adjacent cells, where the gradient is the mirrored convolution. No gather outlives its piece of the rows."""

    @staticmethod
    def forward(
        context: Any, padded: Tensor, weight: Tensor, bias: Tensor, table: AdjacentTable, target: Range
    ) -> Tensor:
        sums = padded.new_empty(len(table), weight.shape[1])
        for rows, gathered in torch_gather.in_pieces(padded, table):
            torch.mm(gathered, weight, out=sums[rows])
        context.table = table
        context.save_for_backward(padded, weight, _clamped(context, sums.add_(bias), target))
        return sums

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        padded, weight, result = context.saved_tensors
        gradient = _before_clamp(context, gradient, result)
        channels, outputs = padded.shape[1], weight.shape[1]
        mirrored = weight.view(-1, channels, outputs).flip(0).transpose(1, 2).reshape(-1, channels)
        for_padded, for_mirrored = torch.zeros_like(padded), padded.new_zeros(channels, len(mirrored))
        for rows, gathered in torch_gather.in_pieces(torch_gather.padded(gradient), context.table):
            torch.mm(gathered, mirrored, out=for_padded[rows])
            for_mirrored.addmm_(padded[rows].T, gathered)
        for_weight = for_mirrored.view(channels, -1, outputs).transpose(0, 1).flip(0).reshape(weight.shape)
        return for_padded, for_weight, gradient.sum(dim=0), None, None


class FloatBackend(nn.Module):
    """Holds a network's weights, as (inputs, outputs) matrices."""

    def __init__(self, layers: Sequence[Linear]) -> None:
        super().__init__()
        self.layers = layers
        self._index = {layer.name: index for index, layer in enumerate(layers)}
        self.weights = nn.ParameterList(_initial_weight(layer) for layer in layers)
        self.biases = nn.ParameterList(torch.zeros(layer.outputs) + torch.tensor(layer.start_bias) for layer in layers)
        self._parameters_by_layer = list(zip(self.weights, self.biases, strict=True))  # faster than a ParameterList
        self._adjacent: dict[Level, AdjacentTable] = {}

    @property
    def device(self) -> torch.device:
        return self._parameters_by_layer[0][0].device

    def forget_tables(self) -> None:
        """Drop the tables of the last batch."""
        self._adjacent.clear()

    def tensor(self, values: Ints | Floats | Bools) -> Tensor:
        return on_device(values, self.device)

    def constant(self, values: Ints) -> Tensor:
        return self.tensor(values).float() / ONE

    def table(self, rows: Ints) -> GatherTable:
        return GatherTable(self.tensor(rows))

    def adjacent(self, level: Level) -> AdjacentTable:
        if level not in self._adjacent:
            self._adjacent[level] = (
                self.adjacent(level.parent).of_children(self.tensor(level.slots))
                if level.parent
                else AdjacentTable(self.tensor(level.adjacent))
            )
        return self._adjacent[level]

    def occupied(self, table: GatherTable) -> Tensor:
        return (table.rows != ABSENT).float()

    def linear(self, layer: Linear, x: Tensor | _Gathered, onto: Tensor | None = None) -> Tensor:
        weight, bias = self._parameters_by_layer[self._index[layer.name]]
        if isinstance(x, _Gathered):
            narrow = layer.outputs <= 2 * x.padded.shape[1]  # or else gathering the gradient costs more than it saves
            if narrow and onto is None and isinstance(x.table, AdjacentTable):
                return _ClampedConvolution.apply(x.padded, weight, bias, x.table, layer.target)
            x = torch_gather.gather(*x)
        return _ClampedLinear.apply(x, weight, bias, onto, layer.target)

    def padded(self, x: Tensor) -> Tensor:
        return torch_gather.padded(x)

    def gather(self, padded: Tensor, table: GatherTable) -> _Gathered:
        return _Gathered(padded, table)

    def pick(self, x: Tensor, rows: Ints) -> Tensor:
        return x.index_select(0, self.tensor(rows))

    def join(self, *parts: Tensor) -> Tensor:
        return torch.cat(parts, dim=1)

    def weigh(self, x: _Gathered, shares: Tensor) -> Tensor:
        return torch_gather.gather(*x) * shares

    def choose(self, bits: Tensor, pairs: Tensor) -> Tensor:
        if_empty, if_occupied = pairs.chunk(2, dim=1)
        return torch.where(bits != 0, if_occupied, if_empty)

    def by_rows(self, step: Callable[..., Sequence[Tensor]], *inputs: Any) -> Sequence[Tensor]:
        return step(*inputs)


def _initial_weight(layer: Linear) -> Tensor:
    if layer.start in ("amplify", "attenuate"):  # a latent that starts within ±½ rounds to nothing and never learns
        return torch.eye(layer.inputs) * (3 if layer.start == "amplify" else 0.5)
    gain = {"small": 0.1, "large": 4.0, "random": 1.0 if layer.target == SIGNED else 1.4}[layer.start]
    return torch.randn(layer.inputs, layer.outputs) * gain / layer.inputs**0.5
