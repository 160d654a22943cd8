from dataclasses import replace

import numpy as np
import pytest
import torch
from tasks.synthetic import losses_while_fitting, shipped_recipe
from torch import nn
from torch.nn import functional

from pcgc.tasks.grouping import ball_query, farthest_points
from pcgc.tasks.layers import in_unit_sphere, max_pool
from pcgc.tasks.pointnet import PointNet, PointNetShape, TNet
from pcgc.tasks.pointnet2 import PointNet2, Scale

SMALL = PointNetShape(tnet_mlp=(8,), tnet_head=(8,), first_mlp=(5,), second_mlp=(8,), head=(8,))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def widths(module):
    return [layer.out_features for layer in module.modules() if isinstance(layer, nn.Linear)]


def test_a_tnet_starts_as_the_identity():
    for size in (3, 64):
        assert torch.equal(TNet(size, SMALL)(torch.randn(4, 20, size)), torch.eye(size).expand(4, -1, -1))


def test_the_penalty_is_for_a_feature_transform_that_is_not_orthogonal():
    network, clouds = PointNet(SMALL, 3), torch.randn(4, 20, 3)
    rotation = torch.linalg.qr(torch.randn(5, 5)).Q
    for matrix, penalty in ((rotation, 0), (2 * rotation, 0.001 * 5 * (4 - 1) ** 2)):
        network.feature_tnet.matrix.bias.data = matrix.flatten()
        assert network(clouds)[1].item() == pytest.approx(penalty, abs=1e-6)


def test_the_paper_pointnet_has_the_published_shapes():
    network = PointNet(shipped_recipe("pointnet-paper").network, 40).eval()
    assert widths(network.input_tnet) == [64, 128, 1024, 512, 256, 3 * 3]
    assert widths(network.first_mlp) == [64, 64]
    assert widths(network.feature_tnet) == [64, 128, 1024, 512, 256, 64 * 64]
    assert widths(network.second_mlp) + widths(network.head) == [64, 128, 1024, 512, 256, 40]
    assert round(sum(each.numel() for each in network.parameters()) / 1e6, 1) == 3.5
    assert network(torch.randn(1, 1024, 3))[0].shape == (1, 40)


def test_the_paper_pointnet2_has_the_published_shapes():
    network = PointNet2(shipped_recipe("pointnet2-paper").network, 40).eval()
    assert [[(each.radius, each.neighbours, widths(each)) for each in level.scales] for level in network.levels] == [
        [(0.1, 16, [32, 32, 64]), (0.2, 32, [64, 64, 128]), (0.4, 128, [64, 96, 128])],
        [(0.2, 32, [64, 64, 128]), (0.4, 64, [128, 128, 256]), (0.8, 128, [128, 128, 256])],
    ]
    assert widths(network.last_mlp) + widths(network.head) == [256, 512, 1024, 512, 256, 40]
    features = []
    for level in network.levels:
        level.register_forward_hook(lambda _, __, outputs: features.append(outputs[1].shape))
    with torch.no_grad():
        assert network(torch.randn(1, 1024, 3))[0].shape == (1, 40)
    assert features == [(1, 512, 320), (1, 128, 640)]


def paper_pointnet():
    return PointNet(shipped_recipe("pointnet-paper").network, 4)


def paper_pointnet2():
    """Every published layer, with fewer centres: on clouds this small the others would be repeats."""
    shape = shipped_recipe("pointnet2-paper").network
    levels = tuple(replace(level, centres=level.centres // 32) for level in shape.levels)
    return PointNet2(replace(shape, levels=levels), 4)


@pytest.mark.parametrize("build", [paper_pointnet, paper_pointnet2])
def test_a_paper_classifier_fits_a_tiny_batch(build):
    network, clouds, labels = build(), torch.randn(4, 16, 3), torch.arange(4)

    def loss():
        logits, penalty = network(clouds)
        return functional.cross_entropy(logits, labels) + penalty

    losses = losses_while_fitting(network, loss, 12, 2e-4)
    assert losses[-1] < losses[0] / 3
    assert torch.equal(network(clouds)[0].argmax(dim=1), labels)
    assert [name for name, each in network.named_parameters() if not each.grad.any()] == []


def test_farthest_point_sampling_equals_brute_force():
    clouds = torch.randn(3, 60, 3)
    for cloud, found in zip(clouds.numpy(), farthest_points(clouds, 20).tolist(), strict=True):
        distances, chosen = np.linalg.norm(cloud[:, None] - cloud, axis=2), [0]
        while len(chosen) < 20:
            chosen.append(distances[chosen].min(axis=0).argmax())
        assert found == chosen


def test_more_centres_than_points_take_every_point():
    assert set(farthest_points(torch.randn(1, 5, 3), 9)[0].tolist()) == set(range(5))


@pytest.mark.parametrize(("radius", "count"), [(0.01, 4), (0.3, 4), (0.5, 50), (9, 4)])
def test_a_ball_query_takes_the_first_hits_and_pads_with_the_very_first(radius, count):
    clouds = torch.rand(2, 40, 3)
    distances = (clouds[:, 10:20, None] - clouds[:, None]).norm(dim=3)
    found = ball_query(distances, radius, count)
    for place in np.ndindex(2, 10):
        hits = [number for number, distance in enumerate(distances[place]) if distance <= radius]
        assert found[place].tolist() == (hits + hits[:1] * count)[:count]


def test_the_first_layer_once_a_point_equals_the_grouped_form():
    scale = Scale(5, 0.4, 6, (7, 9)).double()
    points, features = torch.rand(2, 30, 3).double(), torch.randn(2, 30, 5).double()
    centres = points[:, :8]
    distances = torch.cdist(centres, points)
    members = torch.arange(2)[:, None, None], ball_query(distances, 0.4, 6)
    groups = torch.cat([(points[members] - centres[:, :, None]) / 0.4, features[members]], dim=3)
    plain = scale.rest(scale.norm(scale.first(groups).flatten(0, 2)).relu()).view(2, 8, 6, 9).amax(dim=2)
    torch.testing.assert_close(scale(points, features, centres, distances), plain)


def test_max_pool_equals_amax_with_its_gradient():
    groups = torch.randn(2, 3, 5, 4, requires_grad=True)
    assert torch.equal(max_pool(groups), groups.amax(dim=2))
    gradients = [torch.autograd.grad(each.square().sum(), groups)[0] for each in (max_pool(groups), groups.amax(dim=2))]
    assert torch.equal(*gradients)


def test_clouds_are_centred_and_scaled_to_the_unit_sphere():
    clouds = torch.tensor([[(1.0, 2, 3), (7, 10, 3)], [(5, 5, 5), (5, 5, 5)]])
    wanted = torch.tensor([[(-0.6, -0.8, 0), (0.6, 0.8, 0)], [(0, 0, 0), (0, 0, 0)]])
    torch.testing.assert_close(in_unit_sphere(clouds), wanted)
