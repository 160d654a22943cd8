"""SOAP (Vyas et al., arXiv 2409.11321) for the layers, and Adam for the few parameters outside them.

SOAP is Adam in the eigenbasis of each layer's gradients. These networks are small enough for that to cost little.
"""

from typing import Any

import torch
from torch import Tensor, nn

from pcgc.training.backend import FloatBackend

MOMENTUM = 0.95
MEMORY = 0.99  # of the second moments and covariances
WEIGHT_DECAY = 0.02
STEPS_BETWEEN_BASES = 40  # more often at the start
PRIOR_SPEED = 4  # the priors' learning rate, as a multiple of the layers'


class Optimiser:
    def __init__(self, module: nn.Module, backend: FloatBackend) -> None:
        self._parameters = list(module.parameters())
        self._layers = list(zip(backend.weights, backend.biases, strict=True))
        self._states: list[dict[str, Any]] = [{} for _ in self._layers]
        in_layers = {id(parameter) for parameter in backend.parameters()}
        others = [parameter for parameter in self._parameters if id(parameter) not in in_layers]
        self._adam = torch.optim.Adam([{"params": others}], betas=(0.9, MEMORY), fused=True)

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Move the parameters that have a gradient, and clear the gradients."""
        nn.utils.clip_grad_norm_(self._parameters, 2.0, foreach=True)
        self._adam.param_groups[0]["lr"] = learning_rate * PRIOR_SPEED
        self._adam.step()
        for (weight, bias), state in zip(self._layers, self._states, strict=True):
            if weight.grad is not None:
                update = _direction(torch.cat([weight.grad, bias.grad[None]]), state)
                weight.mul_(1 - learning_rate * WEIGHT_DECAY).sub_(update[:-1], alpha=learning_rate)
                bias.sub_(update[-1], alpha=learning_rate)
        for parameter in self._parameters:
            parameter.grad = None

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "layers": self._states}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state["adam"])
        self._states = state["layers"]


def _direction(gradient: Tensor, state: dict[str, Any]) -> Tensor:
    if not state:
        state.update(step=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
        state["covariances"] = [gradient @ gradient.T, gradient.T @ gradient]
        state["bases"] = [_eigenvectors(covariance) for covariance in state["covariances"]]
        return torch.zeros_like(gradient)

    step = state["step"] = state["step"] + 1
    left, right = state["bases"]
    rotated = left.T @ gradient @ right
    state["mean"].lerp_(rotated, 1 - MOMENTUM)
    state["square"].lerp_(rotated.square_(), 1 - MEMORY)
    scaled = state["mean"] / state["square"].sqrt().add_(1e-9)
    direction: Tensor = left @ scaled.mul_((1 - MEMORY**step) ** 0.5 / (1 - MOMENTUM**step)) @ right.T

    state["covariances"][0].addmm_(gradient, gradient.T, beta=MEMORY, alpha=1 - MEMORY)
    state["covariances"][1].addmm_(gradient.T, gradient, beta=MEMORY, alpha=1 - MEMORY)
    if step % STEPS_BETWEEN_BASES == 0 or step in (1, 2, 4, 8, 14, 24):
        new_left, new_right = state["bases"] = [_eigenvectors(covariance) for covariance in state["covariances"]]
        turn_left, turn_right = new_left.T @ left, right.T @ new_right
        state["mean"] = turn_left @ state["mean"] @ turn_right
        state["square"] = turn_left.square() @ state["square"] @ turn_right.square()
    return direction


def _eigenvectors(covariance: Tensor) -> Tensor:
    scaled = covariance / (covariance.trace() + 1e-30)
    scaled.diagonal().add_(1e-7)  # dead channels would otherwise stall the solver
    return torch.linalg.eigh(scaled).eigenvectors
