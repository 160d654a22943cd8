"""Which of a cloud's decoded clouds a report shows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pcgc.experiments.trials import COLOUR, REFLECTANCE, STREAM
from pcgc.report.curves import METRICS, SCOPE_WORDS, Curve, psnr_of
from pcgc.report.picture import Panel, Picture
from pcgc.report.rendering import Raster
from pcgc.report.rows import CloudResults, Row


@dataclass(frozen=True)
class Gallery:
    suffix: str  # of its file's name
    heading: str
    picture: Picture


def galleries_of(cloud: CloudResults, curves: Sequence[Curve]) -> Iterator[Gallery]:
    """For each scope, the first codec at three rates. In colour, the next is below it at the nearest rates."""
    if not (cloud.facts and cloud.original_raster):
        return
    for scope in METRICS:
        drawn = [curve for curve in curves if curve.scope == scope and _rows(curve, cloud)]
        if not drawn:
            continue
        first, coloured = drawn[0], scope in (COLOUR, STREAM)
        original = Panel("original", f"{cloud.facts.points:,} points", Raster.read(cloud.original_raster))
        rows = _rows(first, cloud)
        rows = list(dict.fromkeys([rows[0], rows[len(rows) // 2], rows[-1]]))
        strips = [[original, *(_panel(first, row, cloud) for row in rows)]]
        if coloured and (second := next((curve for curve in drawn[1:] if curve.is_lossy), None)):
            nearest = (_nearest(second, _rows(second, cloud), first.rate(row)) for row in rows)
            strips.append([original, *(_panel(second, row, cloud) for row in nearest)])
        heading = f"Decoded clouds, {SCOPE_WORDS[scope]}" if coloured else "Where the errors are"
        yield Gallery(f"-{scope}" * coloured, heading, Picture(strips, cloud.facts.geographic))


def _rows(curve: Curve, cloud: CloudResults) -> list[Row]:
    """Its lossy ones that were drawn, by rate; or else a lossless one."""
    rows = [row for row in curve.members if isinstance(row, Row) and row in cloud.rasters]
    return sorted([row for row in rows if not row.lossless] or rows[:1], key=lambda row: curve.rate(row) or 0)


def _nearest(curve: Curve, rows: Sequence[Row], rate: float | None) -> Row:
    def distance(row: Row) -> float:
        return abs(math.log(own / rate)) if (own := curve.rate(row) or 0) > 0 and rate and rate > 0 else math.inf

    return min(rows, key=distance)


def _panel(curve: Curve, row: Row, cloud: CloudResults) -> Panel:
    metric, rate = "D1" if curve.scope == REFLECTANCE else METRICS[curve.scope][0], curve.rate(row)
    caption = f"{metric} {psnr_of(row, metric):.1f} dB"
    if rate is not None:
        caption = f"{rate:.3g} bpp{' of colour' * (curve.scope == COLOUR)}, {caption}"
    return Panel(f"{curve.label}, {row.setting}", caption, Raster.read(cloud.rasters[row]), metric == "D1")
