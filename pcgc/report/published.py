"""Published points: read them, and tell which hold for a cloud."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import ClassVar

from pcgc.experiments.charts import Role
from pcgc.experiments.csv_files import Cells, number_in, read_csv, require
from pcgc.experiments.trials import COLOUR, GEOMETRY, STREAM, Scope
from pcgc.io.walking import cloud_stem
from pcgc.report.rows import CloudResults
from pcgc.runtime.atomic import PathLike

SHIPPED_FILE = Path(__file__).with_name("published.csv")


@dataclass(frozen=True)
class Published:
    codec: str
    cloud: str
    bpp: float
    d1_psnr: float | None  # infinite if lossless
    d2_psnr: float | None
    peak: float | None  # None: the cloud's default
    points: float | None  # of the cloud that was meant
    source: str
    y_psnr: float | None = None  # infinite if lossless
    yuv_psnr: float | None = None
    role: ClassVar[Role] = "published"

    @property
    def name(self) -> str:
        return published_name(self.codec)

    @property
    def scope(self) -> Scope:
        if self.y_psnr is None:
            return GEOMETRY
        return COLOUR if self.d1_psnr in (None, math.inf) else STREAM

    @property
    def colour_bpp(self) -> float | None:
        return self.bpp if self.scope == COLOUR else None

    @property
    def lossless(self) -> bool:
        return (self.d1_psnr if self.scope == GEOMETRY else self.y_psnr) == math.inf


def published_name(codec: str) -> str:
    return f"{codec} (published)"


def read_published(files: Sequence[PathLike], *, shipped: bool, colour: bool = False) -> list[Published]:
    """The user's points, and the shipped ones for every other codec and cloud; for colour, or else for geometry."""

    def read(file: PathLike) -> list[Published]:
        return [point for point in _read(file) if (point.scope != GEOMETRY) == colour]

    own = [point for file in files for point in read(file)]
    covered = {(point.codec, point.cloud) for point in own}
    return [
        point for point in (read(SHIPPED_FILE) if shipped else ()) if (point.codec, point.cloud) not in covered
    ] + own


def published_for(
    cloud: CloudResults, points: Sequence[Published], chosen_peak: float | None
) -> tuple[list[Published], list[str]]:
    """The points that hold for the cloud, at its group's peak, and why others of its name do not."""
    if not (cloud.facts and cloud.group):
        return [], []
    names = {cloud.name, cloud.source.path.name, cloud_stem(cloud.source.path)}
    kept, left_out, shared = [], dict[str, dict[str, None]](), cloud.group.peak
    for point in (point for point in points if point.cloud in names):
        peak = point.peak or cloud.facts.default_peak
        needs_peak = point.scope == GEOMETRY and not point.lossless
        if point.points not in (None, cloud.facts.points):
            reason = f"they are for a cloud of {point.points:,.0f} points, and this has {cloud.facts.points:,}"
        elif needs_peak and peak not in (shared, chosen_peak or cloud.facts.default_peak):
            stated = f"they are at peak {peak:.10g}" if point.peak else "they state no peak"
            reason = f"{stated}, and this report is at {shared:.10g}"
        else:
            gain = 20 * math.log10(shared / peak)
            d1, d2 = (None if psnr is None else psnr + gain for psnr in (point.d1_psnr, point.d2_psnr))
            kept.append(replace(point, d1_psnr=d1, d2_psnr=d2, peak=shared))
            continue
        left_out.setdefault(reason, {})[point.codec] = None
    return kept, [f"published points of {', '.join(codecs)} are left out: {why}" for why, codecs in left_out.items()]


def _read(file: PathLike) -> list[Published]:
    def check_columns(columns: Sequence[str]) -> None:
        require(columns, ["codec", "cloud", "bpp", "y_psnr" if "y_psnr" in columns else "d1_psnr"])

    return read_csv(file, "anchors", check_columns, partial(_point, file_name=Path(file).name))


def _point(cells: Cells, file_name: str) -> Published:
    def number(column: str) -> float | None:
        return number_in(cells, column, lambda value: value > -math.inf if "psnr" in column else 0 < value < math.inf)

    codec, cloud, bpp, mode = cells["codec"], cells["cloud"], number("bpp"), cells.get("mode")
    if not (codec and cloud and bpp):
        raise ValueError("lacks its codec, cloud or bpp")
    return Published(
        codec=codec,
        cloud=cloud,
        bpp=bpp,
        d1_psnr=math.inf if mode == "lossless" else number("d1_psnr"),
        d2_psnr=number("d2_psnr"),
        peak=number("peak"),
        points=number("points"),
        source=", ".join(cell for name, cell in cells.items() if name.startswith("source") and cell) or file_name,
        y_psnr=math.inf if mode == "lossless colour" else number("y_psnr"),
        yuv_psnr=number("yuv_psnr"),
    )
