"""What the encoder gives back."""

from dataclasses import dataclass

from pcgc import roles
from pcgc.codec import accounts
from pcgc.codec.describe import exact_fields
from pcgc.codec.plan.plans import Arrangement, Plan
from pcgc.codec.plan.trials import Trial
from pcgc.geometry.grid import Grid
from pcgc.geometry.statistics import Statistics
from pcgc.layout import Fit, Layout
from pcgc.stream import las_crs
from pcgc.stream.header import Flag
from pcgc.stream.original import Original

_NAMED_FIRST = (accounts.POSITIONS, "colours", "normals")


@dataclass(frozen=True)
class Outcome:
    lossy: tuple[str, ...]  # all that does not come back as it was: what changes, and then `not_held`
    size: int  # of the stream, in bytes
    input_size: int  # of the records and the rest of their file, as they are held in memory
    points: int  # in the input, duplicates included
    skipped: int  # rows that are no points
    voxels: int  # distinct, on the grid; or all the points, where none merge
    duplicates: int  # of the points that merged, those that were equal in the input already
    decoded_points: int
    max_error: float  # never below the two-way worst distance; in metres if `geographic`
    max_normal_error: float  # in degrees, from the input point that each decoded one takes its fields from
    geographic: bool
    model: str | None  # None where the scan coder has the positions
    whole: bool  # every record and the rest of the file come back as they were
    original: Original | None  # the file whose very bytes come back, as the encoder has proved
    ordered: bool
    fields: tuple[str, ...]
    exact_fields: tuple[str, ...]
    field_bytes: dict[str, int]
    other_bytes: dict[str, int]  # with `field_bytes`, they add up to `size`
    droppable_bytes: dict[str, int]  # by the words that `drop` takes
    not_held: tuple[str, ...]
    can_reorder: bool  # no shape and no faces tie the records to their places
    plan: Plan

    @property
    def exact(self) -> bool:
        """Whether every record comes back, in order, with every field, and nothing else is left out."""
        return not self.lossy

    @property
    def share(self) -> float:
        """Of the input's size; 0 if it has none."""
        return self.size / self.input_size if self.input_size else 0.0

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


def outcome_of(trial: Trial, original: Layout, statistics: Statistics) -> Outcome:
    header, layout, points = trial.header, trial.header.layout, trial.header.input_points
    ordered, duplicates = Flag.IN_ORDER in header.flags, points - trial.voxels
    if duplicates and trial.max_error:
        from pcgc.geometry.density import distinct_rows

        duplicates = points - len(distinct_rows(statistics.points))

    not_held, exact = _not_held(trial, original, duplicates), exact_fields(header)
    groups = dict.fromkeys(layout.axes, accounts.POSITIONS) | roles.plain_names(layout)
    changed = [group for name, group in groups.items() if name not in exact]
    changed.sort(key=lambda group: (*_NAMED_FIRST, group).index(group))
    others = accounts.other_bytes(trial)
    return Outcome(
        lossy=tuple(dict.fromkeys([*changed, *not_held])),
        size=trial.size,
        input_size=original.count * original.record_size + len(original.envelope.head) + len(original.envelope.tail),
        points=points,
        skipped=original.count - points,
        voxels=trial.voxels,
        duplicates=duplicates,
        decoded_points=trial.decoded_points,
        max_error=trial.max_error,
        max_normal_error=trial.max_normal_error,
        geographic=layout.geographic,
        model=trial.model,
        whole=ordered and layout.envelope.fit == Fit.EXACT and not not_held,
        original=header.original,
        ordered=ordered,
        fields=tuple(field.name for field in layout.fields),
        exact_fields=tuple(exact),
        field_bytes=accounts.field_bytes(trial),
        other_bytes=others,
        droppable_bytes=accounts.droppable_bytes(trial, others),
        not_held=not_held,
        can_reorder=not (layout.width or layout.envelope.by_row),
        plan=trial.plan,
    )


def _not_held(trial: Trial, original: Layout, duplicates: int) -> tuple[str, ...]:
    header, layout = trial.header, trial.header.layout
    groups, kept = roles.plain_names(original), {field.name for field in layout.fields}
    in_part = {group for name, group in groups.items() if name in kept}
    holds = (*layout.envelope.holds, *[las_crs.PLAIN_NAME] * bool(layout.las and layout.las.crs))
    lost = {
        # A colour or a normal is named as one, unless a part of it is left.
        **{name if group in in_part else group: True for name, group in groups.items() if name not in kept},
        **{item: item not in holds for item in original.envelope.holds},
        "shape": original.width != layout.width,
        "order": Flag.IN_ORDER not in header.flags and trial.plan.arrangement != Arrangement.DISTINCT,
        "duplicates": duplicates,
        "rows that are no points": original.count > header.input_points and layout.count == trial.decoded_points,
    }
    return tuple(name for name, is_lost in lost.items() if is_lost)
