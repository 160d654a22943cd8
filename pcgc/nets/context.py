"""The context model: the probability of each child of a level's cells, given all that is coded before it.

    parent's state ─┐
    neighbourhood ──┴─ VRN ─→ state ─ pass 0 ─ pass 1 ─ ... ─ pass 7 ─→ state for the level below

Pass i predicts child i of every cell. Once those bits are known, each cell sends its neighbours a short message that
depends on its bit, so the view widens with every pass. One set of weights serves all levels.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Ints
from pcgc.geometry.pyramid import Level
from pcgc.nets.features import ADJACENT_FEATURES, NEAREST_FEATURES, NearestFeatures
from pcgc.nets.layers import ONE, RECTIFIED, UNIT, Backend, Scope, Table, Tensor, check_sizes, pointwise, upsample
from pcgc.nets.vrn import VrnStack

HEIGHT_CLASSES = 4  # the finest levels differ in kind; the coarser ones are alike
_STEM_INPUTS = (-RECTIFIED[1], RECTIFIED[1])  # the inherited features are the largest

# (octant, (N, 1) logits, (N, head) features behind them) -> (N, 1) bits, from the stream or from the cloud
Reveal = Callable[[int, Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class ContextShape:
    width: int = 64
    blocks: int = 2
    hidden: int = 64
    head: int = 32
    message: int = 4
    inherited: int = 32
    sparse: bool = False  # look at the nearest cells in each direction, not only at adjacent ones
    surface_counts: bool = False  # while coding, count the children by their planes, lines and patterns

    def __post_init__(self) -> None:
        check_sizes([self.width, self.hidden, self.head, self.message, self.inherited], [self.blocks])
        if not isinstance(self.sparse, bool) or not isinstance(self.surface_counts, bool):
            raise ValueError("sparse and surface_counts must be true or false")
        if self.sparse and self.surface_counts:
            raise ValueError("surface_counts is for a dense model; a sparse one has counts of its own")


class _Pass:
    def __init__(self, scope: Scope, shape: ContextShape, octant: int) -> None:
        # Model files know the layers that receive and send messages as "listen" and "speak".
        self.receive = scope.linear("listen", 27 * shape.message, shape.width, start="small") if octant else None
        self.hidden = scope.linear("hidden", shape.width, shape.hidden, target=RECTIFIED)
        self.update = scope.linear("update", shape.hidden, shape.width, RECTIFIED, start="small")
        self.head = scope.linear("head", shape.hidden, shape.head, RECTIFIED, RECTIFIED)
        self.logit = scope.linear("logit", shape.head, 1, RECTIFIED, start="small")
        self.send = None
        if octant < 7:
            zeros = (0.0,) * (shape.message - 1)  # the first channel starts as the bit itself
            self.send = scope.linear(
                "speak", shape.head, 2 * shape.message, RECTIFIED, start="small", start_bias=(-1, *zeros, 1, *zeros)
            )

    def __call__(
        self, backend: Backend, messages: Tensor | None, state: Tensor, neighbours: Table, *attention: Tensor
    ) -> list[Tensor]:
        """The new state, the head's features, the logit, and the message for either value of the bit."""

        def step(state: Tensor, neighbours: Table, *attention: Tensor) -> list[Tensor]:
            if self.receive:
                received = backend.gather(messages, neighbours)
                if attention:
                    received = backend.weigh(received, *attention)
                state = backend.linear(self.receive, received, onto=state)
            hidden = backend.linear(self.hidden, state)
            head = backend.linear(self.head, hidden)
            outputs = [backend.linear(layer, head) for layer in (self.logit, self.send) if layer]
            return [backend.linear(self.update, hidden, onto=state), head, *outputs]

        return list(backend.by_rows(step, state, neighbours, *attention))


class ContextModel:
    def __init__(self, shape: ContextShape) -> None:
        scope = Scope("context")
        self.shape = shape
        self.layers = scope.layers
        inputs = NEAREST_FEATURES if shape.sparse else ADJACENT_FEATURES
        self.inherit = scope.linear("inherit", shape.width, 8 * shape.inherited, target=RECTIFIED)
        self.stem = scope.linear("stem", inputs + HEIGHT_CLASSES + shape.inherited, shape.width, _STEM_INPUTS)
        self.trunk = VrnStack(scope / "trunk", shape.width, shape.blocks)
        self.attend = None
        if shape.sparse:  # a neighbour's worth depends on where it lies
            self.attend = scope.linear(
                "attend", shape.width, 27 * shape.message, target=UNIT, start="small", start_bias=(0.5,)
            )
        self.passes = [_Pass(scope / "pass" / octant, shape, octant) for octant in range(8)]

    def __call__(self, backend: Backend, level: Level, parent_state: Tensor | None, reveal: Reveal) -> Tensor:
        """Predict the children of `level` in eight passes, and return the state for the level below."""
        neighbours = backend.table(level.nearest) if self.shape.sparse else backend.adjacent(level)
        state = self.trunk(backend, self._first_state(backend, level, neighbours, parent_state), neighbours)
        attention = [pointwise(backend, self.attend, state)] if self.attend else []
        messages = None
        for octant, one_pass in enumerate(self.passes):
            state, head, logits, *pairs = one_pass(backend, messages, state, neighbours, *attention)
            bits = reveal(octant, logits, head)
            if pairs:
                messages = backend.padded(backend.choose(bits, *pairs))
        return state

    def _first_state(self, backend: Backend, level: Level, neighbours: Table, parent_state: Tensor | None) -> Tensor:
        nearest = NearestFeatures(level) if self.shape.sparse else None
        if parent_state is None:
            inherited = backend.constant(np.zeros((len(level), self.shape.inherited), np.int8))
        else:
            inherited = upsample(backend, self.inherit, parent_state, level.slots)

        def step(rows: Ints, neighbours: Table, inherited: Tensor) -> list[Tensor]:
            height = np.zeros((len(rows), HEIGHT_CLASSES), np.int8)
            height[:, min(level.height, HEIGHT_CLASSES) - 1] = ONE
            surroundings = backend.constant(nearest(rows)) if nearest else backend.occupied(neighbours)
            return [backend.linear(self.stem, backend.join(surroundings, backend.constant(height), inherited))]

        return backend.by_rows(step, np.arange(len(level)), neighbours, inherited)[0]
