"""Find the smallest stream among the plans, without encoding those that cannot win."""

from collections.abc import Iterable
from dataclasses import replace

from pcgc.cloud import Cloud
from pcgc.codec.plan.planner import Candidates
from pcgc.codec.plan.plans import Arrangement
from pcgc.codec.plan.selection import most_loaded
from pcgc.codec.plan.trials import Trial, TrialEncoder
from pcgc.geometry.sampling import central_patch
from pcgc.geometry.statistics import Statistics
from pcgc.layout import Envelope
from pcgc.runtime.progress import unreported
from pcgc.stream.header import Flag

SAMPLE_RECORDS = 12_000
SAMPLE_MARGIN = 1.1  # a plan that is this much larger on a sample is not encoded whole
FEW_CORRECTIONS = 0.1  # of the geometry's bytes: a finer mode would cost more than it saves of them
# The autoencoder always beats keeping every voxel, unless the cloud is small or its skeleton shows it to be regular.
FEW_VOXELS = 50_000
REGULAR_BPP = 0.015


def smallest(encoder: TrialEncoder, plans: Iterable[Candidates]) -> Trial:
    trials: list[Trial] = []
    settled = False  # on a mode of the autoencoder
    for candidates in plans:
        if settled and candidates[0].mode is not None:
            continue
        trials += map(encoder.encode, _shortlist(encoder, candidates))
        last = trials[-1]
        geometry_bytes = last.size - last.field_bytes.total() - last.parts["colours"] - last.parts["normals"]
        if last.plan.mode is not None and last.parts["corrections"] <= FEW_CORRECTIONS * geometry_bytes:
            settled = True
            if last.voxels > FEW_VOXELS and 8 * last.parts["skeleton"] > REGULAR_BPP * last.voxels:
                break
    best = min(trials, key=lambda trial: trial.size)
    if Flag.EXACT | Flag.IN_ORDER in best.header.flags and not best.plan.raw:
        return encoder.encode(replace(best.plan, raw=True))  # an exact stream owes the signs of its zeros too
    return best


def _shortlist(encoder: TrialEncoder, candidates: Candidates) -> Candidates:
    if len(candidates) == 1 or encoder.statistics.layout.count <= 2 * SAMPLE_RECORDS:
        return candidates
    in_order = all(plan.arrangement == Arrangement.IN_ORDER for plan in candidates)
    sample = Statistics(_sample(encoder.statistics, in_order))
    if not sample.box.points:
        return candidates
    sampler = replace(encoder, statistics=sample, progress=unreported)
    sizes = [sampler.encode(plan).size for plan in candidates]
    likely = [plan for plan, size in zip(candidates, sizes, strict=True) if size <= SAMPLE_MARGIN * min(sizes)]
    # A patch cuts a sweep's rings, and so understates a plan that costs little beside the voxel coder.
    return [plan for plan in candidates if plan in likely or plan.arrangement == Arrangement.DISTINCT]


def _sample(statistics: Statistics, in_order: bool) -> Cloud:
    """A run of records if every plan keeps their order, and otherwise a patch, which is fair to an octree."""
    layout = statistics.layout
    records = statistics.cloud.records if statistics.cloud else next(statistics.source.chunks(most_loaded(layout)))
    if in_order:
        width = layout.width or 1
        start, rows = len(records) // 2 // width * width, max(SAMPLE_RECORDS // width, 1)
        records = records[start : start + rows * width]
    else:
        cloud = statistics.cloud or Cloud(records, layout).frozen()
        records = records[cloud.is_point.nonzero()[0][central_patch(cloud.points, SAMPLE_RECORDS, statistics.units)]]
    return Cloud(records, replace(layout, count=len(records), envelope=Envelope()))
