"""BD figures of each tested codec against each anchor, for each cloud and as its group's mean."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from pcgc.experiments.trials import Scope
from pcgc.metrics.bd import METHODS, Delta, bd_psnr, bd_rate, frontier
from pcgc.report.curves import METRICS, Curve
from pcgc.report.groups import Group
from pcgc.report.rows import Row

OTHER_NORMALS = "the published D2 was measured with other normals, so this figure is only a guide"
BEATEN_POINTS = "a point is left out, since another on its curve is better in both rate and PSNR"


@dataclass(frozen=True, kw_only=True)
class BdRow:
    cloud: str | None  # None for the mean over the group's clouds
    codec: str
    anchor: str
    published: bool
    metric: str
    bd_rate_percent: float | None
    psnr_low: float | None
    psnr_high: float | None
    bd_rate_clouds: int
    bd_rate_reason: str
    bd_psnr_db: float | None
    bpp_low: float | None
    bpp_high: float | None
    bd_psnr_clouds: int
    bd_psnr_reason: str
    scope: Scope
    group: str
    peak: float
    normals: tuple[str, ...]
    method: str
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Match:
    codec: str
    anchor: str
    published: bool
    metric: str
    scope: Scope


@dataclass(frozen=True)
class _Score:
    rate: Delta
    psnr: Delta
    normals: str
    notes: tuple[str, ...]


def bd_rows(
    group: Group, curves_by_cloud: Mapping[str, Sequence[Curve]], anchors: Sequence[str] = (), method: str = "pchip"
) -> list[BdRow]:
    rows = []
    scores: dict[_Match, list[_Score]] = {}
    for cloud, curves in curves_by_cloud.items():
        for test, anchor in _chosen_pairs(curves, anchors) if anchors else _pairs(curves):
            for metric in METRICS[test.scope]:
                match = _Match(test.name, anchor.name, anchor.role == "published", metric, test.scope)
                scores.setdefault(match, []).append(_score(test, anchor, metric, method))
                rows.append(_row(group, cloud, match, scores[match][-1:], method))
    means = sorted(scores, key=lambda match: [(m.codec, m.scope) for m in scores].index((match.codec, match.scope)))
    return rows + [_row(group, None, match, scores[match], method) for match in means]


def _pairs(curves: Sequence[Curve]) -> Iterator[tuple[Curve, Curve]]:
    """The user's codecs meet every other, and pcgc's later models meet its first. A lossless rate is no curve."""
    for test in (curve for curve in curves if curve.role in ("given", "own") and curve.is_lossy):
        others = [curve for curve in curves if curve.scope == test.scope and curve.is_lossy]
        if test.role == "own":
            first = next(curve for curve in others if curve.role == "own")
            others = [first, *(curve for curve in others if curve.role in ("peer", "published"))]
        yield from ((test, anchor) for anchor in others if anchor is not test)


def _chosen_pairs(curves: Sequence[Curve], names: Sequence[str]) -> Iterator[tuple[Curve, Curve]]:
    """Every other curve meets each of these. A peer or a paper that is an anchor is not tested."""
    lossy = [curve for curve in curves if curve.is_lossy]
    anchors = [curve for name in names for curve in lossy if curve.name == name]
    for test in (curve for curve in lossy if curve.name not in names or curve.role in ("given", "own")):
        yield from ((test, anchor) for anchor in anchors if anchor is not test and anchor.scope == test.scope)


def _score(test: Curve, anchor: Curve, metric: str, method: str) -> _Score:
    theirs, ours = anchor.points(metric), test.points(metric)
    rate, psnr = bd_rate(theirs, ours, method=method), bd_psnr(theirs, ours, method=method)
    if any(curve.role == "published" and not curve.points(metric) for curve in (test, anchor)):
        rate = psnr = Delta(reason=f"no {metric} is published")
    applies = {
        OTHER_NORMALS: metric == "D2" and "published" in (test.role, anchor.role),
        BEATEN_POINTS: any(len(frontier(points)) < len(set(points)) for points in (theirs, ours)),
    }
    has_figure = rate.value is not None or psnr.value is not None
    normals = next((row.normals or "" for row in (*test.members, *anchor.members) if isinstance(row, Row)), "")
    return _Score(rate, psnr, normals, tuple(note for note, holds in applies.items() if holds and has_figure))


def _row(group: Group, cloud: str | None, match: _Match, scores: Sequence[_Score], method: str) -> BdRow:
    rate, rate_clouds = _mean([score.rate for score in scores])
    psnr, psnr_clouds = _mean([score.psnr for score in scores])
    return BdRow(
        cloud=cloud,
        **vars(match),
        bd_rate_percent=rate.value,
        psnr_low=rate.low,
        psnr_high=rate.high,
        bd_rate_clouds=rate_clouds,
        bd_rate_reason=rate.reason,
        bd_psnr_db=psnr.value,
        bpp_low=psnr.low,
        bpp_high=psnr.high,
        bd_psnr_clouds=psnr_clouds,
        bd_psnr_reason=psnr.reason,
        group=group.name,
        peak=group.peak,
        normals=tuple(dict.fromkeys(score.normals for score in scores)),
        method=METHODS[method],
        notes=tuple(dict.fromkeys(note for score in scores for note in score.notes)),
    )


def _mean(deltas: Sequence[Delta]) -> tuple[Delta, int]:
    """The mean of those that have a value, with the span of all their ranges, and how many they are."""
    values = [delta.value for delta in deltas if delta.value is not None]
    if not values:
        alike = len({delta.reason for delta in deltas}) == 1
        return deltas[0] if alike else replace(deltas[0], reason="no cloud has a figure"), 0
    ends = [end for delta in deltas for end in (delta.low, delta.high) if end is not None]
    return Delta(fmean(values), min(ends), max(ends)), len(values)
