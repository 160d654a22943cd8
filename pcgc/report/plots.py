"""A cloud's plots: rate against distortion, where the bytes went, and time."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.lines import Line2D

from pcgc.experiments.charts import AXES_HEIGHT, add_legend, look_of, new_chart, plain_log_ticks, rate_axis
from pcgc.experiments.escaping import shortened
from pcgc.experiments.figures import Plot, finished, styled
from pcgc.metrics.bd import frontier
from pcgc.report.anchors import Published
from pcgc.report.curves import METRICS, Curve
from pcgc.report.rows import SECTIONS, CloudResults, Row

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#aaaaaa")
_SECTION_COLOURS = dict(zip(SECTIONS, _COLOURS, strict=True))


def plots_of(cloud: CloudResults, curves: Sequence[Curve]) -> list[Plot]:
    drawable = [metric for metric in METRICS if any(curve.points(metric) for curve in curves)]
    with styled():
        plots = [_rate_distortion(cloud, curves, metric) for metric in drawable]
        return [*plots, _bytes(cloud), _times(cloud, curves)] if cloud.own_rows else plots


def _rate_distortion(cloud: CloudResults, curves: Sequence[Curve], metric: str) -> Plot:
    shown = [curve for curve in curves if curve.points(metric)]
    figure, axes = new_chart(cloud.name, AXES_HEIGHT, len(shown))
    legend, spots = {}, []
    for curve in shown:
        look = _look(curve, curves)
        points = curve.points(metric)
        best = frontier(points)
        (legend[curve.label],) = axes.plot(*zip(*best, strict=True), **look)
        if beaten := sorted(set(points) - set(best)):
            axes.plot(*zip(*beaten, strict=True), **look)[0].set_linestyle("none")
        spots += [(*point, _values(curve, member)) for point, member in curve.lossy(metric)]
    rate_axis(axes)
    axes.set_ylabel(f"{metric} PSNR (dB, peak {cloud.peak:.6g})")
    if metric == "D2" and cloud.facts:
        caveat = "; published: other normals" if any(curve.kind == "published" for curve in shown) else ""
        note = f"{cloud.facts.normals} normals{caveat}"
        axes.text(0.99, 0.015, note, transform=axes.transAxes, ha="right", va="bottom", size=6, color="#555555")
    add_legend(figure, legend, columns=2)
    return finished(metric.lower(), f"{metric} PSNR against rate", figure, axes, spots)


def _bytes(cloud: CloudResults) -> Plot:
    rows = cloud.own_rows
    several_models = len({row.codec for row in rows}) > 1
    figure, axes = new_chart(cloud.name, max(AXES_HEIGHT, 0.7 + 0.16 * len(rows)), 4)
    legend: dict[str, Artist] = {}
    spots, starts = [], [0.0] * len(rows)
    for section, colour in _SECTION_COLOURS.items():
        sizes = [getattr(row, f"{section}_bytes") or 0 for row in rows]
        shares = [100 * size / (row.bytes or 1) for size, row in zip(sizes, rows, strict=True)]
        if any(sizes):
            legend[section] = axes.barh(range(len(rows)), shares, 0.72, starts, color=colour)[0]
        for place, (row, size, share) in enumerate(zip(rows, sizes, shares, strict=True)):
            if size:
                values = f"{row.codec}, {row.setting}\n{section}: {size:,} of {row.bytes:,} bytes ({share:.1f}%)"
                spots.append((starts[place] + share / 2, float(place), values))
            starts[place] += share
    labels = [(f"{shortened(row.codec or '', 20)} " if several_models else "") + f"{row.setting}" for row in rows]
    axes.set_yticks(range(len(rows)), [label.replace(" voxel-size=", " at ") for label in labels], size=7)
    for place, row in enumerate(rows):
        axes.text(101.5, place, f"{row.bytes:,} B", va="center", size=6.5, color="#555555")
    axes.set(xlim=(0, 100), ylim=(max(len(rows), 4) - 0.4, -0.6), xlabel="Share of the stream (%)")
    axes.tick_params(axis="y", length=0)
    add_legend(figure, legend, columns=3)
    return finished("bytes", "Where the bytes went", figure, axes, spots)


def _times(cloud: CloudResults, curves: Sequence[Curve]) -> Plot:
    measured = [curve for curve in curves if curve.kind != "published"]
    figure, axes = new_chart(cloud.name, AXES_HEIGHT, len(measured) + 2)
    steps: dict[str, dict[str, Any]] = {"encode": {}, "decode": {"linestyle": ":", "markerfacecolor": "white"}}
    legend: dict[str, Artist] = {}
    spots = []
    for curve in measured:
        rows = sorted((row for row in curve.members if isinstance(row, Row)), key=lambda row: row.bytes or 0)
        for step, look in steps.items():
            points = [(row.bpp or 0, getattr(row, f"{step}_seconds")) for row in rows]
            (line,) = axes.plot(*zip(*points, strict=True), **_look(curve, curves) | look)
            legend.setdefault(curve.label, line)
            for row, (bpp, seconds) in zip(rows, points, strict=True):
                spots.append((bpp, seconds, f"{row.codec}, {row.setting}\n{bpp:.4g} bpp\n{step}: {seconds:.3g} s"))
    for step, look in steps.items():
        legend[step] = Line2D([], [], color="#333333", linewidth=1, marker="o", markersize=3.4, **look)
    rate_axis(axes)
    axes.set(yscale="log", ylabel="Seconds on one thread")
    plain_log_ticks(axes.yaxis, axes.get_ylim())
    add_legend(figure, legend, columns=2)
    return finished("time", "Time against rate", figure, axes, spots)


def _look(curve: Curve, curves: Sequence[Curve]) -> dict[str, Any]:
    kin = [other for other in curves if other.kind == curve.kind and (other.points("D1") or other is curve)]
    return look_of(curve.kind, curve.codec, kin.index(curve))


def _values(curve: Curve, member: Row | Published) -> str:
    decibels = [f"{name} {psnr:.2f} dB" for name, psnr in (("D1", member.d1_psnr), ("D2", member.d2_psnr)) if psnr]
    if isinstance(member, Published):
        return f"{curve.label}\n{member.bpp:.4g} bpp\n{', '.join(decibels)}"
    rate = f"{member.bpp:.4g} bpp, {member.bytes:,} bytes"
    return f"{curve.label}, {member.setting}\n{rate}\n{', '.join(decibels)}\nworst error {member.hausdorff:.3g}"
