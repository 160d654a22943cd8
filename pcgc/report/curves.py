"""Measured, averaged and published points as one curve for each codec and scope."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pcgc.experiments.charts import Role
from pcgc.experiments.labels import label_of
from pcgc.experiments.trials import COLOUR, GEOMETRY, REFLECTANCE, STREAM, Scope
from pcgc.metrics.bd import Point
from pcgc.report.means import MeanRow
from pcgc.report.published import Published, published_name
from pcgc.report.rows import Row

METRICS: dict[Scope, tuple[str, ...]] = {
    GEOMETRY: ("D1", "D2"),
    COLOUR: ("Y", "YUV"),
    STREAM: ("Y", "YUV"),
    REFLECTANCE: ("Reflectance", "D1"),
}
SCOPE_WORDS: dict[Scope, str] = {
    GEOMETRY: "",
    COLOUR: "colour on exact geometry",
    STREAM: "whole stream",
    REFLECTANCE: "with reflectance",
}

Member = Row | MeanRow | Published


@dataclass(frozen=True)
class Curve:
    codec: str
    role: Role
    members: Sequence[Member]
    scope: Scope = GEOMETRY

    @property
    def name(self) -> str:
        return published_name(self.codec) if self.role == "published" else self.codec

    @property
    def label(self) -> str:
        return label_of(self.name)

    @property
    def is_lossy(self) -> bool:
        return any(map(self.points, METRICS[self.scope]))

    def rate(self, member: Member) -> float | None:
        return member.colour_bpp if self.scope == COLOUR else member.bpp

    def lossy(self, metric: str) -> list[tuple[Point, Member]]:
        """The lossy members that have a rate and a PSNR, each after its point."""
        found = ((member, self.rate(member), psnr_of(member, metric)) for member in self.members if not member.lossless)
        return [((rate, psnr), member) for member, rate, psnr in found if rate and psnr is not None and psnr < math.inf]

    def points(self, metric: str) -> list[Point]:
        return [point for point, _ in self.lossy(metric)]

    @property
    def lossless_bpp(self) -> float | None:
        """The lowest rate among the lossless members."""
        return min((rate for member in self.members if (rate := self.rate(member)) and member.lossless), default=None)


def psnr_of(member: Member, metric: str) -> float | None:
    return getattr(member, f"{metric.lower()}_psnr")


def curves_of(members: Iterable[Member]) -> list[Curve]:
    found: dict[tuple[str, Role, Scope], list[Member]] = {}
    for member in members:
        assert member.codec and member.role and member.scope  # only a failed row lacks them
        found.setdefault((member.codec, member.role, member.scope), []).append(member)
    return [Curve(codec, role, points, scope) for (codec, role, scope), points in found.items()]
