"""Score each version of the test set against the original, and find each codec's lowest harmless rate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pcgc.evaluation.benchmark import Benchmark
from pcgc.evaluation.bootstrap import Interval, interval_of, resampled
from pcgc.evaluation.versions import Version

HARMLESS_LOSS = 0.01  # one percentage point
# A harm that befalls 1% of all objects misses a sample of 300 once in 20 times. In a smaller sample it is often unseen,
# and the bootstrap, which can only repeat what it saw, then gives an interval of no width.
LEAST_OBJECTS = 300
_ROUNDING = 1e-9  # 0.89 - 0.9 is below -0.01


@dataclass(frozen=True, kw_only=True)
class Row:
    """Scores are fractions of 1. The intervals and the change are those of the headline score."""

    codec: str
    setting: str
    bytes: int | None = None
    bpp: float | None = None
    scores: dict[str, float | None]
    interval: Interval | None = None
    agreement: float | None = None
    change: float | None = None
    change_interval: Interval | None = None
    error: str | None = None

    @property
    def name(self) -> str:
        return f"{self.codec} {self.setting}".strip()

    @property
    def seems_harmless(self) -> bool:
        return self.change is not None and self.change >= -HARMLESS_LOSS - _ROUNDING

    @property
    def is_harmless(self) -> bool:
        """Across the whole interval."""
        return self.change_interval is not None and self.change_interval[0] >= -HARMLESS_LOSS - _ROUNDING

    def flat(self) -> dict[str, Any]:
        """With each score as a field of its own."""
        cells: dict[str, Any] = {}
        for name, value in vars(self).items():
            cells |= value if name == "scores" else {name: value}
        return cells


def rows_of(benchmark: Benchmark[Any], versions: Sequence[Version]) -> list[Row]:
    """A row for each version, of which the original is the first."""
    original, count = versions[0], len(benchmark.items)
    points = sum(outcome.points for outcome in original.sound)
    scores = benchmark.scores(original.predictions)
    samples = resampled(benchmark.statistic(original.predictions), count)

    def compared(version: Version) -> Row:
        row = Row(codec=version.codec, setting=version.setting, scores=dict.fromkeys(scores))
        if version.faults:  # a score of the rest would not be comparable, and might be higher
            return replace(row, error=f"{version.faults:,} of {count:,} {benchmark.noun}s failed")
        sizes = [outcome.size for outcome in version.sound if outcome.size is not None]
        own_scores = benchmark.scores(version.predictions)
        own_samples = resampled(benchmark.statistic(version.predictions), count)
        before, after = scores[benchmark.headline], own_scores[benchmark.headline]
        return replace(
            row,
            bytes=sum(sizes) if sizes else None,
            bpp=8 * sum(sizes) / points if sizes else None,
            scores=own_scores,
            interval=interval_of(own_samples),
            agreement=benchmark.agreement(version.predictions, original.predictions),
            change=None if before is None or after is None else after - before,
            change_interval=interval_of(own_samples - samples),
        )

    first = Row(codec=original.codec, setting=original.setting, scores=scores, interval=interval_of(samples))
    return [first, *map(compared, versions[1:])]


def lowest_rates(rows: Sequence[Row], objects: int) -> dict[str, Row | None]:
    """For each codec with rates and scores, the row of least bits that is shown to be harmless."""
    rated = [row for row in rows if row.bpp is not None and row.change is not None]
    shown = (row for row in rated if row.is_harmless and objects >= LEAST_OBJECTS)
    harmless = sorted(shown, key=lambda row: row.bpp or 0)
    return {row.codec: next((best for best in harmless if best.codec == row.codec), None) for row in rated}
