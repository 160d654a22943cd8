"""Write the tables, the plots, the pictures and the page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

from pcgc.experiments import stated
from pcgc.experiments.charts import RateScale
from pcgc.experiments.csv_files import csv_text
from pcgc.experiments.escaping import slug
from pcgc.experiments.figures import Plot
from pcgc.experiments.labels import label_of
from pcgc.experiments.latex import latex
from pcgc.experiments.lineup import Lineup
from pcgc.experiments.page import render_page
from pcgc.experiments.store import PAGE, Store
from pcgc.experiments.tables import Table, markdown
from pcgc.experiments.trials import COLOUR
from pcgc.report import picture, provenance
from pcgc.report.curves import SCOPE_WORDS, Curve, curves_of
from pcgc.report.deltas import BdRow, bd_rows
from pcgc.report.galleries import galleries_of
from pcgc.report.groups import Group
from pcgc.report.means import MeanRow, by_group
from pcgc.report.options import ReportOptions
from pcgc.report.pairings import pairings
from pcgc.report.paper import Paper
from pcgc.report.plots import Plotter
from pcgc.report.published import Published, published_for
from pcgc.report.rows import CloudResults, Row

_NO_RATES = "the decoded clouds have no rate, and so are on no curve; give their --streams"
_COLOUR_ALONE = "where a decoded cloud has the exact geometry, its stream is taken to hold the colours alone"
_WITH_ATTRIBUTES = (
    "its clouds have colours or a reflectance, but its whole streams count as geometry; "
    f"state their geometry_bytes in {stated.FILE}"
)
_NO_CURVE = "this anchor has no lossy point with a rate, so there is no BD figure against it"


@dataclass(frozen=True)
class _Gallery:
    heading: str
    strips: list[list[tuple[str, str, bytes]]]  # of titles, captions and WebPs
    ticks: list[float]
    legend: str


@dataclass(frozen=True)
class _CloudSection:
    cloud: CloudResults
    slug: str
    curves: list[Curve]
    sources: list[tuple[str, str]]  # of each published codec
    notes: list[str]
    plots: list[Plot]
    galleries: list[_Gallery]
    bd: Table


@dataclass(frozen=True)
class _GroupSection:
    group: Group
    clouds: int
    means: list[MeanRow]
    plots: list[Plot]
    bd: Table


def write_results(store: Store, clouds: Sequence[CloudResults]) -> None:
    store.publish("results.csv", csv_text(Row, (row for cloud in clouds for row in cloud.rows)))


def write_outputs(
    store: Store,
    clouds: Sequence[CloudResults],
    means: Sequence[MeanRow],
    published: Sequence[Published],
    lineup: Lineup,
    options: ReportOptions,
) -> tuple[list[BdRow], list[str]]:
    """All but results.csv. Returns the BD figures, and the notes for their reader."""
    applying, notes, groups = {}, {}, by_group(clouds)
    for cloud in clouds:
        applying[cloud.name], notes[cloud.name] = published_for(cloud, published, options.peak)
    used = (replace(point, cloud=name) for name, points in applying.items() for point in points)
    store.publish("published.csv", csv_text(Published, used))
    store.publish("means.csv", csv_text(MeanRow, means))

    curves = {cloud.name: curves_of([*cloud.measured, *applying[cloud.name]]) for cloud in clouds}
    grouped = {group: {cloud.name: curves[cloud.name] for cloud in members} for group, members in groups.items()}
    deltas = [row for group, members in grouped.items() for row in bd_rows(group, members, lineup.anchors, options.bd)]
    store.publish("bd.csv", csv_text(BdRow, deltas))
    paper, about = Paper(grouped, provenance.conditions(clouds)), provenance.provenance(clouds)
    printed = {
        "bd": paper.bd_rates(deltas, options.bd),
        "bd-psnr": paper.bd_psnrs(deltas, options.bd),
        "lossless": paper.lossless_rates(),
        "times": paper.times(),
    }
    for name, found in printed.items():
        store.publish(f"{name}.md", markdown(found, about))
        store.publish(f"{name}.tex", latex(found, name, about))

    drawing = _Drawing(store, cast(RateScale, options.rate_axis), deltas)
    caveats = _caveats(clouds, [curve for found in curves.values() for curve in found], lineup)
    page = render_page(
        "pcgc.report",
        "report.html",
        groups=[drawing.group(group, members, means) for group, members in groups.items()],
        sections=[drawing.cloud(cloud, curves[cloud.name], notes[cloud.name]) for cloud in clouds],
        failed=[row for cloud in clouds for row in cloud.rows if row.error],
        missing_peers=lineup.peers.missing,
        caveats=caveats,
        colour=options.colour,
        versions=provenance.versions(clouds),
        conditions=provenance.conditions(clouds),
        normals_words=provenance.NORMALS,
        scope_words=SCOPE_WORDS,
        label_of=label_of,
        printed=printed,
        reflectance=any(row.reflectance_psnr is not None for cloud in clouds for row in cloud.rows),
        error_colours=picture.COLOURS,
    )
    store.publish(PAGE, page)
    store.withdraw_stale_outputs()
    return deltas, caveats + [f"{name}: {note}" for name, found in notes.items() for note in found]


def _caveats(clouds: Sequence[CloudResults], curves: Sequence[Curve], lineup: Lineup) -> list[str]:
    given = [row for cloud in clouds for row in cloud.measured if row.role == "given"]
    found, lossy = {curve.name for curve in curves}, {curve.name for curve in curves if curve.is_lossy}
    codecs_by_caveat: dict[str, Sequence[str | None]] = {
        _NO_RATES: [row.codec for row in given if row.bytes is None],
        _COLOUR_ALONE: [
            row.codec for row in given if row.scope == COLOUR and row.bytes and row.colour_bytes == row.bytes
        ],
        _WITH_ATTRIBUTES: [row.codec for cloud in clouds for row in cloud.with_attributes],
        _NO_CURVE: [anchor for anchor in lineup.anchors if anchor in found - lossy],
    }
    caveats = [f"{codec}: {words}" for words, codecs in codecs_by_caveat.items() for codec in dict.fromkeys(codecs)]
    return caveats + lineup.notes(found)


@dataclass(frozen=True)
class _Drawing:
    """Each method publishes its figures, and keeps what the page shows of them."""

    store: Store
    rate_scale: RateScale
    deltas: Sequence[BdRow]

    def group(self, group: Group, clouds: Sequence[CloudResults], means: Sequence[MeanRow]) -> _GroupSection:
        own, plots = [row for row in means if row.group == group.name], []
        if len(clouds) > 1:
            about = "; ".join([f"The mean of {len(clouds)} clouds", *provenance.provenance(clouds)])
            plots = Plotter(curves_of(own), group.peak, self.rate_scale, about).rate_distortion()
            self._publish(f"means/{slug(group.name)}", plots)
        table = pairings([row for row in self.deltas if (row.group, row.cloud) == (group.name, None)])
        return _GroupSection(group, len(clouds), own, plots, table)

    def cloud(self, cloud: CloudResults, curves: list[Curve], notes: list[str]) -> _CloudSection:
        name, about = slug(cloud.name), "; ".join([cloud.name, *provenance.provenance([cloud])])
        plots, galleries = [], []
        if cloud.group and cloud.measured:
            plotter = Plotter(curves, cloud.group.peak, self.rate_scale, about)
            plots = plotter.rate_distortion() + plotter.costs(cloud.own_rows)
            self._publish(f"plots/{name}", plots)
        for gallery in galleries_of(cloud, curves):
            drawn = gallery.picture
            self.store.publish(f"pictures/{name}{gallery.suffix}.png", drawn.png(about))
            strips = [[(panel.title, panel.caption, drawn.webp(panel)) for panel in strip] for strip in drawn.strips]
            galleries.append(_Gallery(gallery.heading, strips, drawn.ticks, drawn.legend))
        points = (point for curve in curves for point in curve.members if isinstance(point, Published))
        sources = list(dict.fromkeys((point.codec, point.source) for point in points))
        table = pairings([row for row in self.deltas if row.cloud == cloud.name])
        return _CloudSection(cloud, name, curves, sources, notes, plots, galleries, table)

    def _publish(self, stem: str, plots: Sequence[Plot]) -> None:
        for plot in plots:
            self.store.publish(f"{stem}-{plot.name}.svg", plot.svg)
            self.store.publish(f"{stem}-{plot.name}.pdf", plot.pdf)
