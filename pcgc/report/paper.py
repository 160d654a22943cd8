"""The tables that papers print: a line for each cloud and for each group's mean, and a column for each codec."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from pcgc.experiments.labels import label_of
from pcgc.experiments.tables import Cell, Line, Table
from pcgc.experiments.trials import COLOUR, GEOMETRY, STREAM, Scope
from pcgc.metrics.bd import METHODS
from pcgc.report.curves import METRICS, SCOPE_WORDS, Curve
from pcgc.report.deltas import BdRow
from pcgc.report.groups import Group
from pcgc.report.rows import Row

_MOST_PRINTED = 30  # clouds of a group; a longer sequence has only its mean
_TIMES = {"Enc.": "encode_seconds", "Dec.": "decode_seconds"}
_STATED = "as the codec states it, and not measured beside the others"
_STAND_IN = "the cloud lies on no grid, so this keeps every voxel of a fine one"

Cells = list[list[Cell]]  # of a line
Figure = tuple[float | None, tuple[str, ...]]  # with its caveats, or None with the reason


@dataclass(frozen=True)
class Paper:
    curves: Mapping[Group, Mapping[str, Sequence[Curve]]]  # by group and cloud
    conditions: Mapping[str, str]  # each group's peak and normals

    def bd_rates(self, deltas: Sequence[BdRow], method: str) -> list[Table]:
        words = f"BD-rate (%) of {{}}; negative is fewer bits. By {METHODS[method]}."
        return list(
            self._bd(deltas, words, lambda row: (row.bd_rate_percent, row.bd_rate_clouds, row.bd_rate_reason), "+z.1f")
        )

    def bd_psnrs(self, deltas: Sequence[BdRow], method: str) -> list[Table]:
        words = f"BD-PSNR (dB) of {{}}; positive is better. By {METHODS[method]}."
        return list(
            self._bd(deltas, words, lambda row: (row.bd_psnr_db, row.bd_psnr_clouds, row.bd_psnr_reason), "+z.2f")
        )

    def lossless_rates(self) -> list[Table]:
        tables = []
        for scope in (scope for scope in METRICS if scope != STREAM):
            noun = "Colour bits" if scope == COLOUR else "Bits"
            caption = f"{noun} per input point of lossless coding" + ("" if scope == COLOUR else _of(scope))
            tables += self._by_codec(f"{caption}.", scope, {"": _lossless_rate})
        return tables

    def times(self) -> list[Table]:
        tables = []
        for scope in METRICS:
            for lossless, kind in ((False, "as the mean over each codec's lossy settings"), (True, "losslessly")):
                figures = {heading: partial(_seconds, column, lossless) for heading, column in _TIMES.items()}
                caption = f"Seconds to encode and to decode on one thread{_of(scope)}, {kind}."
                tables += self._by_codec(caption, scope, figures)
        return tables

    def _bd(
        self, deltas: Sequence[BdRow], words: str, figure: Callable[[BdRow], tuple[float | None, int, str]], form: str
    ) -> Iterator[Table]:
        """A table for each tested codec; or for each anchor, if those are fewer."""
        found = {(row.scope, row.codec, row.anchor, row.metric, row.group, row.cloud): row for row in deltas}

        def cells(scope: Scope, pairs: Iterable[tuple[str, str]], group: Group, cloud: str | None) -> Cells:
            def one(pair: tuple[str, str], metric: str) -> Cell:
                if row := found.get((scope, *pair, metric, group.name, cloud)):
                    (value, count, reason), total = figure(row), 1 if cloud else len(self.curves[group])
                    part = (f"the mean of {count} of the {total} clouds",) * (count < total)
                    return Cell(notes=(reason,)) if value is None else Cell(format(value, form), row.notes + part)
                if cloud is None:
                    return Cell(notes=("no cloud has a figure",))
                lossy = [curve.name for curve in self.curves[group][cloud] if curve.scope == scope and curve.is_lossy]
                whose = "anchor" if pair[0] in lossy else "tested codec"
                return Cell(notes=(f"the {whose} has no lossy point for this cloud",))

            return [[one(pair, metric) for metric in METRICS[scope]] for pair in pairs]

        for scope, metrics in METRICS.items():
            pairs = list(dict.fromkeys((row.codec, row.anchor) for row in deltas if row.scope == scope))
            by_anchor = len({anchor for _, anchor in pairs}) < len({codec for codec, _ in pairs})
            for subject in dict.fromkeys(pair[by_anchor] for pair in pairs):
                columns = {label_of(pair[not by_anchor]): pair for pair in pairs if pair[by_anchor] == subject}
                label = label_of(subject)
                match = f"each codec against {label}" if by_anchor else f"{label} against each anchor"
                caption = [words.format(match + _of(scope))]
                if "D1" in metrics:
                    caption += self._conditions()
                sections = self._sections(partial(cells, scope, columns.values()))
                yield Table(" ".join(caption), "Cloud", list(columns), metrics, sections)

    def _by_codec(self, caption: str, scope: Scope, figures: Mapping[str, Callable[[Curve], Figure]]) -> list[Table]:
        """No table, if no codec has a figure. A mean needs every cloud, or else the columns would not compare."""
        curves = {
            (cloud, curve.name): curve
            for clouds in self.curves.values()
            for cloud, members in clouds.items()
            for curve in members
            if curve.scope == scope and any(figure(curve)[0] is not None for figure in figures.values())
        }
        codecs = list(dict.fromkeys(name for _, name in curves))

        def one(codec: str, figure: Callable[[Curve], Figure], group: Group, cloud: str | None) -> Cell:
            clouds = [cloud] if cloud else self.curves[group]
            absent: Figure = None, ("the codec has no such result for this cloud",)
            found = [figure(curves[each, codec]) if (each, codec) in curves else absent for each in clouds]
            values = [value for value, _ in found if value is not None]
            notes = tuple(dict.fromkeys(note for _, notes in found for note in notes))
            if len(values) < len(found):
                return Cell(notes=notes if cloud else ("not every cloud has a figure",))
            return Cell(f"{fmean(values):.3f}" if fmean(values) >= 0.001 else "<0.001", notes)

        def cells(group: Group, cloud: str | None) -> Cells:
            return [[one(codec, figure, group, cloud) for figure in figures.values()] for codec in codecs]

        headings, subheadings = list(map(label_of, codecs)), list(filter(None, figures))
        return [Table(caption, "Cloud", headings, subheadings, self._sections(cells))] if codecs else []

    def _conditions(self) -> list[str]:
        """The groups are named only where they differ."""
        if len(distinct := set(self.conditions.values())) == 1:
            return [f"PSNR is at {distinct.pop()}."]
        return [f"In the group {group}, PSNR is at {condition}." for group, condition in self.conditions.items()]

    def _sections(self, cells: Callable[[Group, str | None], Cells]) -> list[list[Line]]:
        """A lone cloud has no mean."""
        sections = []
        for group, clouds in self.curves.items():
            sections.append([Line(cloud, cells(group, cloud), len(clouds) > _MOST_PRINTED) for cloud in clouds])
            if len(clouds) > 1:
                name = "Mean" if len(self.curves) == 1 and len(clouds) <= _MOST_PRINTED else f"Mean of {group.name}"
                sections.append([Line(name, cells(group, None))])
        return sections


def _of(scope: Scope) -> str:
    return "" if scope == GEOMETRY else f" ({SCOPE_WORDS[scope]})"


def _lossless_rate(curve: Curve) -> Figure:
    inexact = any(member.lossless and member.d1_psnr not in (None, math.inf) for member in curve.members)
    return curve.lossless_bpp, (_STAND_IN,) * inexact


def _seconds(column: str, lossless: bool, curve: Curve) -> Figure:
    """Of the lossless rows, that of the lowest rate."""
    rows = [row for row in curve.members if isinstance(row, Row) and row.lossless == lossless]
    times = [getattr(row, column) for row in (sorted(rows, key=lambda row: row.bpp or 0)[:1] if lossless else rows)]
    if not times or None in times:
        return None, ("no time is stated",)
    return fmean(times), (_STATED,) * (curve.role == "given")
