"""Voxception-ResNet blocks (Brock et al., arXiv 1608.04236), in a light, sparse form.

x ─┬─ 1³ to C/4 ── 3³ to C/2 ─┬─ join ── 1³ to C ── + ─→
   ├─ 1³ to C/2 ──────────────┘                     │
   └────────────────────────────────────────────────┘
"""

from pcgc.nets.layers import RECTIFIED, Backend, Scope, Table, Tensor, pointwise


class VrnBlock:
    def __init__(self, scope: Scope, width: int) -> None:
        narrow, half = max(width // 4, 16), -(-width // 32) * 16  # products are fastest at multiples of 16
        self.reduce = scope.linear("reduce", width, narrow, target=RECTIFIED)
        self.spatial = scope.linear("spatial", 27 * narrow, half, RECTIFIED, RECTIFIED)
        self.local = scope.linear("local", width, half, target=RECTIFIED)
        self.expand = scope.linear("expand", 2 * half, width, RECTIFIED, start="small")

    def __call__(self, backend: Backend, x: Tensor, neighbours: Table) -> Tensor:
        reduced = backend.padded(pointwise(backend, self.reduce, x))

        def add_branches(x: Tensor, neighbours: Table) -> list[Tensor]:
            spatial = backend.linear(self.spatial, backend.gather(reduced, neighbours))
            return [backend.linear(self.expand, backend.join(spatial, backend.linear(self.local, x)), onto=x)]

        return backend.by_rows(add_branches, x, neighbours)[0]


class VrnStack:
    def __init__(self, scope: Scope, width: int, blocks: int) -> None:
        self.blocks = [VrnBlock(scope / index, width) for index in range(blocks)]

    def __call__(self, backend: Backend, x: Tensor, neighbours: Table) -> Tensor:
        for block in self.blocks:
            x = block(backend, x, neighbours)
        return x
