"""The encoder's choice of each record's azimuth step, so that its laser's line of offsets passes through it."""

import numpy as np

from pcgc.codec.scan.columns import FIRST_ROW
from pcgc.codec.scan.models.arithmetic import rounded, times_sign, within
from pcgc.codec.scan.predictors.laser import (
    QUARTER_TURN,
    SIDE,
    advance,
    into_quadrant,
    new_laser,
    observe,
    on_line,
    uncertainty,
)
from pcgc.kernels import export, inline
from pcgc.kernels.arena import arena_in
from pcgc.kernels.memory import Buffer, view
from pcgc.kernels.simd import FloatVector, IntVector, floats, select, sqrt


@inline
def angle_of(x: FloatVector, y: FloatVector) -> FloatVector:
    """Within 1e-5 (Abramowitz and Stegun, 4.4.47)."""
    ratio = min(abs(x), abs(y)) / max(max(abs(x), abs(y)), 2.0**-60)
    square = ratio * ratio
    angle = ((((square * 0.0208351 - 0.085133) * square + 0.180141) * square - 0.3302995) * square + 0.999866) * ratio
    angle = select(abs(y) > abs(x), QUARTER_TURN - angle, angle)
    return times_sign(select(x < 0, 2 * QUARTER_TURN - angle, angle), y)


@export
def choose_azimuths(
    memory: Buffer[np.uint8],
    columns: tuple[Buffer[np.int32], Buffer[np.int32], Buffer[np.int32]],
    skipped: tuple[Buffer[np.int32], Buffer[np.int32]],
    parameters: tuple[int, int, int, int, int, int],
    found: Buffer[np.int32],
) -> None:
    """For as many rows as `found` has. It takes x, y and z, the holes and repeats, and the methods' parameters."""
    turn, clockwise, usual, x_origin, y_origin, z_origin = parameters
    xs, ys, zs = view(columns[0], IntVector), view(columns[1], IntVector), view(columns[2], IntVector)
    holes, repeats = view(skipped[0], IntVector), view(skipped[1], IntVector)
    laser, azimuths = new_laser(arena_in(memory), turn), view(found, IntVector)
    side, per_radian = laser.lines[SIDE], turn / (4 * QUARTER_TURN)
    for row in range(FIRST_ROW, len(azimuths)):
        x, y = xs[row] - x_origin, (ys[row] - y_origin) * (1 - 2 * clockwise)
        ranges = max(sqrt(floats(x) * floats(x) + floats(y) * floats(y)), 1)
        wanted = (angle_of(floats(x), floats(y)) - within(on_line(side, ranges) / ranges, 0.5)) * per_radian
        seen = holes[row] == 0
        if row == FIRST_ROW:
            steps = azimuths[row] = rounded(wanted) + select(wanted < 0, turn, 0)
        else:
            # A long gap goes forwards, so that azimuths rise from turn to turn.
            excess = wanted - floats(laser.phase + usual)
            excess -= floats(rounded(excess / turn - 7 / 16) * turn)
            doubt = 2 * sqrt((uncertainty(side, ranges) + 1) * side.noise) / ranges * per_radian
            seen &= repeats[row] == 0
            steps = usual + select(seen & (abs(excess) >= min(doubt, 2 * usual)), rounded(excess), 0)
            steps = select(repeats[row] == 0, steps, 0)
            azimuths[row] = azimuths[row - 1] + steps
        advance(laser, steps)
        along, across = into_quadrant(laser.quadrant, x, y)
        observe(laser, along, across, zs[row] - z_origin, seen)
