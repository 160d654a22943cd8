"""An evaluation from start to end: find the items, judge what is missing, score it, and write the outputs."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from pcgc import __version__
from pcgc.errors import InputError, cannot_read
from pcgc.evaluation.benchmark import Item
from pcgc.evaluation.classification import Classification, find_classification
from pcgc.evaluation.detection import Detection, find_detection
from pcgc.evaluation.export import export_originals
from pcgc.evaluation.job import ItemJob, Judging
from pcgc.evaluation.network import NetworkFile
from pcgc.evaluation.options import DETECTOR, EvaluationOptions
from pcgc.evaluation.outcome import ORIGINAL, Outcomes
from pcgc.evaluation.result import Evaluation, Failure
from pcgc.evaluation.rows import rows_of
from pcgc.evaluation.versions import Version, codec_versions, mixed_trials, versions_of
from pcgc.experiments.given import find_given
from pcgc.experiments.lineup import Lineup
from pcgc.experiments.options import checked
from pcgc.experiments.peers.available import Peers, find_peers
from pcgc.experiments.runner import run_jobs
from pcgc.experiments.store import EVALUATION, PAGE, digest_if_readable, opened_store
from pcgc.io.walking import cloud_stem
from pcgc.runtime.atomic import PathLike
from pcgc.runtime.checks import options_from
from pcgc.runtime.devices import check_device
from pcgc.runtime.processes import Fault
from pcgc.runtime.progress import Progress, unreported
from pcgc.tasks.meshes import MESH_ONLY_SUFFIXES
from pcgc.tasks.trained import TrainedNetwork

# Fewer than a report's, since each runs on hundreds of clouds.
PEER_SCALES, TRISOUP_NODES = (0.25, 0.5), (3, 2)


def evaluate(
    task: str, dataset: PathLike, output: PathLike | None = None, *, progress: Progress = unreported, **options: Any
) -> Evaluation:
    """Score a network on a data set, and on its decoded clouds. The options are those of `EvaluationOptions`."""
    chosen = options_from(EvaluationOptions, {"task": task, **options})
    checked("dataset", dataset, PathLike)
    checked("output", output, PathLike | None)
    if not chosen.scheduler:  # or else the device is the workers'
        check_device(chosen.device)
    network, benchmark = _network_and_benchmark(Path(dataset), chosen)
    runs_peers = chosen.settings() and chosen.peers and (output or chosen.tmc3 or chosen.codecs)
    peers = find_peers(chosen.tmc3) if runs_peers else Peers()
    peers = replace(peers, octree_scales=PEER_SCALES, trisoup_nodes=TRISOUP_NODES, draco_scales=PEER_SCALES)
    lineup = Lineup(chosen, peers)
    given = find_given(benchmark.items, lineup.given, _readable_stem)

    with ExitStack() as cleanup:
        store = scratch = None
        if output:
            inputs = [*chosen.models, *filter(None, [chosen.weights]), *(item.path for item in benchmark.items)]
            store = cleanup.enter_context(
                opened_store(Path(output), force=chosen.force, inputs=inputs, kind=EVALUATION)
            )
            scratch = store.scratch
        elif not chosen.scheduler:  # the parent's, so that it goes even if the workers are stopped
            scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        notes = []
        if chosen.export:
            sources = [Path(dataset), *chosen.given_folders]
            count = export_originals(benchmark.items, sources, Path(chosen.export), chosen.force, progress)
            notes.append(f"the originals of {count:,} {benchmark.noun}{'s' * (count != 1)} are in {chosen.export}")
        jobs = []
        for at, item in enumerate(benchmark.items):
            theirs = [files[at] for files in given.values()]
            jobs.append(ItemJob(Judging(item, digest_if_readable(item.path), theirs, network, lineup, scratch)))
        run_jobs(jobs, store, chosen, progress)
        lineup.mixed = mixed_trials([job.results for job in jobs], lineup)
        later = [job.again() for job in jobs]
        if any(job.steps_left() for job in later):
            run_jobs(later, store, chosen, progress)
        outcomes = [job.results for job in later]

        kept, left_out = _judged(benchmark.items, outcomes)
        benchmark = benchmark.only(kept)
        given = {name: [files[at] for at in kept] for name, files in given.items()}
        versions = versions_of([outcomes[at] for at in kept], lineup, given)
        original, *decoded = rows_of(benchmark, versions)
        result = Evaluation(
            task=task,
            weights=network.hash,
            headline=benchmark.headline,
            headings=benchmark.headings,
            noun=benchmark.noun,
            items=len(kept),
            objects=benchmark.objects(),
            object_noun=benchmark.object_noun,
            codecs=codec_versions(versions),
            points=sum(outcome.points for outcome in versions[0].sound),
            original=original,
            decoded=decoded,
            failed=left_out + _failures(benchmark.items, versions),
            reused=sum(not (first.started or second.started) for first, second in zip(jobs, later, strict=True)),
            missing_peers=lineup.peers.missing,
            notes=notes + benchmark.notes() + lineup.notes(row.codec for row in decoded),
            page=store.folder / PAGE if store else None,
        )
        if store:
            from pcgc.evaluation.outputs import write_outputs  # not above, or every worker would load matplotlib

            write_outputs(store, result, benchmark, versions)
    return result


def _network_and_benchmark(folder: Path, options: EvaluationOptions) -> tuple[NetworkFile, Classification | Detection]:
    weights = Path(options.weights) if options.weights else None
    network = TrainedNetwork(options.task, weights)
    file = NetworkFile(options.task, weights and network.path.absolute(), options.device, network.hash, __version__)
    split = os.fspath(options.split) if options.split else None
    try:
        if options.task == DETECTOR:
            return file, find_detection(folder, split, options.limit)
        return file, find_classification(folder, network.classes, split, options.limit)
    except OSError as error:
        raise cannot_read(error) from None


def _readable_stem(path: Path) -> str | None:
    return path.stem if path.suffix.lower() in MESH_ONLY_SUFFIXES else cloud_stem(path)


def _judged(items: Sequence[Item], outcomes: Sequence[Outcomes]) -> tuple[list[int], list[Failure]]:
    """The places of the items whose original was judged, and the faults of the others."""
    kept, left_out = [], []
    for at, (item, found) in enumerate(zip(items, outcomes, strict=True)):
        if isinstance(original := found[ORIGINAL], Fault):
            left_out.append(Failure(item.name, None, None, original.message))
        else:
            kept.append(at)
    if not kept:
        raise InputError(f"no cloud could be scored; the first, {left_out[0].cloud}: {left_out[0].error}")
    return kept, left_out


def _failures(items: Sequence[Item], versions: Sequence[Version]) -> list[Failure]:
    return [
        Failure(item.name, version.codec, version.setting, outcome.message)
        for version in versions
        for item, outcome in zip(items, version.outcomes, strict=True)
        if isinstance(outcome, Fault)
    ]
