"""Writing LAS and LAZ."""

from typing import Any, BinaryIO

import laspy
import lazrs
import numpy as np
from laspy.vlrs.vlrlist import VLRList

from pcgc.arrays import Floats
from pcgc.errors import OutputError
from pcgc.io.precision import chunks, fewest_decimals, short_decimals
from pcgc.layout import LasFrame
from pcgc.stream import las_crs

_INT32 = np.iinfo(np.int32)
_MAX_RECORD_BYTES = 0xFFFF  # longer ones must be extended records, which came with LAS 1.4
_WKT_RECORD = ("LASF_Projection", 2112)
_GEOTIFF_RECORD = ("LASF_Projection", 34735)


def write(file: BinaryIO, points: Floats, tolerance: float, frame: LasFrame | None, *, compress: bool) -> None:
    """Write the points on the grid of `frame`, or on a decimal grid that holds them within `tolerance`."""
    box = np.array([points.min(axis=0), points.max(axis=0)]) if len(points) else np.empty((0, 3))
    if frame is None:
        frame = _choose_frame(points, box, tolerance)
    elif not (np.isfinite([frame.scale, frame.offset]).all() and min(frame.scale) > 0 and _fits(box, frame)):
        raise OutputError(f"LAS's 32-bit integers cannot hold the points at scale {frame.scale}, offset {frame.offset}")
    header, extended_records = _header(frame)
    try:
        with laspy.LasWriter(file, header, compress, laspy.LazBackend.Lazrs, closefd=False) as writer:
            for chunk in chunks(points):
                records = laspy.PackedPointRecord.zeros(len(chunk), header.point_format)
                records["X"], records["Y"], records["Z"] = _steps(chunk, frame).astype(np.int32).T
                # Return 0 is invalid, and tools that keep first or last returns would drop every point.
                records["return_number"] = records["number_of_returns"] = np.ones(len(chunk), dtype=np.uint8)
                writer.write_points(records)
            if extended_records:
                writer.write_evlrs(extended_records)
    except (laspy.LaspyException, lazrs.LazrsError) as error:
        raise OutputError(str(error)) from None


def _steps(points: Floats, frame: LasFrame) -> Floats:
    with np.errstate(over="ignore"):
        steps: Floats = np.rint((points - frame.offset) / frame.scale)
    return steps


def _fits(box: Floats, frame: LasFrame) -> bool:
    steps = _steps(box, frame)
    return bool(((steps >= _INT32.min) & (steps <= _INT32.max)).all())


def _choose_frame(points: Floats, box: Floats, tolerance: float) -> LasFrame:
    """Prefer the points' own decimals to rounding them, and no offset to one."""
    # 3 × 0.1 is not 0.3 in float64, yet both stand for the same decimal.
    noise = 2 * float(np.spacing(np.abs(box).max(initial=0.0)))
    x, y, z = np.rint((box / 2).sum(axis=0)).tolist()
    for decimals in (short_decimals(points, noise), fewest_decimals(points, max(tolerance, noise))):
        if decimals is not None:
            scale = 1 / 10**decimals
            for offset in ((0.0, 0.0, 0.0), (x, y, z)):
                if _fits(box, frame := LasFrame((scale, scale, scale), offset)):
                    return frame
    raise OutputError(
        f"LAS's 32-bit integers cannot hold points from {box.min():g} to {box.max():g} "
        f"{f'within {tolerance:g}' if tolerance else 'exactly'}; write .ply or .npy instead"
    )


def _header(frame: LasFrame) -> tuple[Any, Any]:
    """Return the header and the extended records: LAS 1.2, which every tool reads, unless the CRS needs 1.4."""
    records, selects_wkt = las_crs.unpack(frame.crs)
    kinds = {(record.user, record.record_id) for record in records}
    selects_wkt = selects_wkt or (_WKT_RECORD in kinds and _GEOTIFF_RECORD not in kinds)
    plain, extended = VLRList(), VLRList()
    for user, record_id, data in records:
        (plain if len(data) <= _MAX_RECORD_BYTES else extended).append(laspy.VLR(user, record_id, record_data=data))
    header = laspy.LasHeader(version="1.4" if selects_wkt or extended else "1.2", point_format=6 if selects_wkt else 0)
    header.global_encoding.wkt = selects_wkt
    header.generating_software = "pcgc"
    header.scales, header.offsets = np.array(frame.scale, dtype=np.float64), np.array(frame.offset, dtype=np.float64)
    header.vlrs.extend(plain)
    return header, extended
