"""With n ≤ 40 cars, each one that is found is a threshold: AP is the sum of the precisions but the first, over 40."""

import numpy as np
import pytest

from pcgc.tasks.average_precision import DIFFICULTIES, AveragePrecision, Found, match
from pcgc.tasks.kitti import Labels


def box(place, ahead=0.0, up=0.0):
    """Moved ahead by d, its IoU is (4 - d) / (4 + d)."""
    return [10 * place + ahead, 0, up, 4, 2, 1.5, 0]


def label(place, kind="car", height=50, occlusion=0, truncation=0, ahead=0.0):
    return kind, truncation, occlusion, [0, 100, 80, 100 + height], box(place, ahead)


def seen(place, score, height=50, **moves):
    return [*box(place, **moves), score, height]


def matches(labels, detections, view="3d", difficulty="moderate"):
    kinds, *columns = ([row[column] for row in labels] for column in range(5))
    truncation, occlusion, in_image, boxes = (np.array(column, float) for column in columns)
    table, rows = Labels(tuple(kinds), truncation, occlusion, in_image.reshape(-1, 4), boxes.reshape(-1, 7)), detections
    rows = np.reshape(rows, (-1, 9))
    return match(table, Found(rows[:, :7], rows[:, 7], rows[:, 8]), view, DIFFICULTIES[difficulty])


def fortieths(*arguments, **keywords):
    return pytest.approx(40 * AveragePrecision([matches(*arguments, **keywords)])())


CARS = [label(place) for place in range(3)]
HITS = [seen(0, 0.9), seen(1, 0.8), seen(2, 0.7)]


@pytest.mark.parametrize(("cars", "expected"), [(1, 0), (3, 2), (40, 39), (41, 40), (80, 40), (333, 40)])
def test_a_perfect_detector_needs_41_cars_for_full_marks(cars, expected):
    places = range(cars)
    assert fortieths([label(at) for at in places], [seen(at, 1 - at / 1000) for at in places]) == expected


def test_half_of_the_cars_give_half_of_the_marks():
    assert fortieths([label(at) for at in range(200)], [seen(at, 1 - at / 1000) for at in range(100)]) == 20


def test_recall_is_sampled_at_every_second_of_80_cars():
    # Recall k/40 is the 2k-th car. From the 41st on, 40 false boxes are in, and the best precision is the last: 80/120.
    hits = [seen(at, 1 - at / 100) for at in range(80)]
    false = [seen(-1 - at, 0.605) for at in range(40)]
    assert fortieths([label(at) for at in range(80)], hits + false) == 20 + 20 * 80 / 120


def test_precision_is_the_best_at_any_higher_recall():
    assert fortieths(CARS, [*HITS, seen(9, 0.85)]) == 3 / 4 + 3 / 4  # and not 2/3 + 3/4
    assert fortieths(CARS, [*HITS, seen(9, 0.75)]) == 1 + 3 / 4
    assert fortieths(CARS, [*HITS, seen(9, 0.1)]) == 2


def test_a_false_box_with_the_thresholds_score_is_admitted():
    assert fortieths(CARS, [*HITS, seen(9, 0.7)]) == 1 + 3 / 4


def test_a_second_box_on_a_car_is_false():
    assert fortieths(CARS, [*HITS, seen(0, 0.75, ahead=0.1)]) == 1 + 3 / 4


@pytest.mark.parametrize(("ahead", "expected"), [(0.70, 2), (0.71, 1)])
def test_the_overlap_must_exceed_seven_tenths(ahead, expected):
    assert fortieths(CARS, [*HITS[:2], seen(2, 0.7, ahead=ahead)]) == expected


def test_height_matters_only_in_3d():
    lifted = [*HITS[:2], seen(2, 0.7, up=0.5)]
    assert (fortieths(CARS, lifted), fortieths(CARS, lifted, view="bev")) == (1, 2)


@pytest.mark.parametrize(
    ("other", "expected"),
    [(label(9, "van"), 2), (label(9, occlusion=2), 2), (label(9, "truck"), 1.5), (label(9, "dontcare"), 1.5)],
)
def test_only_vans_and_harder_cars_excuse_a_box(other, expected):
    assert fortieths([*CARS, other], [*HITS, seen(9, 0.95)]) == expected


@pytest.mark.parametrize(
    ("flaw", "counts"),
    [
        ({"height": 40.1, "truncation": 0.15}, [1, 1, 1]),
        ({"height": 40}, [0, 1, 1]),
        ({"height": 25}, [0, 0, 0]),
        ({"occlusion": 1, "truncation": 0.3}, [0, 1, 1]),
        ({"occlusion": 2}, [0, 0, 1]),
        ({"occlusion": 3}, [0, 0, 0]),
        ({"truncation": 0.5}, [0, 0, 1]),
        ({"truncation": 0.51}, [0, 0, 0]),
    ],
)
def test_each_difficulty_counts_its_cars(flaw, counts):
    assert [matches([label(0, **flaw)], [], difficulty=name).cars for name in DIFFICULTIES] == counts


def test_a_box_that_is_small_in_the_image_is_neither_true_nor_false():
    assert fortieths(CARS, [*HITS, seen(9, 0.95, height=24.9)]) == 2
    assert fortieths(CARS, [*HITS, seen(9, 0.95, height=25)]) == 1.5
    assert fortieths(CARS, [*HITS, seen(9, 0.95, height=25)], difficulty="easy") == 2
    assert fortieths(CARS, [*HITS[:2], seen(2, 0.7, height=20)]) == 1


def test_a_car_prefers_a_tall_box_to_a_closer_small_one():
    assert fortieths(CARS, [seen(0, 0.9, ahead=0.5), seen(0, 0.85, height=20), *HITS[1:]]) == 2


def test_a_closer_box_frees_the_one_that_a_neighbour_needs():
    # The box at 0.5 fits both cars. The first has it until its own box, which does not fit the second, is admitted.
    found = matches([label(0), label(0, ahead=1)], [seen(0, 0.9, ahead=0.5), seen(0, 0.8)])
    assert found.gains.cumsum(axis=0).tolist() == [[1, 0], [2, 0]]
    assert found.true_scores.tolist() == [0.9]


def test_no_cars_give_no_score_and_no_boxes_give_zero():
    assert AveragePrecision([matches([], HITS), matches([label(0, "van")], [])])() is None
    assert fortieths(CARS, []) == 0


def test_repeats_equal_copies_of_the_frames():
    random = np.random.default_rng(0)
    frames = [
        matches(CARS, [seen(random.integers(5), random.random(), ahead=random.random()) for _ in range(6)])
        for _ in range(30)
    ]
    repeats = random.integers(3, size=30)
    copies = [frame for frame, count in zip(frames, repeats, strict=True) for _ in range(count)]
    assert 0.1 < AveragePrecision(frames)(repeats) == AveragePrecision(copies)() != AveragePrecision(frames)()
