"""From whatever `write` is given to the records that a writer takes."""

from dataclasses import replace
from typing import cast

from numpy.typing import ArrayLike

from pcgc.arrays import Floats
from pcgc.cloud import Cloud, Pieces, Source, all_chunks, positions_of, with_axes
from pcgc.errors import InputError, OutputError
from pcgc.io.arrays import cloud_from_array
from pcgc.io.precision import fewest_decimals, short_decimals, storage_type
from pcgc.io.suffixes import TABLE_SUFFIXES
from pcgc.layout import Fit, LasFrame, Layout


def source_of(points: ArrayLike | Source, suffix: str, las: LasFrame | None, tolerance: float) -> Source:
    source: Source
    if isinstance(points, Cloud):
        source = points.frozen()
    elif isinstance(getattr(points, "layout", None), Layout):
        source = cast("Source", points)
    else:
        try:
            source = cloud = cloud_from_array(cast("ArrayLike", points)).frozen()
        except InputError as error:
            raise OutputError(str(error)) from None
        keeps_padding = cloud.layout.other_fields and suffix == ".npy"
        if not (cloud.extras or cloud.layout.width or keeps_padding):
            if cloud.skipped:
                raise OutputError("some coordinates are NaN, infinite or masked")
            return _bare(cloud.points, suffix, las, tolerance, cloud.layout.geographic)
    return _in_frame(source, las) if las and las != source.layout.las and suffix in (".las", ".laz") else source


def _bare(positions: Floats, suffix: str, las: LasFrame | None, tolerance: float, geographic: bool) -> Cloud:
    """With no more bits or digits than the tolerance needs."""
    if suffix in TABLE_SUFFIXES and short_decimals(positions) is None:
        decimals = fewest_decimals(positions, tolerance)
        positions = positions if decimals is None else positions.round(decimals)
    cloud = Cloud.of_points(positions, las, geographic=geographic)
    if suffix not in (".ply", ".pcd"):
        return cloud
    layout = cloud.layout.with_axis_type(storage_type(positions, tolerance))
    return Cloud(with_axes(None, layout, positions), layout)


def _in_frame(source: Source, las: LasFrame) -> Source:
    """With positions as its axes, since integers would be taken for steps of the new frame."""
    old = source.layout
    new = replace(old.with_axis_type("<f8").with_fit(Fit.SAME_ROWS), las=las)
    return Pieces(new, lambda: (with_axes(chunk, new, positions_of(chunk, old)) for chunk in all_chunks(source)))
