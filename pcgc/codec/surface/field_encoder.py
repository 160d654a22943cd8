"""The fields of a tile's voxels: which record each gets, its lossy colours and normals, and all the rest."""

from dataclasses import dataclass

from pcgc.arrays import Ints, Records
from pcgc.cloud import bytes_of, with_fields
from pcgc.codec.frames import Content, run_length
from pcgc.codec.lossy_fields import LossyFields
from pcgc.codec.options import EncodeOptions
from pcgc.codec.plan.plans import Plan
from pcgc.codec.surface.places import arranged, as_given, raster_section
from pcgc.codec.surface.voxel_records import VoxelRecords
from pcgc.geometry.statistics import Statistics
from pcgc.layout import Layout
from pcgc.runtime.threads import Workers
from pcgc.stream import format_3
from pcgc.stream.header import FrameSection, Sections

_RASTER_RECORDS = 1 << 19  # twice a chunk's, since each lane of a run begins with a slice that has none above it


@dataclass(frozen=True)
class TileFields:
    source: VoxelRecords
    lossy: LossyFields
    fast: bool
    dense: bool
    normal_tolerance: float

    @staticmethod
    def of(
        statistics: Statistics, plan: Plan, options: EncodeOptions, lossy: LossyFields, workers: Workers
    ) -> "TileFields":
        assert statistics.cloud and plan.grid
        source = VoxelRecords(statistics.cloud, plan.grid, workers)
        if plan.colour_step and not plan.keeps_voxels:
            workers.meanwhile(lambda: source.colours)  # while the geometry is coded
        return TileFields(source, lossy, options.fast, statistics.is_dense(plan.grid), plan.normal_tolerance)

    def encode(self, voxels: Ints, plan: Plan, rows: Ints, true: Ints | None) -> tuple[Sections, Content, float]:
        """The sections, the content as it will be decoded, and the worst angle of its normals.

        `rows` are those of the tile's `true` voxels among the cloud's; or without them, those of its voxels' records.
        """
        source, layout = self.source, self.source.cloud.layout
        if true is None:
            records = source.records[rows]
        else:
            records = source.blended(voxels, true, rows) if plan.colour_step else source.nearest(voxels)
        split = self.lossy.split(records, layout, lambda: voxels, plan.colour_step, self.normal_tolerance)
        sections = _encode_exactly(voxels, split.left, layout, source.workers, fast=self.fast, dense=self.dense)
        return sections | split.sections, Content(voxels, split.decoded), split.normal_error


def _encode_exactly(
    voxels: Ints, records: Records, layout: Layout, workers: Workers, *, fast: bool, dense: bool
) -> Sections:
    """`records` has a row for each of the voxels. Fields that are all zero need no section."""
    if not any(bytes_of(records[field.name]).any() for field in layout.other_fields):
        return {}
    from pcgc.codec.scan.encoder import encode_records  # which lossy colours alone need not wait for

    raster = raster_section(voxels) if dense and not fast else b""
    order, places = arranged(voxels, raster)
    records = with_fields(records, layout.other_fields)[order]
    length = run_length(len(records), layout, _RASTER_RECORDS) if raster else run_length(len(records), layout)
    runs = [b""] * -(-len(records) // length)

    def encode(run: int) -> None:
        rows = slice(run * length, (run + 1) * length)
        runs[run] = encode_records(records[rows], layout, fast=fast, given=as_given(places[rows]), raster=bool(raster))

    workers.each_piece(encode, range(len(runs)))
    return {FrameSection.RECORDS: format_3.write_runs(length, runs), FrameSection.RASTER: raster}
