import numpy as np
import pytest
import torch
from torch.nn import functional

from pcgc.nets.layers import Scope, convolve, upsample
from pcgc.training.codec.backend import FloatBackend
from pcgc.training.codec.batches import batch_of


@pytest.mark.parametrize("kind", ["3³", "3³, as any table", "down", "up"])
def test_sparse_convolutions_and_their_gradients_equal_dense_ones(kind):
    torch.manual_seed(0)
    batch = batch_of([np.random.default_rng(0).integers(0, 12, (400, 3))])  # more rows than are gathered at once
    coarse = batch.levels[1]
    fine = coarse.split(batch.occupancy[1])
    kind, _, general = kind.partition(",")
    source, target = {"3³": (fine, fine), "down": (fine, coarse), "up": (coarse, fine)}[kind]
    layer = Scope("test").linear("layer", *{"3³": (27 * 5, 7), "down": (8 * 5, 7), "up": (5, 8 * 7)}[kind])
    backend = FloatBackend([layer])
    weight, bias = backend.weights[0], backend.biases[0]
    x = torch.randn(len(source), 5, requires_grad=True)

    volume = torch.zeros(*[12 >> source.height] * 3, 5).index_put(
        tuple(torch.tensor(source.corners.T >> source.height)), x
    )
    volume = volume.permute(3, 0, 1, 2)[None]
    if kind == "3³":
        sparse = convolve(backend, layer, x, backend.table(fine.adjacent) if general else backend.adjacent(fine))
        dense = functional.conv3d(volume, weight.T.reshape(7, 3, 3, 3, 5).permute(0, 4, 1, 2, 3), bias, padding=1)
    elif kind == "down":
        sparse = convolve(backend, layer, x, backend.table(fine.siblings))
        dense = functional.conv3d(volume, weight.T.reshape(7, 2, 2, 2, 5).permute(0, 4, 1, 2, 3), bias, stride=2)
    else:
        sparse = upsample(backend, layer, x, fine.slots)
        dense = functional.conv_transpose3d(volume, weight.reshape(5, 2, 2, 2, 7).permute(0, 4, 1, 2, 3), stride=2)
    dense = dense[0].permute(1, 2, 3, 0)[tuple(target.corners.T >> target.height)]

    torch.testing.assert_close(sparse, dense)
    upstream, inputs = torch.randn_like(dense), [x, weight] + [bias] * (kind != "up")
    gradients = [torch.autograd.grad(result, inputs, upstream) for result in (sparse, dense)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_the_table_that_is_made_on_the_device_is_the_levels_own():
    random = np.random.default_rng(0)
    level = batch_of([random.integers(0, 40, (3000, 3)), random.integers(-9, 9, (300, 3))]).levels[1]
    backend = FloatBackend([Scope("test").linear("layer", 1, 1)])
    assert np.array_equal(backend.adjacent(level).rows, level.adjacent)
