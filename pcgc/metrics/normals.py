"""Normals for a cloud that has none: plane fits, oriented along a spanning tree (Hoppe et al., 1992)."""

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from pcgc.arrays import Floats, Ints
from pcgc.metrics.nearest import SearchTree

PLANE_POINTS = 16
_ORIENTATION_LINKS = 5
_CHUNK_POINTS = 1 << 14


def estimate_normals(tree: SearchTree) -> Floats:
    """Return a unit normal for each of the tree's points, with neighbours pointing the same way."""
    points = tree.points
    normals = np.empty_like(points)
    links = np.empty((len(points), min(_ORIENTATION_LINKS, len(points) - 1)), dtype=np.int32)
    agreement = np.empty(links.shape)
    chunks = [slice(start, start + _CHUNK_POINTS) for start in range(0, len(points), _CHUNK_POINTS)]
    for chunk in chunks:
        _, neighbours = tree.neighbours(points[chunk], PLANE_POINTS)
        normals[chunk] = _fit_planes(points.take(neighbours, axis=0))
        links[chunk] = neighbours[:, 1 : 1 + links.shape[1]]  # the first is the point itself
    for chunk in chunks:
        agreement[chunk] = np.einsum("nc,nkc->nk", normals[chunk], normals.take(links[chunk], axis=0))
    return _turn_outwards(points, normals, *_agreeing_signs(normals, links, agreement))


def _fit_planes(patches: Floats) -> Floats:
    """Return the direction of least variance of each (K, 3) patch."""
    patches = patches - np.einsum("nkc->nc", patches)[:, None] / patches.shape[1]
    directions: Floats = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)[1]
    return directions[:, :, 0]


def _agreeing_signs(normals: Floats, links: Ints, agreement: Floats) -> tuple[Floats, Ints]:
    """Return the signs that make normals agree along the flattest paths, and each point's connected piece."""
    count, width = links.shape
    cost = 2 - np.abs(agreement).ravel()  # never 0, which would mean no edge
    graph = csr_array((cost, links.ravel(), np.arange(count + 1, dtype=np.int32) * width), shape=(count, count))
    forest = minimum_spanning_tree(graph, overwrite=True).tocoo()
    first, second = forest.row, forest.col

    # Each point is two nodes, as it is and flipped, and edges join the versions that agree. Every tree then
    # falls into two mirrored components, and choosing one of them orients all its points without a traversal.
    opposed = np.einsum("nc,nc->n", normals[first], normals[second]) < 0
    ends = np.concatenate([first, first + count]), np.concatenate([second + count * opposed, second + count * ~opposed])
    _, labels = connected_components(coo_array((np.ones(len(ends[0])), ends), shape=(2 * count,) * 2), directed=False)
    kept, flipped = labels[:count], labels[count:]
    return np.where(kept < flipped, 1.0, -1.0), np.minimum(kept, flipped)


def _turn_outwards(points: Floats, normals: Floats, signs: Floats, piece: Ints) -> Floats:
    """Apply the signs, reversing each piece that then mostly faces the cloud's centre."""
    outwardness = np.bincount(piece, signs * np.einsum("nc,nc->n", normals, points - points.mean(axis=0)))
    turned: Floats = normals * np.where(outwardness[piece] < 0, -signs, signs)[:, None]
    return turned
