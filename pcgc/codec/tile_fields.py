"""The fields of a tile's voxels: which record each gets, its lossy colours and normals, and all the rest."""

from collections.abc import Callable
from dataclasses import dataclass

from pcgc.arrays import Ints, Records
from pcgc.codec.frames import Content
from pcgc.codec.lossy_fields import LossyFields
from pcgc.codec.options import EncodeOptions
from pcgc.codec.plan import Plan
from pcgc.codec.statistics import Statistics
from pcgc.codec.tile_records import encode_tile_records
from pcgc.codec.voxel_records import VoxelRecords
from pcgc.layout import Layout
from pcgc.nets.colour import ColourModel
from pcgc.runtime.threads import Workers
from pcgc.stream.header import FrameSection, Sections


@dataclass(frozen=True)
class TileFields:
    source: VoxelRecords
    lossy: LossyFields
    fast: bool
    dense: bool

    @staticmethod
    def of(
        statistics: Statistics, plan: Plan, options: EncodeOptions, model: ColourModel | None, workers: Workers
    ) -> "TileFields":
        assert statistics.cloud and plan.grid
        lossy = LossyFields.of(model, plan.rounds_normals, options.device, workers)
        return TileFields(
            VoxelRecords(statistics.cloud, plan.grid, workers), lossy, options.fast, statistics.is_dense(plan.grid)
        )

    def encode(self, geometry: Content, plan: Plan, rows: Ints, true: Ints | None) -> tuple[Sections, Content]:
        """The sections, and the content as it will be decoded.

        `rows` are those of the tile's `true` voxels among the cloud's; or without them, those of its voxels' records.
        """
        source, voxels, layout = self.source, _voxels_of(geometry), self.source.cloud.layout
        if true is None:
            records = source.records[rows]
        else:
            records = source.blended(voxels, true, rows) if plan.colour_step else source.nearest(voxels)
        left, colours, decoded = self.lossy.take_out(records, layout, voxels, plan.colour_step)
        sections = encode_tile_records(voxels, left, layout, source.workers, fast=self.fast, dense=self.dense)
        return sections | {FrameSection.COLOURS: colours}, Content(voxels, decoded)


def decode_fields(
    geometry: Content,
    sections: Sections,
    layout: Layout,
    lossy: LossyFields,
    workers: Workers,
    read: Callable[[Ints, Sections, Layout, Workers], Records],
) -> Content:
    voxels = _voxels_of(geometry)
    records = read(voxels, sections, layout, workers)
    lossy.put_back(records, layout, lambda: voxels, sections[FrameSection.COLOURS])
    return Content(voxels, records)


def _voxels_of(geometry: Content) -> Ints:
    assert geometry.voxels is not None
    return geometry.voxels.astype("<i8", copy=False)
