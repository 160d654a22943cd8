"""For each record, the earlier ones whose fields tell most about its own, and the squares of their distances."""

import numpy as np

from pcgc.arrays import Floats
from pcgc.codec.legacy import neighbours
from pcgc.codec.legacy.model import LinkRows, Links
from pcgc.codec.legacy.neighbours import RELATIVES
from pcgc.codec.legacy.parameters import Parameters
from pcgc.codec.legacy.spinning import Sweep

Relatives = tuple[LinkRows, LinkRows]  # each (N + 1, RELATIVES)

_MOST_EXPONENT = 256


def ancestors(earlier: Links) -> Relatives:
    """Each record's earlier one, that one's, and so on."""
    relatives, links = np.empty((len(earlier), RELATIVES), np.int32), earlier
    for rank in range(RELATIVES):
        relatives[:, rank], links = links, earlier[links]
    return relatives, np.zeros_like(relatives)


def nearest(parameters: Parameters, positions: Floats, earlier: Links) -> Relatives:
    """In space. `positions` is (3, N)."""
    exponent = parameters.signed(_MOST_EXPONENT)
    relatives, squares = np.zeros((2, len(earlier), RELATIVES), np.int32)
    grid, units = neighbours.new_grid(len(earlier)), neighbours.in_units(positions, exponent)
    neighbours.find_relatives(grid, units, earlier, relatives, squares)
    return relatives, squares


def in_sweep(sweep: Sweep) -> Relatives:
    """On this ring and the one above. Their distance is the difference in range, as a share of the range."""
    own, above = np.arange(len(sweep.above), dtype=np.int32), sweep.above
    places = [own - 1, own - 2, above, own - 3, above + 1, above - 1, own - 4, above[above]]
    relatives = np.minimum(np.stack(places, axis=1), own[:, None] - 1).clip(min=0)
    ranges = sweep.ranges[:, None]
    apart = np.minimum((abs(sweep.ranges[relatives] - ranges) << 13) // (ranges + 1), 4095).astype(np.int32)
    return relatives, apart * apart
