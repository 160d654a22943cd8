"""What the encoder gives back."""

from collections import Counter
from dataclasses import dataclass

from pcgc import roles
from pcgc.codec.describe import exact_fields
from pcgc.codec.drafts import Draft
from pcgc.codec.plan import Arrangement, Plan
from pcgc.codec.statistics import Statistics
from pcgc.geometry.density import distinct_rows
from pcgc.geometry.grid import Grid
from pcgc.layout import Fit, Layout
from pcgc.stream.header import Flag


@dataclass(frozen=True)
class Outcome:
    size: int  # of the stream, in bytes
    points: int  # in the input, duplicates included
    skipped: int  # rows that are no points
    voxels: int  # distinct, on the grid; or all the points, where none merge
    duplicates: int  # of the points that merged, those that were equal in the input already
    decoded_points: int
    max_error: float  # never below the two-way worst distance; in metres if `geographic`
    geographic: bool
    model: str | None  # None where the record coder has the positions
    whole: bool  # every record and the rest of the file come back as they were
    ordered: bool
    fields: tuple[str, ...]
    exact_fields: tuple[str, ...]
    field_bytes: dict[str, int]
    droppable_bytes: dict[str, int]  # the same, by the words that `drop` takes
    not_held: tuple[str, ...]
    plan: Plan

    @property
    def bpp(self) -> float:
        """Bits for each input point; 0 if there are none."""
        return 8 * self.size / self.points if self.points else 0.0

    @property
    def grid(self) -> Grid | None:
        return self.plan.grid

    @property
    def keeps_voxels(self) -> bool:
        return self.plan.keeps_voxels


@dataclass(frozen=True)
class Encoded(Outcome):
    stream: bytes


def outcome_of(draft: Draft, original: Layout, statistics: Statistics) -> Outcome:
    header, layout, points = draft.header, draft.header.layout, draft.header.input_points
    ordered, duplicates = Flag.IN_ORDER in header.flags, points - draft.voxels
    if duplicates and draft.max_error:
        duplicates = points - len(distinct_rows(statistics.points))

    groups, kept = roles.plain_names(original), {field.name for field in layout.fields}
    droppable = Counter[str]()
    for name in filter(kept.__contains__, groups):
        droppable[groups[name]] += draft.field_bytes[name]
    field_bytes = dict(+draft.field_bytes) if header.colour_model else dict(draft.field_bytes)
    if header.colour_model:
        droppable["colours"] += draft.parts["colours"]
        field_bytes["colours"] = field_bytes.get("colours", 0) + draft.parts["colours"]
    lost = {
        # A colour or a normal is named as one, unless a part of it is left.
        **{name if group in droppable else group: True for name, group in groups.items() if name not in kept},
        **{item: item not in layout.envelope.holds for item in original.envelope.holds},
        "shape": original.width != layout.width,
        "order": not ordered and draft.plan.arrangement != Arrangement.DISTINCT,
        "duplicates": duplicates,
        "rows that are no points": original.count > points and layout.count == draft.decoded_points,
    }
    return Outcome(
        size=draft.size,
        points=points,
        skipped=original.count - points,
        voxels=draft.voxels,
        duplicates=duplicates,
        decoded_points=draft.decoded_points,
        max_error=draft.max_error,
        geographic=layout.geographic,
        model=draft.model,
        whole=ordered and layout.envelope.fit == Fit.EXACT and not any(lost.values()),
        ordered=ordered,
        fields=tuple(field.name for field in layout.fields),
        exact_fields=tuple(exact_fields(header)),
        field_bytes=field_bytes,
        droppable_bytes=dict(droppable),
        not_held=tuple(name for name, is_lost in lost.items() if is_lost),
        plan=draft.plan,
    )
