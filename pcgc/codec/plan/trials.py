"""A trial encode: the whole stream of one plan, which waits in a temporary file until it is chosen."""

import os
import shutil
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import IO

from pcgc.codec.describe import bytes_by_part
from pcgc.codec.frames import CodedFrames
from pcgc.codec.options import EncodeOptions
from pcgc.codec.plan import slack
from pcgc.codec.plan.extras import Extras
from pcgc.codec.plan.plans import Arrangement, Plan
from pcgc.colours import white_of
from pcgc.geometry.statistics import Statistics
from pcgc.layout import Envelope, Fit, Layout
from pcgc.limits import DEFAULT_CUBE_SIZE
from pcgc.runtime.progress import Progress
from pcgc.runtime.threads import Workers
from pcgc.stream import container, wire
from pcgc.stream.header import Flag, Header, Tile
from pcgc.stream.original import Original

_COPIED_BYTES = 1 << 20


@dataclass(frozen=True)
class Trial:
    plan: Plan
    header: Header
    packed_headers: tuple[bytes, bytes]  # before the frames, and after them
    frames: IO[bytes]
    size: int  # of the whole stream
    parts: Counter[str]  # bytes, as `info` gives them
    field_bytes: Counter[str]
    voxels: int  # distinct, on the plan's grid; or all the points, where none merge
    decoded_points: int
    max_error: float
    max_normal_error: float
    model: str | None

    @property
    def bpp(self) -> float:
        return 8 * self.size / max(self.header.input_points, 1)

    def with_original(self, original: Original, blocks: IO[bytes]) -> "Trial":
        """With the patch's blocks, which `blocks` gives in turn, after the frames."""
        header = replace(self.header, original=original)
        self.frames.seek(0, os.SEEK_END)
        for number, size in enumerate(original.patch_sizes, header.first_patch_block):
            self.frames.write(container.pack_body(blocks.read(size), number))
        packed = container.pack_headers(header)
        return replace(self, header=header, packed_headers=packed, size=sum(map(len, packed)) + self.frames.tell())

    def write(self, output: IO[bytes]) -> None:
        header, spare = self.packed_headers
        output.write(header)
        self.frames.seek(0)
        shutil.copyfileobj(self.frames, output, _COPIED_BYTES)
        output.write(spare)


@dataclass(frozen=True)
class TrialEncoder:
    statistics: Statistics
    options: EncodeOptions
    workers: Workers
    progress: Progress
    new_file: Callable[[], IO[bytes]]
    source_size: int = 0  # of the file, if the records are a file's

    def encode(self, plan: Plan) -> Trial:
        coded, file = self._coded(plan), self.new_file()
        frames, sizes = [], []
        parts, field_bytes = Counter[str](), Counter[str]()
        error, angle, points, extras = 0.0, 0.0, 0, Extras()
        for number, each in enumerate(self.progress(coded.frames, coded.total)):
            sizes.append(file.write(container.pack_frame(each.sections, number)) - wire.CHECKSUM_BYTES)
            frames.append(each.frame)
            extras.add(each)
            in_parts, in_fields = bytes_by_part(each.frame, each.sections, self.statistics.layout)
            parts.update(in_parts)
            field_bytes.update(in_fields)
            error, angle, points = max(error, each.error), max(angle, each.normal_error), points + each.points

        cube_size = coded.voxel_coding.cube_size if coded.voxel_coding else DEFAULT_CUBE_SIZE
        records = sum(frame.records for frame in frames)
        flags = self._flags(plan, coded, error == 0, cube_size)
        if any(isinstance(frame, Tile) and frame.repeats for frame in frames):
            flags |= Flag.REPEATS
        layout = replace(self._layout(plan, flags, cube_size), count=records, white=white_of(self.statistics.source))
        input_points = points if coded.voxels is None else self.statistics.box.points
        header = Header(flags, input_points, layout, plan.grid, coded.voxel_coding, frames, sizes)
        header = replace(header, colour_model=coded.colour_model, rounded_normals=plan.rounded_normals(layout))
        if error and plan.grid:
            error += slack.slack_of(self.statistics, plan.grid, cube_size)
        catalogue = extras.catalogue(header, self.statistics, error, self.source_size)
        header = replace(header, catalogue=catalogue, preview=extras.write_preview(coded, file))
        packed = container.pack_headers(header)
        size, voxels = sum(map(len, packed)) + file.tell(), points if coded.voxels is None else coded.voxels
        return Trial(plan, header, packed, file, size, parts, field_bytes, voxels, points, error, angle, coded.model)

    def _coded(self, plan: Plan) -> CodedFrames:
        # Each coder is imported on first use, so that neither waits for the other.
        if plan.in_tiles:
            from pcgc.codec.surface.encoder import encode_tiles

            return encode_tiles(self.statistics, plan, self.options, self.workers)
        from pcgc.codec.chunks.encoder import encode_chunks

        return encode_chunks(self.statistics, plan, self.options, self.workers)

    def _flags(self, plan: Plan, coded: CodedFrames, exact: bool, cube_size: int) -> Flag:
        statistics, grid = self.statistics, None if plan.raw else plan.grid
        narrows = grid is not None and grid.fits_float32(slack.reach_of(statistics, grid, cube_size))
        unmerged = coded.voxels is None or (plan.keeps_voxels and coded.voxels == statistics.box.points)
        holds = {
            Flag.EXACT: exact,
            Flag.FITS_FLOAT32: grid and narrows and (grid.is_whole or grid.single or not exact),
            Flag.EVERY_RECORD: unmerged and (not plan.in_tiles or statistics.box.points == statistics.layout.count),
            Flag.IN_ORDER: plan.arrangement == Arrangement.IN_ORDER,
            Flag.RAW_AXES: plan.raw,
            Flag.GEOGRAPHIC: statistics.layout.geographic,
        }
        return Flag(sum(flag for flag, held in holds.items() if held))

    def _layout(self, plan: Plan, flags: Flag, cube_size: int) -> Layout:
        """Of the decoded cloud."""
        layout = self.statistics.layout
        if plan.grid and not plan.raw:
            if self.options.geometry_only:
                layout = layout.with_axis_type("<f4" if Flag.EXACT | Flag.FITS_FLOAT32 in flags else "<f8")
            elif Flag.EXACT not in flags:
                layout = slack.layout_on(plan.grid, self.statistics, cube_size)
        if plan.arrangement == Arrangement.IN_ORDER:
            is_exact = plan.raw and not (plan.colour_step or plan.normal_tolerance)
            return layout if is_exact else layout.with_fit(Fit.SAME_ROWS)
        # A header that only lists the fields can be made again, and would be a large share of a surface's stream.
        needs_header = layout.envelope.holds or (layout.las and layout.envelope.head)
        if plan.arrangement in (Arrangement.VOXELS, Arrangement.DISTINCT) and not needs_header:
            return replace(layout, envelope=Envelope())
        return layout.with_fit(Fit.OTHER_ROWS)
