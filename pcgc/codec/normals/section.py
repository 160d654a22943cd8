"""A tile's normals, to a section and back. They are (N, 3), and zero where the section has none."""

import numpy as np

from pcgc.arrays import Floats, Ints
from pcgc.codec.normals.planes import surroundings_of
from pcgc.codec.normals.prediction import REGRESSORS, WEIGHT_SETS, code_normals
from pcgc.codec.normals.tolerance import PITCH_BITS, lattice_pitch
from pcgc.entropy.bitstream import Bitstream
from pcgc.entropy.decisions import new_biases
from pcgc.kernels.simd import LANES
from pcgc.runtime.threads import Workers
from pcgc.stream import wire

_RUN = 1 << 16  # voxels at most; each run is coded on its own, by one thread
_PITCHES = range(1 << 8, 1 << PITCH_BITS)


def encode_normals(normals: Floats, voxels: Ints, tolerance: float, workers: Workers) -> tuple[bytes, Floats]:
    """The section, and what it decodes to."""
    runs, pitch, decoded = _runs(len(voxels)), lattice_pitch(tolerance), np.empty_like(normals)
    blocks = [b""] * len(runs)

    def encode(run: int) -> None:
        rows = runs[run]
        bitstream, decoded[rows] = Bitstream.written(
            [4 * _RUN], lambda bitstream: _code(bitstream, voxels[rows], pitch, normals[rows].copy())
        )
        (blocks[run],) = bitstream.sections()

    workers.each_piece(encode, range(len(runs)))
    return wire.unsigned(pitch) + b"".join(wire.unsigned(len(block)) + block for block in blocks), decoded


def decode_normals(section: bytes, voxels: Ints, workers: Workers) -> Floats:
    reader, runs, normals = wire.Reader(section), _runs(len(voxels)), np.zeros((len(voxels), 3))
    if (pitch := reader.unsigned()) not in _PITCHES:
        raise wire.malformed("the pitch of its normals is out of range")
    bitstreams = [Bitstream.reader(reader, [reader.take(reader.unsigned())]) for _ in runs]

    def decode(run: int) -> None:
        _code(bitstreams[run], voxels[runs[run]], pitch, normals[runs[run]])

    workers.each_piece(decode, range(len(runs)))
    return normals


def _runs(count: int) -> list[slice]:
    runs = -(-count // _RUN)
    return [slice(count * run // runs, count * (run + 1) // runs) for run in range(runs)]


def _code(bitstream: Bitstream, voxels: Ints, pitch: int, normals: Floats) -> Floats:
    voxels = np.ascontiguousarray(voxels, np.int64)
    room = np.zeros((len(voxels), LANES), np.int32), np.zeros((WEIGHT_SETS, REGRESSORS), np.int64)
    code_normals(bitstream.coder, new_biases(), voxels, surroundings_of(voxels), pitch / 2**PITCH_BITS, normals, *room)
    return normals
