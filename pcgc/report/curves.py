"""A cloud's measured and published points as one curve for each codec."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pcgc.experiments.charts import Kind
from pcgc.metrics.bd import Point
from pcgc.report.anchors import Published
from pcgc.report.rows import CloudResults, Row

METRICS = ("D1", "D2")


@dataclass(frozen=True)
class Curve:
    codec: str
    kind: Kind
    members: Sequence[Row | Published]

    @property
    def label(self) -> str:
        return f"{self.codec} (published)" if self.kind == "published" else self.codec

    def lossy(self, metric: str) -> list[tuple[Point, Row | Published]]:
        """The lossy members that have a PSNR, each after its point."""
        found = ((member, member.d1_psnr if metric == "D1" else member.d2_psnr) for member in self.members)
        return [
            ((member.bpp, psnr), member)
            for member, psnr in found
            if member.bpp and not member.lossless and psnr is not None and psnr < math.inf
        ]

    def points(self, metric: str) -> list[Point]:
        return [point for point, _ in self.lossy(metric)]

    @property
    def lossless_bpp(self) -> float | None:
        """The lowest rate among the lossless members."""
        return min((member.bpp for member in self.members if member.bpp and member.lossless), default=None)


def curves_of(cloud: CloudResults, published: Sequence[Published]) -> list[Curve]:
    members: dict[tuple[str, Kind], list[Row | Published]] = {}
    for row in cloud.measured:
        members.setdefault((row.codec or "", "own" if row in cloud.rasters else "peer"), []).append(row)
    for point in published:
        members.setdefault((point.codec, "published"), []).append(point)
    return [Curve(codec, kind, found) for (codec, kind), found in members.items()]
