"""A cloud's plots, and a group's: rate against distortion, where the bytes went, and time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from matplotlib.artist import Artist
from matplotlib.lines import Line2D

from pcgc.experiments.charts import AXES_HEIGHT, RateScale, add_legend, look_of, new_chart, plain_log_ticks, rate_axis
from pcgc.experiments.escaping import shortened
from pcgc.experiments.figures import Plot, finished, styled
from pcgc.experiments.trials import COLOUR, GEOMETRY, Scope
from pcgc.metrics import reflectance
from pcgc.metrics.bd import frontier
from pcgc.report.curves import METRICS, SCOPE_WORDS, Curve, Member, psnr_of
from pcgc.report.published import Published
from pcgc.report.rows import SECTIONS, Row

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#aaaaaa")
_SECTION_COLOURS = dict(zip(SECTIONS, _COLOURS, strict=True))
_BASES = {"YUV": ", 6:1:1", "Reflectance": f", peak {reflectance.PEAK}"}
_STEPS: dict[str, dict[str, Any]] = {"encode": {}, "decode": {"linestyle": ":", "markerfacecolor": "white"}}


@dataclass(frozen=True)
class Plotter:
    curves: Sequence[Curve]
    peak: float
    rate_scale: RateScale
    provenance: str  # for the files' metadata

    def rate_distortion(self) -> list[Plot]:
        with styled():
            return [
                self._rate_distortion(scope, metric, shown)
                for scope, metrics in METRICS.items()
                for metric in metrics
                if (shown := [curve for curve in self.curves if curve.scope == scope and curve.points(metric)])
            ]

    def costs(self, own_rows: Sequence[Row]) -> list[Plot]:
        """Of one cloud's geometry."""
        with styled():
            rows = [row for row in own_rows if row.scope == GEOMETRY]
            timed = [
                curve for curve in self.curves if curve.scope == GEOMETRY and any(map(partial(_timed, curve), _STEPS))
            ]
            return ([self._bytes(rows)] if rows else []) + ([self._times(timed)] if timed else [])

    def _rate_distortion(self, scope: Scope, metric: str, shown: Sequence[Curve]) -> Plot:
        figure, axes = new_chart(AXES_HEIGHT, len(shown))
        legend, spots = {}, []
        for curve in shown:
            look, points = self._look(curve), curve.points(metric)
            best = frontier(points)
            (legend[curve.label],) = axes.plot(*zip(*best, strict=True), **look)
            if beaten := sorted(set(points) - set(best)):
                axes.plot(*zip(*beaten, strict=True), **look)[0].set_linestyle("none")
            spots += [(*point, "\n".join(_values(curve, member))) for point, member in curve.lossy(metric)]
        rate_axis(axes, self.rate_scale, f"{'Colour bits' if scope == COLOUR else 'Bits'} per input point")
        basis = f", peak {self.peak:.6g}" if metric in ("D1", "D2") else _BASES.get(metric, "")
        axes.set_ylabel(f"{metric} PSNR (dB{basis})")
        add_legend(figure, legend, columns=2)
        name = metric.lower() if scope == GEOMETRY else f"{scope}-{metric.lower()}"
        description = ", ".join(filter(None, [f"{metric} PSNR against rate", SCOPE_WORDS[scope]]))
        return finished(name, description, figure, axes, spots, self.provenance)

    def _bytes(self, rows: Sequence[Row]) -> Plot:
        several_models = len({row.codec for row in rows}) > 1
        figure, axes = new_chart(max(AXES_HEIGHT, 0.5 + 0.16 * len(rows)), 4)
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
        return finished("bytes", "Where pcgc's bytes went", figure, axes, spots, self.provenance)

    def _times(self, timed: Sequence[Curve]) -> Plot:
        figure, axes = new_chart(AXES_HEIGHT, len(timed) + 2)
        legend: dict[str, Artist] = {}
        spots = []
        for curve in timed:
            for step, look in _STEPS.items():
                if not (rows := _timed(curve, step)):
                    continue
                points = [(row.bpp or 0, getattr(row, f"{step}_seconds")) for row in rows]
                (line,) = axes.plot(*zip(*points, strict=True), **self._look(curve) | look)
                legend.setdefault(curve.label + " (stated)" * (curve.role == "given"), line)
                for row, (bpp, seconds) in zip(rows, points, strict=True):
                    values = f"{curve.label}, {row.setting}\n{bpp:.4g} bpp\n{step}: {seconds:.3g} s"
                    spots.append((bpp, seconds, values))
        for step, look in _STEPS.items():
            legend[step] = Line2D([], [], color="#333333", linewidth=1, marker="o", markersize=3.4, **look)
        rate_axis(axes, self.rate_scale)
        axes.set(yscale="log", ylabel="Seconds on one thread")
        plain_log_ticks(axes.yaxis, axes.get_ylim())
        add_legend(figure, legend, columns=2)
        return finished("time", "Time against rate", figure, axes, spots, self.provenance)

    def _look(self, curve: Curve) -> dict[str, Any]:
        kin = (other.codec for other in self.curves if other.role == curve.role and (other.is_lossy or other is curve))
        return look_of(curve.role, curve.codec, list(dict.fromkeys(kin)).index(curve.codec))


def _timed(curve: Curve, step: str) -> list[Row]:
    rows = (row for row in curve.members if isinstance(row, Row) and row.bpp and getattr(row, f"{step}_seconds"))
    return sorted(rows, key=lambda row: row.bytes or 0)


def _values(curve: Curve, member: Member) -> Iterator[str]:
    """The lines of a point's tooltip."""
    yield curve.label if isinstance(member, Published) else f"{curve.label}, {member.setting}"
    size = (member.colour_bytes if curve.scope == COLOUR else member.bytes) if isinstance(member, Row) else None
    yield f"{curve.rate(member):.4g} bpp" + (f", {size:,} bytes" if size else "")
    yield ", ".join(f"{metric} {psnr:.2f} dB" for metric in METRICS[curve.scope] if (psnr := psnr_of(member, metric)))
    if not isinstance(member, Published) and member.hausdorff:
        yield f"worst error {member.hausdorff:.3g}"
