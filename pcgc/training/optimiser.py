"""SOAP (Vyas et al., arXiv 2409.11321) for the layers, and Adam for the few parameters outside them.

SOAP is Adam in the eigenbasis of each layer's gradients. These networks are small enough for that to cost little.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
MEMORY = 0.99  # of the second moments and covariances
STEPS_BETWEEN_BASES = 40  # more often at the start
LONGEST_TURNED = 900  # a longer side of a matrix keeps its own axes, since its basis would cost too much


class Optimiser:
    """`layers` are weights, each with a bias to treat as its last row, or None. Adam goes `others_speed` as fast."""

    def __init__(
        self,
        module: nn.Module,
        layers: Sequence[tuple[Tensor, Tensor | None]],
        weight_decay: float,
        others_speed: float,
    ) -> None:
        self._parameters = list(module.parameters())
        self._layers, self._weight_decay, self._others_speed = layers, weight_decay, others_speed
        self._states: list[dict[str, Any]] = [{} for _ in self._layers]
        in_layers = {id(parameter) for layer in layers for parameter in layer}
        others = [parameter for parameter in self._parameters if id(parameter) not in in_layers]
        self._adam = torch.optim.Adam([{"params": others}], betas=(0.9, MEMORY), fused=True)

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Move the parameters that have a gradient, and clear the gradients."""
        nn.utils.clip_grad_norm_(self._parameters, 2.0, foreach=True)
        self._adam.param_groups[0]["lr"] = learning_rate * self._others_speed
        self._adam.step()
        for (weight, bias), state in zip(self._layers, self._states, strict=True):
            if weight.grad is None:
                continue
            if bias is None or bias.grad is None:
                update = _direction(weight.grad.flatten(1), state)
            else:
                update = _direction(torch.cat([weight.grad, bias.grad[None]]), state)
                bias.sub_(update[-1], alpha=learning_rate)
            weight.mul_(1 - learning_rate * self._weight_decay)
            weight.sub_(update[: len(weight)].reshape(weight.shape), alpha=learning_rate)
        for parameter in self._parameters:
            parameter.grad = None

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "layers": self._states}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state["adam"])
        self._states = state["layers"]


def _direction(gradient: Tensor, state: dict[str, Any]) -> Tensor:
    sides = (gradient, gradient.T)
    if not state:
        state.update(step=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
        state["covariances"] = [side @ side.T if len(side) <= LONGEST_TURNED else None for side in sides]
        state["bases"] = _each(_eigenvectors, state["covariances"])
        return torch.zeros_like(gradient)

    step = state["step"] = state["step"] + 1
    bases = state["bases"]
    rotated = _turned(gradient, _each(torch.t, bases))
    state["mean"].lerp_(rotated, 1 - MOMENTUM)
    state["square"].lerp_(rotated.square(), 1 - MEMORY)
    scaled = state["mean"] / state["square"].sqrt().add_(1e-9)
    direction = _turned(scaled.mul_((1 - MEMORY**step) ** 0.5 / (1 - MOMENTUM**step)), bases)

    for covariance, side in zip(state["covariances"], sides, strict=True):
        if covariance is not None:
            covariance.addmm_(side, side.T, beta=MEMORY, alpha=1 - MEMORY)
    if step % STEPS_BETWEEN_BASES == 0 or step in (1, 2, 4, 8, 14, 24):
        state["bases"] = _each(_eigenvectors, state["covariances"])
        turns = [None if old is None else new.T @ old for new, old in zip(state["bases"], bases, strict=True)]
        state["mean"] = _turned(state["mean"], turns)
        state["square"] = _turned(state["square"], _each(torch.square, turns))
    return direction


def _each(function: Callable[[Tensor], Tensor], sides: Sequence[Tensor | None]) -> list[Tensor | None]:
    return [None if side is None else function(side) for side in sides]


def _turned(matrix: Tensor, turns: Sequence[Tensor | None]) -> Tensor:
    left, right = turns
    matrix = matrix if left is None else left @ matrix
    return matrix if right is None else matrix @ right.T


def _eigenvectors(covariance: Tensor) -> Tensor:
    scaled = covariance / (covariance.trace() + 1e-30)
    scaled.diagonal().add_(1e-7)  # dead channels would otherwise stall the solver
    return torch.linalg.eigh(scaled.cpu()).eigenvectors.to(scaled.device)  # a GPU is slower at these sizes
