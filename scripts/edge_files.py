"""Small synthetic files for each way of rebuilding a file's own bytes. Each function writes the file it is given."""

import struct
from pathlib import Path

import edge_clouds as clouds
import numpy as np

from pcgc.io.pcd import lzf_matches

_ROWS = np.random.default_rng(0).integers(1, 50, (600, 3)).astype("<f4") / 8
_PCD_HEAD = b"VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nPOINTS 600\nDATA binary_compressed\n"


def indexed_survey(path: Path) -> None:
    """LAZ without layers, and with bytes after its table of chunks."""
    clouds.geographic_survey(path)
    path.write_bytes(path.read_bytes() + b"LASX" + bytes(range(50)))


def stored_arrays(path: Path) -> None:
    np.savez(path, pose=np.eye(4), points=_ROWS, label=np.arange(len(_ROWS), dtype="<u2") % 7)


def deflated_arrays(path: Path) -> None:
    np.savez_compressed(path, points=_ROWS)


def compressed_by_pcl(path: Path) -> None:
    _write_compressed(path, lzf_matches.PCL)


def compressed_by_liblzf(path: Path) -> None:
    _write_compressed(path, lzf_matches.LIBLZF)


def every_notation(path: Path) -> None:
    """With decimal commas, padding, quotes, missing values and one odd cell."""
    lines = ["x;y;z;plain;scientific;general;significant;trimmed;single;note"]
    for row, (x, y, z) in enumerate(_ROWS[:100].tolist()):
        size = x / 7 * float(f"1e{row % 9 - 6}")
        cells = [f"{x:+.3f}", f"{y:08.3f}", f"{z:9.{3 + (row == 50)}f}", repr(size) if row % 9 else ""]
        cells += [f"{size:.4E}".replace("E-", "E-0").replace("E+", "E+0"), f"{size:<12g}", f"{size:#.4g}"]
        cells += [f"{size:.7f}".rstrip("0").rstrip("."), repr(float(str(np.float32(size)))), ("peg", '"a;b"')[row % 2]]
        lines.append(";".join(cells).replace(".", ","))
    path.write_bytes("\r\n".join(lines).encode())


def text_mesh(path: Path) -> None:
    """Its vertices have lists."""
    lines = ["ply", "format ascii 1.0", "element vertex 100", *(f"property float {axis}" for axis in "xyz")]
    lines += ["property list uchar int seen", "element face 1", "property list uchar int vertex_indices", "end_header"]
    lines += [f"{x:g} {y:g} {z:g} 1 {row}" for row, (x, y, z) in enumerate(_ROWS[:100].tolist())]
    path.write_bytes("\n".join([*lines, "3 0 1 2 \n"]).encode())


def rotated_scan(path: Path) -> None:
    head = "10\n10\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n0.6 0.8 0 0\n-0.8 0.6 0 0\n0 0 1 0\n500 40 3 1\n0 0 0 0.5\n"
    path.write_bytes((head + "".join(f"{x:.6f} {y:.6f} {z:.6f} 0.5\n" for x, y, z in _ROWS[:99].tolist())).encode())


def _write_compressed(path: Path, writer: lzf_matches.Writer) -> None:
    block = lzf_matches.compress(_ROWS.T.tobytes(), writer)
    path.write_bytes(_PCD_HEAD + struct.pack("<II", len(block), _ROWS.nbytes) + block)
