"""Find the smallest stream among the plans, without following those that cannot win."""

from collections.abc import Iterable
from dataclasses import replace

from pcgc.cloud import Cloud
from pcgc.codec.drafts import Draft, Drafter
from pcgc.codec.plan import Arrangement
from pcgc.codec.planning import Rivals
from pcgc.codec.selection import most_held
from pcgc.codec.statistics import Statistics
from pcgc.geometry.sampling import central_patch
from pcgc.layout import Envelope
from pcgc.runtime.progress import unreported
from pcgc.stream.header import Flag

TRIAL_RECORDS = 12_000
TRIAL_MARGIN = 1.1  # a plan that is this much larger on a sample is not followed
FEW_CORRECTIONS = 0.1  # of the geometry's bytes: a finer mode would cost more than it saves of them
# The autoencoder always beats keeping every voxel, unless the cloud is small or its skeleton shows it to be regular.
FEW_VOXELS = 50_000
REGULAR_BPP = 0.015


def smallest(drafter: Drafter, plans: Iterable[Rivals]) -> Draft:
    drafts: list[Draft] = []
    settled = False  # on a mode of the autoencoder
    for rivals in plans:
        if settled and rivals[0].mode is not None:
            continue
        drafts += map(drafter.follow, _contenders(drafter, rivals))
        last = drafts[-1]
        geometry_bytes = last.size - last.field_bytes.total() - last.parts["colours"]
        if last.plan.mode is not None and last.parts["corrections"] <= FEW_CORRECTIONS * geometry_bytes:
            settled = True
            if last.voxels > FEW_VOXELS and 8 * last.parts["skeleton"] > REGULAR_BPP * last.voxels:
                break
    best = min(drafts, key=lambda draft: draft.size)
    if Flag.EXACT | Flag.IN_ORDER in best.header.flags and not best.plan.raw:
        return drafter.follow(replace(best.plan, raw=True))  # an exact stream owes the signs of its zeros too
    return best


def _contenders(drafter: Drafter, rivals: Rivals) -> Rivals:
    if len(rivals) == 1 or drafter.statistics.layout.count <= 2 * TRIAL_RECORDS:
        return rivals
    in_order = all(plan.arrangement == Arrangement.IN_ORDER for plan in rivals)
    sample = Statistics(_sample(drafter.statistics, in_order))
    if not sample.box.points:
        return rivals
    trial = replace(drafter, statistics=sample, progress=unreported)
    sizes = [trial.follow(plan).size for plan in rivals]
    likely = [plan for plan, size in zip(rivals, sizes, strict=True) if size <= TRIAL_MARGIN * min(sizes)]
    # A patch cuts a sweep's rings, and so understates a plan that costs little beside the voxel coder.
    return [plan for plan in rivals if plan in likely or plan.arrangement == Arrangement.DISTINCT]


def _sample(statistics: Statistics, in_order: bool) -> Cloud:
    """A run of records if every plan keeps their order, and otherwise a patch, which is fair to an octree."""
    layout = statistics.layout
    records = statistics.cloud.records if statistics.cloud else next(statistics.source.chunks(most_held(layout)))
    if in_order:
        width = layout.width or 1
        start, rows = len(records) // 2 // width * width, max(TRIAL_RECORDS // width, 1)
        records = records[start : start + rows * width]
    else:
        cloud = statistics.cloud or Cloud(records, layout).held()
        records = records[cloud.is_point.nonzero()[0][central_patch(cloud.points, TRIAL_RECORDS, statistics.units)]]
    return Cloud(records, replace(layout, count=len(records), envelope=Envelope()))
