import numpy as np

from pcgc.metrics.nearest import SearchTree
from pcgc.metrics.normals import estimate_normals


def test_normals_of_a_torus_point_outwards_even_inside_its_hole():
    around, across = np.mgrid[0:90, 0:30].reshape(2, -1) * 2 * np.pi / [[90], [30]]
    ring = np.column_stack([np.cos(around), np.sin(around), np.zeros_like(around)])
    true = ring * np.cos(across)[:, None] + np.outer(np.sin(across), [0, 0, 1])
    assert (np.sum(estimate_normals(SearchTree(3 * ring + true)) * true, axis=1) > 0.98).all()


def test_separate_pieces_far_from_the_origin_are_each_oriented():
    cube = np.mgrid[-12:13, -12:13, -12:13].reshape(3, -1).T
    ball = cube[np.abs(np.linalg.norm(cube, axis=1) - 10) < 0.5]
    points = np.concatenate([ball, ball + 100]) + 5e6
    outward = np.tile(ball / np.linalg.norm(ball, axis=1, keepdims=True), (2, 1))
    assert (np.sum(estimate_normals(SearchTree(points)) * outward, axis=1) > 0.9).all()
