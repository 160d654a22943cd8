"""Neighbours in a sweep or an image: earlier records on the same ring, and those at that azimuth on the ring above."""

from pcgc.codec.scan.columns import FIRST_ROW, Column
from pcgc.codec.scan.layer import NEIGHBOURS, Layer, has_reference, output, parameter, reference
from pcgc.codec.scan.predictors.neighbours import FAR, STEPS_PER_OCTAVE, at, neighbour
from pcgc.kernels import function, inline
from pcgc.kernels.simd import LANES, IntVector, Mask, bits_of, floats, ints, lane_numbers, lanes_set, select

MOST_STEPS = 1 << 16  # in a turn
RANGES, AZIMUTHS = range(2)  # the references; with no azimuths, each record is one step on, as an image's pixels are
TURN, FIRST_CHOICE = range(2)  # the parameters; each neighbour has a choice
ABOVE_AHEAD, ABOVE, ABOVE_BEHIND = 0, -1, -2  # a positive choice is so many records back
_MOST_BACK = 8


@inline
def places_in(row: int) -> IntVector:
    return lane_numbers() + row * LANES


@function
def follow_above(azimuths: Column, turn: int, row: int, above: IntVector) -> IntVector:
    """Move these places on to the records that are nearest to one turn before this row, but not past row - 2."""
    twice_wanted, last = (azimuths[row] - turn) * 2, places_in(row - 2)
    while True:
        behind = (at(azimuths, above) + at(azimuths, above + LANES) - twice_wanted < 0) & (above < last)
        if not lanes_set(behind):
            return above
        above += select(behind, LANES, 0)


@inline
def has_ring_above(azimuths: Column, turn: int, row: int) -> Mask:
    """Whether the stretch has made a whole turn."""
    return azimuths[row] - azimuths[FIRST_ROW] >= turn


@function
def find_ring_neighbours(layer: Layer) -> None:
    """The method RINGS. Neighbours are the further apart, the more their ranges differ as a share of the range."""
    ranges, azimuths = reference(layer, RANGES), reference(layer, AZIMUTHS)
    turn, above = parameter(layer, TURN, 2, MOST_STEPS), places_in(FIRST_ROW - 2)
    for row in range(FIRST_ROW, layer.chunk.rows):
        if has_reference(layer, AZIMUTHS):
            above, found = follow_above(azimuths, turn, row, above), has_ring_above(azimuths, turn, row)
        else:
            above, found = places_in(row - turn), ints(row - FIRST_ROW) >= turn
        scale = 8192 / (abs(floats(ranges[row])) + 1)
        for rank in range(NEIGHBOURS):
            choice = parameter(layer, FIRST_CHOICE + rank, ABOVE_BEHIND, _MOST_BACK)
            if choice > 0:
                places, apart = places_in(max(row - choice, 0)), floats(64 * choice)
            else:
                places = select(found, above + (choice - ABOVE) * LANES, places_in(row - 1))
                apart = select(found, 64.0 if choice == ABOVE else 128.0, 2.0**20)
            share = floats(at(ranges, places) - ranges[row]) * scale
            distances = (bits_of(share * share + apart) >> 20) - 127 * STEPS_PER_OCTAVE
            output(layer, rank)[row] = neighbour(places, min(distances, FAR))
