"""What earlier records near a place say of the height there: their own heights, and a plane through them."""

from typing import Annotated

from pcgc.codec.scan.columns import Column
from pcgc.codec.scan.layer import NEIGHBOURS
from pcgc.codec.scan.models.arithmetic import within
from pcgc.codec.scan.predictors import neighbours
from pcgc.codec.scan.predictors.neighbours import CELL_BITS, Grid, at, in_units, place_of
from pcgc.kernels import function
from pcgc.kernels.memory import Buffer, Struct
from pcgc.kernels.simd import LANES, FloatVector, IntVector, floats, ints, lane_numbers, select

DELAY = 2  # steps before a record enters the grid; until then it is used anyway
_LINE_STEPS = 8  # a neighbour that is further back in its own stretch lies in an earlier line of the scan
_FARTHEST = 64.0  # half cells
_LEAST_VARIANCE = 2.0**-4  # of the places, which levels a plane through points in a line


class Ground(Struct):
    grid: Grid
    xs: Column  # the horizontal axes, in the order in which they are coded
    ys: Column
    heights: Column
    # What `fit_ground` finds. Heights count from its anchors.
    mean: FloatVector
    plane: FloatVector
    weight: FloatVector
    beside: IntVector  # the place of a neighbour in an earlier line
    places: Annotated[Buffer[IntVector], NEIGHBOURS]
    rises: Annotated[Buffer[FloatVector], NEIGHBOURS]


@function
def fit_ground(
    ground: Ground, row: int, x: IntVector, y: IntVector, anchors: IntVector, aim: FloatVector, reach: FloatVector
) -> None:
    """Around (x, y). A record counts less the further it is from there, and its height from `aim`, in `reach`es."""
    grid, xs, ys, entering = ground.grid, ground.xs, ground.ys, row - 1 - DELAY
    neighbours.add(grid, entering, in_units(grid, 0, xs[entering]), in_units(grid, 1, ys[entering]), ints(0))
    neighbours.search(grid, row - DELAY, in_units(grid, 0, x), in_units(grid, 1, y), ints(0), 1)
    x_scale, y_scale, per_reach = (
        grid.scales[0] * 2.0 ** (1 - CELL_BITS),
        grid.scales[1] * 2.0 ** (1 - CELL_BITS),
        1 / reach,
    )
    beside = ints(0)
    w = wx = wy = wz = wxx = wxy = wyy = wxz = wyz = floats(0)
    for rank in range(NEIGHBOURS + DELAY):
        if rank < NEIGHBOURS:
            places = ground.places[rank] = place_of(grid.nearest[rank], row)
            other_x, other_y = at(xs, places), at(ys, places)
            dz = ground.rises[rank] = floats(at(ground.heights, places) - anchors)
            earlier_line = ((places & (LANES - 1)) != lane_numbers()) | (places < (row - _LINE_STEPS) * LANES)
            beside = select(earlier_line & (beside == 0), places, beside)
        else:
            back = row - 1 - (rank - NEIGHBOURS)
            other_x, other_y, dz = xs[back], ys[back], floats(ground.heights[back] - anchors)
        dx, dy = within(floats(other_x - x) * x_scale, _FARTHEST), within(floats(other_y - y) * y_scale, _FARTHEST)
        steep = within((dz - aim) * per_reach, 1024.0)
        weight = 1 / ((dx * dx + dy * dy + 0.25) * (steep * steep + 1))
        along_x, along_y = weight * dx, weight * dy
        w, wx, wy, wz = w + weight, wx + along_x, wy + along_y, wz + weight * dz
        wxx, wxy, wyy = wxx + along_x * dx, wxy + along_x * dy, wyy + along_y * dy
        wxz, wyz = wxz + along_x * dz, wyz + along_y * dz
    # Without one, it moves on along the line that it was in.
    ground.beside = min(select(beside == 0, ground.beside + LANES, beside), (row - 1) * LANES + lane_numbers())

    per_w = 1 / w
    mean_x, mean_y, mean_z = wx * per_w, wy * per_w, wz * per_w
    xx = max(wxx * per_w - mean_x * mean_x, 0) + _LEAST_VARIANCE
    yy = max(wyy * per_w - mean_y * mean_y, 0) + _LEAST_VARIANCE
    xy, xz, yz = wxy * per_w - mean_x * mean_y, wxz * per_w - mean_x * mean_z, wyz * per_w - mean_y * mean_z
    tilt = (xz * yy - yz * xy) * mean_x + (yz * xx - xz * xy) * mean_y
    ground.plane = within(mean_z - tilt / max(xx * yy - xy * xy, _LEAST_VARIANCE**2), 2.0**30)
    ground.mean, ground.weight = mean_z, w
