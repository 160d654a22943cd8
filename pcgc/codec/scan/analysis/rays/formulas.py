"""Adds the layer that computes the axes as their driver did. Trials on a sample tell where that rounded to float32."""

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from pcgc.arrays import Floats, Ints, Records
from pcgc.codec.scan.analysis.binary_points import filler_of
from pcgc.codec.scan.analysis.components import Component
from pcgc.codec.scan.analysis.mapping import read_words
from pcgc.codec.scan.analysis.number_passes import to_single_ranks
from pcgc.codec.scan.analysis.rays.cones import Cones
from pcgc.codec.scan.analysis.rays.spherical import Spherical
from pcgc.codec.scan.analysis.sampling import scattered
from pcgc.codec.scan.columns import MOST_INT32, ZERO_COLUMN
from pcgc.codec.scan.layer import Method
from pcgc.codec.scan.predictors import rays
from pcgc.codec.scan.predictors.rays import Rounding
from pcgc.codec.scan.predictors.returns import HOLE_CODE
from pcgc.codec.scan.writer import ChunkWriter, LayerPlan, Values, bits_of_factor
from pcgc.kernels.simd import LANES

_SAMPLE = 256
_CLEAR_GAIN = 0.95  # offsets hide a driver's roundings, so that a smaller gain may be luck
_ARITHMETIC = Rounding.TRIGONOMETRY | Rounding.HORIZONTAL
Candidate = TypeVar("Candidate", bound=Hashable)


class Formula(NamedTuple):
    plan: LayerPlan  # without its references
    cost: int  # in bytes, of the sample


def rank_of(bits: int) -> int:
    """Of a float32. This is its own inverse."""
    return bits ^ MOST_INT32 if bits < 0 else bits


def ranks_of(records: Records, axes: Sequence[Component]) -> Values:
    """(3, N)."""
    bits = _bits_of(records, axes)
    to_single_ranks(bits)
    return bits


def _bits_of(records: Records, components: Sequence[Component]) -> Values:
    bits = np.empty((len(components), len(records)), np.int32)
    read_words(records, components, bits)
    return bits


class _Trials:
    """The sample's references are its first columns, and its axes the next."""

    def __init__(self, records: Records, axes: Sequence[Component], rows: Ints, references: Iterable[Values]) -> None:
        self._writer, self._costs = ChunkWriter(len(rows), LANES, "trial"), dict[Hashable, int]()
        for values in references:
            self._writer.load(values)
            self._writer.add(LayerPlan(Method.GIVEN))
        self._writer.load(*ranks_of(records.take(rows), axes))

    def best(
        self, candidates: Sequence[Candidate], plan_of: Callable[[Candidate], LayerPlan], share: float = 1
    ) -> tuple[Candidate, int]:
        """The first, unless another takes less than that share of its cost."""
        references = (ZERO_COLUMN, *range(1, self._writer.columns))
        for each in candidates:
            if each not in self._costs:
                self._costs[each] = self._writer.cost(replace(plan_of(each), references=references), self._writer.steps)
        best = min(candidates, key=self._costs.__getitem__)
        best = best if self._costs[best] < share * self._costs[candidates[0]] else candidates[0]
        return best, self._costs[best]


def sample_rows(holes: Values | None, count: int) -> Ints:
    if holes is None:
        return scattered(count, _SAMPLE)
    rows = scattered(count, 8 * _SAMPLE)
    rows = rows[holes[rows] != HOLE_CODE]
    return rows[scattered(len(rows), _SAMPLE)] if len(rows) else np.zeros(1, np.int64)


def _filler_rank(records: Records, axis: Component) -> int:
    return rank_of(filler_of(_bits_of(records.take(scattered(len(records), _SAMPLE)), [axis])[0].astype(np.int64)) or 0)


class _Driver(NamedTuple):
    step: float
    quadrant: int
    roundings: int


def formula_of_cones(records: Records, axes: Sequence[Component], cones: Cones, rows: Ints) -> Formula:
    filler, terms = _filler_rank(records, axes[0]), cones.lasers.shape[1]

    @functools.cache
    def table_for(step: float) -> list[int]:
        lasers: Floats = cones.lasers / rays.TERM_UNITS[:terms]
        lasers[:, : rays.PHASE] *= cones.step / step
        return list(np.rint(np.clip(lasers, -rays.LARGEST_TERM, rays.LARGEST_TERM)).astype(np.int64).ravel().tolist())

    def plan_of(driver: _Driver) -> LayerPlan:
        sensor = (bits_of_factor(driver.step), cones.turn, terms, *table_for(driver.step))
        return LayerPlan(Method.CONES, (), (filler, cones.mirror, driver.quadrant, driver.roundings, *sensor))

    trials = _Trials(records, axes, rows, (cones.ranges[rows], cones.azimuths[rows], cones.labels[rows]))
    is_plain, single_step = terms == rays.PLAIN_TERMS, float(np.float32(cones.step))
    best = functools.partial(trials.best, plan_of=plan_of, share=1 if is_plain else _CLEAR_GAIN)
    drivers = [_Driver(cones.step, 0, 0)]
    if is_plain:
        drivers += [_Driver(cones.step, 0, Rounding.TRIGONOMETRY)]
        drivers += [_Driver(step, 0, Rounding.RANGE | _ARITHMETIC) for step in (cones.step, single_step)]
    else:
        drivers += [_Driver(single_step, 0, Rounding.RANGE | each) for each in (0, Rounding.TRIGONOMETRY)]
    driver, cost = best(drivers)
    angles = driver.roundings | Rounding.ANGLES
    drivers = [driver._replace(quadrant=each, roundings=angles) for each in range(1 if cones.turn % 4 else 4)]
    driver, cost = best([driver, *drivers])
    if is_plain:
        driver, cost = best([driver, driver._replace(roundings=driver.roundings ^ Rounding.HORIZONTAL)])
    return Formula(plan_of(driver), cost)


def formula_of_fields(records: Records, axes: Sequence[Component], spherical: Spherical, rows: Ints) -> Formula:
    filler, orientation = _filler_rank(records, axes[0]), (spherical.mirror, spherical.quadrant)
    factors = bits_of_factor(spherical.azimuth_unit), bits_of_factor(spherical.elevation_unit)

    def plan_of(roundings: int) -> LayerPlan:
        return LayerPlan(Method.SPHERICAL, (), (filler, *orientation, roundings, *factors))

    trials = _Trials(records, axes, rows, _bits_of(records.take(rows), spherical.fields))
    arithmetics = (0, Rounding.TRIGONOMETRY, _ARITHMETIC)
    roundings, cost = trials.best([each | angles for each in arithmetics for angles in (0, Rounding.ANGLES)], plan_of)
    return Formula(plan_of(roundings), cost)
