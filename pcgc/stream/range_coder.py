"""The range coder of the voxel coder's sections, as docs/format-voxels.md defines it.

Two implementations read and write the same bytes. constriction starts faster, but has no wheel for some platforms.
"""

try:
    from pcgc.stream.range_constriction import RangeReader, RangeWriter
except ImportError:
    from pcgc.stream.range_kernels import RangeReader, RangeWriter  # type: ignore[assignment]

__all__ = ["RangeReader", "RangeWriter"]
