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


def _write_compressed(path: Path, writer: lzf_matches.Writer) -> None:
    block = lzf_matches.compress(_ROWS.T.tobytes(), writer)
    path.write_bytes(_PCD_HEAD + struct.pack("<II", len(block), _ROWS.nbytes) + block)
