"""Times whose intervals jitter too widely to be listed: a count of periods, and how far the time is from that."""

from pcgc.codec.scan.columns import FIRST_ROW
from pcgc.codec.scan.layer import Layer, coder_of, output, parameter, reference
from pcgc.codec.scan.models.arithmetic import flushed, rounded, within
from pcgc.codec.scan.models.residuals import code_first_row, code_residuals, new_residuals
from pcgc.codec.scan.predictors.fit import Fit, fitted, refit
from pcgc.codec.scan.predictors.linear import INTERVAL_STEPS
from pcgc.codec.scan.predictors.returns import is_later, kind_of
from pcgc.kernels import function
from pcgc.kernels.arena import zeros
from pcgc.kernels.simd import floats, ints, select

RETURNS = 0  # the reference
INTERVAL = 0  # the parameter
_MEMORIES = (0.99, 0.99)
_MOST_PERIODS = 1 << 20


@function
def code_clock(layer: Layer) -> None:
    chunk, coder, times, returns = layer.chunk, coder_of(layer, 0), output(layer, 0), reference(layer, RETURNS)
    period = floats(parameter(layer, INTERVAL, INTERVAL_STEPS, 1 << 40)) / INTERVAL_STEPS
    counts, jitters, fit = new_residuals(chunk, coder), new_residuals(chunk, coder), zeros(chunk.arena, Fit, 1)[0]
    last_periods, last_error, error_before = ints(1), floats(0), floats(0)
    code_first_row(chunk, coder, times)
    for row in range(FIRST_ROW + 1, chunk.rows):
        later, interval = is_later(returns[row]), times[row] - times[row - 1]
        usual, side = select(later, 0, 1), kind_of(returns[row]) * 4 + max(min(last_periods, 3), 0)
        periods = usual + code_residuals(counts, rounded(floats(interval) / period) - usual, side, later)
        same_pulse, a = periods == 0, floats(max(min(periods, _MOST_PERIODS), -_MOST_PERIODS))
        # A pulse that came late leaves the next one less to wait.
        b, c = select(same_pulse, 0, last_error), select(same_pulse, 0, error_before)
        expected = a * period + fitted(fit, a, b, c)
        prediction = rounded(expected)
        side = select(
            same_pulse, 0, min(abs(periods) & 0xFFFF, 3) * 4 + (rounded((expected - floats(prediction)) * 4 + 1.5) & 3)
        )
        interval = prediction + code_residuals(jitters, interval - prediction, side, same_pulse)
        times[row] = times[row - 1] + interval
        error = flushed(floats(interval) - expected)
        refit(fit, a, b, c, select(same_pulse, fit.error_scale, error), _MEMORIES)
        error_before = select(same_pulse, error_before, last_error)
        last_error = select(same_pulse, last_error, within(error, fit.error_scale * 4 + 1))
        last_periods = select(later, last_periods, periods)
