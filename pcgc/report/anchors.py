"""Published points: read them, and tell which hold for a cloud."""

import csv
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pcgc.errors import InputError
from pcgc.io.walking import cloud_stem
from pcgc.report.rows import CloudResults
from pcgc.runtime.atomic import PathLike

SHIPPED_FILE = Path(__file__).with_name("published.csv")
_NEEDED_COLUMNS = ("codec", "cloud", "bpp", "d1_psnr")


@dataclass(frozen=True)
class Published:
    codec: str
    cloud: str
    bpp: float
    d1_psnr: float | None  # infinite if lossless
    d2_psnr: float | None
    peak: float | None  # None: the cloud's default
    points: float | None  # of the cloud that was meant
    source: str

    @property
    def lossless(self) -> bool:
        return self.d1_psnr == math.inf


def read_anchors(files: Sequence[PathLike], *, shipped: bool) -> list[Published]:
    """The user's points, and the shipped ones for every other codec and cloud."""
    own = [point for file in files for point in _read(file)]
    covered = {(point.codec, point.cloud) for point in own}
    return [
        point for point in (_read(SHIPPED_FILE) if shipped else ()) if (point.codec, point.cloud) not in covered
    ] + own


def anchors_for(cloud: CloudResults, anchors: Sequence[Published]) -> tuple[list[Published], list[str]]:
    """The points that hold for the cloud, and why others of its name do not."""
    if not cloud.facts:
        return [], []
    names = {cloud.name, cloud.source.path.name, cloud_stem(cloud.source.path)}
    kept, left_out = [], dict[str, dict[str, None]]()
    for point in (point for point in anchors if point.cloud in names):
        peak = point.peak or cloud.facts.default_peak
        if point.points not in (None, cloud.facts.points):
            reason = f"they are for a cloud of {point.points:,.0f} points, and this has {cloud.facts.points:,}"
        elif peak != cloud.peak and not point.lossless:
            stated = f"they are at peak {peak:.10g}" if point.peak else "they state no peak"
            reason = f"{stated}, and this report is at {cloud.peak:.10g}"
        else:
            kept.append(point)
            continue
        left_out.setdefault(reason, {})[point.codec] = None
    return kept, [f"published points of {', '.join(codecs)} are left out: {why}" for why, codecs in left_out.items()]


def _read(file: PathLike) -> list[Published]:
    try:
        with Path(file).open(encoding="utf-8-sig", newline="") as text:
            reader = csv.DictReader(text, restval="", skipinitialspace=True)
            if lacking := [name for name in _NEEDED_COLUMNS if name not in (reader.fieldnames or ())]:
                raise ValueError(f"it has no column '{lacking[0]}'; it needs {', '.join(_NEEDED_COLUMNS)}")
            return [_point(cells, reader.line_num, Path(file).name) for cells in reader]
    except OSError as error:
        cause = error.strerror
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text"
    except (ValueError, csv.Error) as error:
        cause = str(error)
    raise InputError(f"cannot read the anchors in {os.fspath(file)}: {cause}")


def _point(cells: Mapping[str, str], line: int, file_name: str) -> Published:
    def number(column: str) -> float | None:
        if not (cell := cells.get(column, "").strip()):
            return None
        try:
            value = float(cell)
        except ValueError:
            value = math.nan
        if not (value > -math.inf if column.endswith("psnr") else 0 < value < math.inf):
            raise ValueError(f"line {line} has {cell!r} for {column}")
        return value

    codec, cloud, bpp = cells["codec"].strip(), cells["cloud"].strip(), number("bpp")
    if not (codec and cloud and bpp):
        raise ValueError(f"line {line} lacks its codec, cloud or bpp")
    d1_psnr = math.inf if cells.get("mode") == "lossless" else number("d1_psnr")
    source = ", ".join(cell for name, cell in cells.items() if name and name.startswith("source") and cell)
    return Published(
        codec, cloud, bpp, d1_psnr, number("d2_psnr"), number("peak"), number("points"), source or file_name
    )
