"""Chooses how the file's order is coded, once the records are in another: by sorted runs, or as a tour."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Ints
from pcgc.codec.scan.analysis.attributes import add_column
from pcgc.codec.scan.analysis.components import Component
from pcgc.codec.scan.analysis.context import Context
from pcgc.codec.scan.analysis.mapping import Mapped
from pcgc.codec.scan.analysis.sampling import TRIAL_STEPS, blocks_of, scattered
from pcgc.codec.scan.analysis.scales import log_steps
from pcgc.codec.scan.columns import ZERO_COLUMN
from pcgc.codec.scan.layer import Method
from pcgc.codec.scan.order.tour import CELL_BITS, CURVE_BITS
from pcgc.codec.scan.writer import ChunkWriter, LayerPlan, Values
from pcgc.kernels.simd import LANES

_SAMPLE = 1024
_PATCH = 6144  # records, on which a tour is tried
_CHEAP = 1.0  # bits a record, which no tour would beat
_FEWER_RUNS = 4  # keys must divide their number by this, since runs of whole firings are long but regular


@dataclass(frozen=True)
class FileOrder:
    numbers: Values  # in the file, of each coded record
    keys: tuple[Component, ...]  # by which long runs of the file may be sorted
    turns: Values | None = None  # of each record of the file: its track's place in a firing, unless coded order is that
    places: Values | None = None  # the inverse of `numbers`, if it is at hand
    tour: bool = False


def cheapest_file_order(
    order: FileOrder, columns: Mapping[Component, Mapped], axes: Sequence[Mapped]
) -> tuple[FileOrder, float]:
    """With its bits a record, by trials. The columns are in the file's order."""
    count, coded = len(order.numbers), _coded_places(order)
    runs, _ = _runs(coded, order.turns, [values for key in order.keys for values in _sorting_values(columns[key])])
    sample = runs.take(order.numbers[blocks_of(count, LANES, TRIAL_STEPS)])
    writer = ChunkWriter(len(sample), LANES, "trial")
    add_column(Context(writer, None), sample, int(runs[-1]), 0)
    by_runs = 8 * writer.size / len(sample)
    if by_runs < _CHEAP:
        return order, by_runs

    places = _patch(axes, count)
    numbers = np.argsort(coded[places], kind="stable").astype(np.int32)
    writer = ChunkWriter(len(places), LANES, "trial")
    for axis in axes:
        writer.load(np.zeros_like(numbers) if axis.main is None else axis.main[places[numbers]])
        writer.add(LayerPlan(Method.GIVEN))
    _add_tour(writer, numbers, (1, 2, 3), axes, 0)
    by_tour = 8 * writer.size / len(places)
    return (replace(order, tour=True), by_tour) if by_tour < by_runs else (order, by_runs)


def add_file_order(
    context: Context, order: FileOrder, columns: Mapping[Component, Mapped], axes: Sequence[Mapped]
) -> int:
    """The columns are in coded order, and have their layers. Returns the order's column."""
    field = (order.keys[0] if order.keys else axes[0].component).field
    if order.tour:
        return _add_tour(context.writer, order.numbers, tuple(axis.plan.main for axis in axes), axes, field)

    def added(values: Values | None) -> int:
        if values is None or not (largest := int(values.max())):
            return ZERO_COLUMN
        return add_column(context, values.take(order.numbers), largest, field, predicts_others=False)

    coded = _coded_places(order)
    keys = [column for key in order.keys for column in (columns[key].plan.high, columns[key].plan.main) if column]
    runs, keyed = _runs(coded, order.turns, [context.writer.values(column).take(coded) for column in keys])
    references = (added(runs), *(keys if keyed else ()), added(order.turns))
    return context.writer.add(LayerPlan(Method.RANK, tuple(column for column in references if column)))


def _units(axes: Sequence[Mapped]) -> list[float]:
    """The lengths of their steps; or if one has none, lengths that make all axes equally long."""
    return (
        [axis.unit for axis in axes] if all(axis.unit for axis in axes) else [1 / (axis.largest + 1) for axis in axes]
    )


def _patch(axes: Sequence[Mapped], count: int) -> Ints:
    """The records nearest to one, seen from above. A stretch of the file would lack those that it passes by."""
    distances = np.zeros(count, np.float32)
    for axis, unit in zip(axes[:2], _units(axes), strict=False):
        if axis.main is not None:
            np.maximum(
                distances, abs((axis.main - axis.main[count // 2]).astype(np.float32)) * np.float32(unit), distances
            )
    sample = np.sort(distances[scattered(count, _SAMPLE)])
    return np.flatnonzero(distances <= sample[min(_PATCH * len(sample) // count, len(sample) - 1)])[: 2 * _PATCH]


def _coded_places(order: FileOrder) -> Values:
    """Of each record of the file."""
    if order.places is not None:
        return order.places
    places = np.empty_like(order.numbers)
    places[order.numbers] = np.arange(len(places), dtype=np.int32)
    return places


def _sorting_values(key: Mapped) -> list[Values]:
    return [values for values in (key.high, key.main) if values is not None]


def _falls(key: Values, among_equals: NDArray[np.bool_]) -> NDArray[np.bool_]:
    values = key.view(np.uint32)
    falls: NDArray[np.bool_] = (values[1:] < values[:-1]) | ((values[1:] == values[:-1]) & among_equals)
    return falls


def _runs(coded: Values, turns: Values | None, keys: Sequence[Values]) -> tuple[Values, bool]:
    """The run of each record of the file, and whether runs rise by the keys, or only by turns and coded order."""
    falls = coded[1:] < coded[:-1]
    falls = keyed_falls = falls if turns is None else _falls(turns, falls)
    for key in reversed(keys):
        keyed_falls = _falls(key, keyed_falls)
    keyed = bool(np.count_nonzero(keyed_falls) * _FEWER_RUNS < np.count_nonzero(falls))
    runs = np.zeros(len(coded), np.int32)
    np.cumsum(keyed_falls if keyed else falls, dtype=np.int32, out=runs[1:])
    return runs, keyed


def _add_tour(
    writer: ChunkWriter, numbers: Values, references: tuple[int, ...], axes: Sequence[Mapped], field: int
) -> int:
    """Its curves span the chunk twice, in units that are alike on all axes."""
    spans = []
    for axis in axes:
        sample = np.zeros(1, np.int32) if axis.main is None else np.sort(axis.main[scattered(len(axis.main), _SAMPLE)])
        spans.append(int(sample[-1 - len(sample) // 64]) - int(sample[len(sample) // 64]) + 1)
    units = _units(axes)
    widest = max(span * unit for span, unit in zip(spans, units, strict=True))
    scales = (log_steps(unit / widest * 2 ** (CELL_BITS + CURVE_BITS - 1)) for unit in units)
    writer.load(numbers)
    return writer.add(LayerPlan(Method.TOUR, references, (*scales, int(np.argmin(numbers)))), field)
