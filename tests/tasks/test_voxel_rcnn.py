import numpy as np
import pytest
import torch
from tasks.synthetic import TINY_DETECTOR, car_at, losses_while_fitting, scan, shipped_recipe
from torch import nn
from torch.nn import functional

from pcgc.geometry.neighbours import ABSENT
from pcgc.nets.torch_gather import GatherTable
from pcgc.tasks.boxes import bev_iou, iou_3d
from pcgc.tasks.voxel_rcnn.backbones import SparseConvolution
from pcgc.tasks.voxel_rcnn.network import VoxelRcnn, facing_away
from pcgc.tasks.voxel_rcnn.pooling import Aggregation, grid_points, voxel_query
from pcgc.tasks.voxel_rcnn.shape import EXTENT, VoxelRcnnShape
from pcgc.tasks.voxel_rcnn.voxels import Voxels
from pcgc.training.tasks.detector import detector_loss
from pcgc.training.tasks.streets import Scene

ROOM = (4.8, 3.2, 4.0)
LOWS = np.array([(0, 0, -3), (20, -7.1, -3), (5, 5, -3), (1, 1, -3)])
# Each spills out of its room, and the third is empty.
CLOUDS = [
    low + np.random.default_rng(count).uniform(-0.1, 1.1, (count, 3)) * ROOM
    for low, count in zip(LOWS, (500, 30, 0, 200), strict=True)
]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def voxels():
    return Voxels(CLOUDS, LOWS, ROOM, TINY_DETECTOR)


def assert_same_with_gradients(found, wanted, inputs):
    torch.testing.assert_close(found, wanted)
    weights = torch.randn_like(found)
    torch.testing.assert_close(*(torch.autograd.grad(each, inputs, weights) for each in (found, wanted)))


def test_stages_hold_the_occupied_cells_of_each_scene(voxels):
    for stage in voxels.stages:
        for scene, (cloud, low) in enumerate(zip(CLOUDS, LOWS, strict=True)):
            within = cloud[((cloud >= low) & (cloud < low + ROOM)).all(axis=1)]
            wanted = np.unique((within - low) // stage.size, axis=0)
            assert sorted(stage.cells[stage.scenes == scene].tolist()) == wanted.tolist()
    assert abs(voxels.features()[:, 1:4]).max() <= 1  # each voxel has the mean of its own points


@pytest.mark.parametrize(("height", "distance", "count"), [(0, 1, 7), (0, 2, 3), (1, 2, 4), (1, 2, 25)])
def test_a_voxel_query_equals_a_search_of_all_voxels(voxels, height, distance, count):
    stage, random = voxels.stages[height], np.random.default_rng(0)
    scenes = random.integers(len(LOWS), size=400)
    points = LOWS[scenes] + random.uniform(-0.2, 1.2, (400, 3)) * ROOM
    points[:60] += random.choice([-1e6, -9, 0, 9, 1e6], (60, 3))
    table = voxel_query(stage, scenes, points, distance, count)
    assert 0.1 < np.mean(table[:, 0] != ABSENT) < 0.8
    for scene, point, rows in zip(scenes, points, table, strict=True):
        offsets = stage.cells - (point - LOWS[scene]) // stage.size
        near = np.flatnonzero((stage.scenes == scene) & (abs(offsets).sum(axis=1) <= distance))
        squares, hits = (offsets**2).sum(axis=1), rows[: len(near)]
        assert len(set(hits) & set(near)) == len(hits)
        assert squares[hits].tolist() == sorted(squares[near])[:count]
        assert (rows[len(near) :] == ABSENT).all()


def test_accelerated_aggregation_equals_the_plain_form():
    aggregation, features = Aggregation(5, 8).double(), torch.randn(20, 5).double().requires_grad_()
    table = np.random.default_rng(0).integers(17, size=(30, 4))  # nothing reads the last voxels
    table[np.arange(4) > np.arange(30)[:, None] % 4] = ABSENT
    present = torch.from_numpy(table != ABSENT)
    offsets = torch.randn(30, 4, 3).double() * present[..., None]
    groups = torch.cat([offsets, features[torch.from_numpy(table)]], dim=2)
    plain = torch.stack(
        [aggregation.psi(group[own]).relu().amax(0) for group, own in zip(groups, present, strict=True)]
    )
    assert_same_with_gradients(aggregation(features, table, offsets), plain, [features, *aggregation.parameters()])


@pytest.mark.parametrize("side", [3, 2])
def test_a_sparse_convolution_equals_a_dense_one_at_the_occupied_cells(voxels, side):
    source, target = voxels.stages[0], voxels.stages[side == 2]
    layer, x = SparseConvolution(side**3, 4, 5).double(), torch.randn(len(source.cells), 4).double().requires_grad_()
    linear, norm, _ = layer.mlp
    dense = x.new_zeros(len(LOWS), *source.extent, 4)
    dense[source.scenes, *source.cells.T] = x
    kernel = linear.weight.view(5, side, side, side, 4).movedim(4, 1)
    convolved = functional.conv3d(dense.movedim(4, 1), kernel, **({"padding": 1} if side == 3 else {"stride": 2}))
    wanted = norm(convolved.movedim(1, 4)[target.scenes, *target.cells.T]).relu()
    table = GatherTable(source.level.adjacent if side == 3 else source.level.siblings)
    assert_same_with_gradients(layer(x, table), wanted, [x, linear.weight])


def test_grid_points_turn_with_their_box():
    points = grid_points(np.array([(10, 20, 1, 4, 2, 1, np.pi / 2)]), 2)[0]
    assert sorted(points.round(9).tolist()) == [[x, y, z] for x in (9.5, 10.5) for y in (19, 21) for z in (0.75, 1.25)]


def test_boxes_are_turned_to_face_away_from_the_sensor():
    boxes = np.array([car_at(10, y, heading) for y in (-8, 0, 8) for heading in np.arange(-7, 7)])
    faced = facing_away(boxes)
    assert np.diagonal(bev_iou(faced, boxes)) == pytest.approx(1)
    assert (faced[:, 0] * np.cos(faced[:, 6]) + faced[:, 1] * np.sin(faced[:, 6]) > 0).all()


@torch.no_grad()
def test_the_scenes_of_a_batch_do_not_see_each_other(voxels):
    network, boxes = VoxelRcnn(TINY_DETECTOR).eval(), np.array([car_at(3, 2, 0.3), car_at(4, 3, 2)])

    def outputs(batch, scene):
        features, proposals = network.propose(batch)
        pooled = network.pooling(batch.stages, features, np.full(2, scene), boxes)
        return torch.from_numpy(proposals.anchors[scene]), proposals.residuals[scene] * 1e3, pooled

    alone = Voxels(CLOUDS[3:], LOWS[3:], ROOM, TINY_DETECTOR)
    torch.testing.assert_close(outputs(voxels, 3), outputs(alone, 0))


@pytest.mark.parametrize(
    "points", [[], [(10, 0, -1)], [(0, -40, -3)], [(70.39, 39.99, 0.99)], [(-5, 0, 0), (1e30, 0, 0)]]
)
def test_an_untrained_detector_finds_nothing_in_next_to_nothing(points):
    for found in VoxelRcnn(TINY_DETECTOR).eval().detect(np.reshape(points, (-1, 3)).astype(float)):
        assert found.boxes.shape == (len(found.scores), 7)
        assert np.isfinite(found.boxes).all()
        assert (found.scores < 0.1).all()


def test_proposals_with_no_voxel_near_them_can_be_trained_on(voxels):
    network = VoxelRcnn(TINY_DETECTOR)
    features, _ = network.propose(voxels)
    logits, _ = network.refine(voxels, features, np.zeros(2, int), np.array([car_at(50, 0, 0), car_at(60, 0, 1)]))
    logits.sum().backward()
    assert not any(each.grad.any() for each in network.pooling.parameters())


@torch.no_grad()
def test_the_paper_detector_has_the_published_shapes():
    shape = shipped_recipe("voxel-rcnn-paper").network
    assert shape == VoxelRcnnShape()
    assert (shape.voxels_in(EXTENT), shape.stride) == ((1408, 1600, 40), 8)
    assert (shape.proposals, shape.neighbours, shape.distances) == (100, 16, (2, 4))
    network, car = VoxelRcnn(shape).eval(), car_at(10, 0, 0.4)
    voxels = Voxels([scan([car], 16, 100)], np.array([(6, -4, -3)]), (8, 8, 4), shape)
    features, proposals = network.propose(voxels)
    assert [each.shape[1] for each in features] == [16, 32, 48, 64]
    for block, channels in ((network.backbone_2d.fine, [64] * 5), (network.backbone_2d.coarse, [128] * 6)):
        assert [each.out_channels for each in block.modules() if isinstance(each, nn.Conv2d)] == channels
    assert network.backbone_2d(voxels.stages[-1], features[-1]).shape == (1, 20, 20, 256)
    assert proposals.residuals.shape == (1, 20 * 20 * 2, 7)
    assert [each.psi.in_features - 3 for each in network.pooling.aggregations] == [48, 48, 64, 64]
    assert network.pooling(voxels.stages, features, np.zeros(1, int), car[None]).shape == (1, 6**3 * 4 * 32)
    assert [each.shape for each in network.refine(voxels, features, np.zeros(1, int), car[None])] == [(1,), (1, 7)]


def test_the_paper_detector_fits_a_tiny_batch():
    network, car = VoxelRcnn(shipped_recipe("voxel-rcnn-paper").network), car_at(10, 0.3, 0.3)
    scene = Scene(scan([car], 24, 100), car[None], np.zeros((0, 7)))
    voxels = Voxels([scene.points], np.array([(6.8, -2.4, -3)]), (6.4, 4.8, 4), network.shape)
    losses = losses_while_fitting(
        network, lambda: detector_loss(network, voxels, (scene,), 6, np.random.default_rng(0)), 20, 1e-3
    )
    assert losses[-1] < losses[0] / 2
    assert iou_3d(network.propose(voxels)[1].best(0, 1)[0], scene.cars) > 0.7
    assert [name for name, each in network.named_parameters() if not each.grad.any()] == []
