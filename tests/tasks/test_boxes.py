import numpy as np
import pytest
from shapely import Point, affinity, box

from pcgc.tasks.boxes import bev_iou, corrected, inside, iou_3d, residuals, suppress

CAR = (0, 0, 0, 4, 2, 2, 0)
NO_BOXES = np.zeros((0, 7))


def random_boxes(count, seed):
    return np.random.default_rng(seed).uniform((-3, -3, -1, 0.5, 0.5, 0.5, -7), (3, 3, 1, 5, 3, 2, 7), (count, 7))


def aligned_boxes(count, seed):
    """On a grid and at quarter turns, so that edges and corners often coincide."""
    whole = np.random.default_rng(seed).integers((-2, -2, -1, 1, 1, 1, -2), (3, 3, 2, 5, 5, 3, 3), (count, 7))
    return whole * (1, 1, 1, 1, 1, 1, np.pi / 2)


def outline(row):
    x, y, _, length, width, _, heading = row
    level = box(x - length / 2, y - width / 2, x + length / 2, y + width / 2)
    return affinity.rotate(level, heading, (x, y), use_radians=True)


@pytest.mark.parametrize("make", [random_boxes, aligned_boxes])
def test_overlaps_equal_shapelys(make):
    first, second = make(30, 0), make(25, 1)
    from_above, in_space = np.zeros((2, 30, 25))
    for row, column in np.ndindex(30, 25):
        a, b = first[row], second[column]
        area = outline(a).intersection(outline(b)).area
        volume = area * max(min(a[2] + a[5] / 2, b[2] + b[5] / 2) - max(a[2] - a[5] / 2, b[2] - b[5] / 2), 0)
        from_above[row, column] = area / (a[3] * a[4] + b[3] * b[4] - area)
        in_space[row, column] = volume / (a[3:6].prod() + b[3:6].prod() - volume)
    assert 0.2 < np.mean(from_above > 0) < 0.8
    assert bev_iou(first, second) == pytest.approx(from_above, abs=1e-9)
    assert iou_3d(first, second) == pytest.approx(in_space, abs=1e-9)


@pytest.mark.parametrize("turn", [0, 0.7])
@pytest.mark.parametrize(
    ("other", "from_above", "in_space"),
    [
        pytest.param(CAR, 1, 1, id="identical"),
        pytest.param((0, 0, 0, 4, 2, 2, np.pi), 1, 1, id="reversed"),
        pytest.param((4, 0, 0, 4, 2, 2, 0), 0, 0, id="end to end"),
        pytest.param((4, 2, 0, 4, 2, 2, 0), 0, 0, id="corner to corner"),
        pytest.param((0, 0, 2, 4, 2, 2, 0), 1, 0, id="stacked"),
        pytest.param((0.5, 0, 0, 1, 1, 1, 0.4), 1 / 8, 1 / 16, id="nested"),
        pytest.param((0, 0, 0, 4, 2, 2, np.pi / 2), 1 / 3, 1 / 3, id="crossed"),
        pytest.param((2, 0, 1, 4, 2, 2, 0), 1 / 3, 1 / 7, id="shifted"),
    ],
)
def test_overlaps_worked_out_by_hand(other, from_above, in_space, turn):
    pair = np.array([CAR, other], float)
    places = (pair[:, 0] + 1j * pair[:, 1]) * np.exp(1j * turn)
    pair[:, 0], pair[:, 1], pair[:, 6] = places.real + 60, places.imag, pair[:, 6] + turn
    for overlap, wanted in ((bev_iou, from_above), (iou_3d, in_space)):
        assert overlap(pair, pair) == pytest.approx(np.array([[1, wanted], [wanted, 1]]), abs=1e-9)


@pytest.mark.parametrize("overlap", [bev_iou, iou_3d])
def test_no_boxes_give_an_empty_table(overlap):
    assert overlap(NO_BOXES, random_boxes(3, 0)).shape == (0, 3)
    assert overlap(random_boxes(3, 0), NO_BOXES).shape == (3, 0)
    assert overlap(NO_BOXES, NO_BOXES).shape == (0, 0)


def test_a_box_holds_the_points_within_its_outline_and_height():
    points, row = np.random.default_rng(0).uniform(-2, 2, (300, 3)), np.array([0.5, 0, 0.5, 4, 1.5, 2, 0.6])
    assert inside(points, row).tolist() == [outline(row).contains(Point(x, y)) and -0.5 < z < 1.5 for x, y, z in points]


def test_only_a_kept_box_suppresses_another():
    chain = np.array([(x, 0, 0, 4, 2, 2, 0) for x in (2, 0, 1, 20)], float)  # 1 m apart they overlap by 0.6
    scores = np.array([0.7, 0.9, 0.8, 0.1])
    assert suppress(chain, scores, 0.5, 9).tolist() == [1, 0, 3]
    assert suppress(chain, scores, 0.7, 9).tolist() == [1, 2, 0, 3]
    assert suppress(chain, scores, 0.5, 2).tolist() == [1, 0]
    assert suppress(NO_BOXES, np.zeros(0), 0.5, 9).tolist() == []


def test_suppression_heeds_headings():
    side_by_side = np.array([(0, 0, 0, 6, 1, 1, np.pi / 4), (1, -1, 0, 6, 1, 1, np.pi / 4)])
    assert suppress(side_by_side, np.ones(2), 0.01, 9).tolist() == [0, 1]


def test_residuals_lead_back_to_the_box_or_its_reverse():
    boxes, references = random_boxes(50, 0), random_boxes(50, 1)
    boxes[:, 3:6] += 0.3  # `corrected` limits the ratio of sizes
    references[:, 3:6] += 0.3
    steps = residuals(boxes, references)
    found = corrected(references, steps)
    assert found[:, :6] == pytest.approx(boxes[:, :6])
    assert np.sin(found[:, 6] - boxes[:, 6]) == pytest.approx(0, abs=1e-12)
    assert abs(steps[:, 6]).max() <= np.pi / 2
