"""Write the tables, the plots, the pictures and the page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pcgc.experiments.csv_files import csv_text
from pcgc.experiments.escaping import slug
from pcgc.experiments.figures import Plot
from pcgc.experiments.page import render_page
from pcgc.experiments.store import PAGE, Store
from pcgc.report import picture, tables
from pcgc.report.anchors import Published, anchors_for
from pcgc.report.curves import Curve, curves_of
from pcgc.report.deltas import BdRow, bd_rows
from pcgc.report.plots import plots_of
from pcgc.report.rows import CloudResults, Row


@dataclass(frozen=True)
class _Section:
    """A cloud's part of the page."""

    cloud: CloudResults
    slug: str
    curves: list[Curve]
    sources: list[tuple[str, str]]  # of each published codec
    notes: list[str]
    plots: list[Plot]
    panels: list[tuple[str, str, bytes]]  # title, caption and WebP
    error_ticks: list[float]
    error_legend: str
    bd: tables.BdTable


def write_results(store: Store, clouds: Sequence[CloudResults]) -> None:
    store.publish("results.csv", csv_text(Row, (row for cloud in clouds for row in cloud.rows)))


def write_outputs(
    store: Store, clouds: Sequence[CloudResults], anchors: Sequence[Published], missing_peers: Mapping[str, str]
) -> tuple[list[BdRow], list[str]]:
    """All but results.csv. Returns the BD figures, and the notes on anchors that were left out."""
    published, notes = {}, {}
    for cloud in clouds:
        published[cloud.name], notes[cloud.name] = anchors_for(cloud, anchors)
    used = (replace(point, cloud=cloud.name, peak=cloud.peak) for cloud in clouds for point in published[cloud.name])
    store.publish("published.csv", csv_text(Published, used))

    curves = {cloud.name: curves_of(cloud, published[cloud.name]) for cloud in clouds}
    deltas = bd_rows(curves)
    store.publish("bd.csv", csv_text(BdRow, deltas))
    table = tables.BdTable(deltas)
    store.publish("bd.md", table.markdown())
    store.publish("bd.tex", table.latex())

    sections = [
        _section(store, cloud, curves[cloud.name], published[cloud.name], notes[cloud.name], deltas) for cloud in clouds
    ]
    page = render_page(
        "pcgc.report",
        "report.html",
        sections=sections,
        failed=[row for cloud in clouds for row in cloud.rows if row.error],
        missing_peers=missing_peers,
        mean=tables.BdTable([row for row in deltas if row.cloud is None]),
        bd_headings=tables.FIGURE_HEADINGS,
        bd_caption=tables.CAPTION,
        error_colours=picture.COLOURS,
    )
    store.publish(PAGE, page)
    store.withdraw_stale_outputs()
    return deltas, [f"{name}: {note}" for name, found in notes.items() for note in found]


def _section(
    store: Store,
    cloud: CloudResults,
    curves: list[Curve],
    published: Sequence[Published],
    notes: list[str],
    deltas: Sequence[BdRow],
) -> _Section:
    """Publish the cloud's figures, and keep what the page shows of them."""
    name, plots = slug(cloud.name), plots_of(cloud, curves)
    for plot in plots:
        store.publish(f"plots/{name}-{plot.name}.svg", plot.svg)
        store.publish(f"plots/{name}-{plot.name}.pdf", plot.pdf)
    panels, ticks, legend = [], [], ""
    if drawn := picture.picture_of_rates(cloud):
        store.publish(f"pictures/{name}.png", drawn.png())
        panels = [(panel.title, panel.caption, drawn.webp(panel)) for panel in drawn.panels]
        ticks, legend = drawn.ticks, drawn.legend
    sources = list(dict.fromkeys((point.codec, point.source) for point in published))
    table = tables.BdTable([row for row in deltas if row.cloud == cloud.name])
    return _Section(cloud, name, curves, sources, notes, plots, panels, ticks, legend, table)
