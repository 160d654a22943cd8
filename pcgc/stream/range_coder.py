"""The range coder of the voxel coder's sections, as docs/format-voxels.md defines it.

Two implementations read and write the same bytes. constriction starts faster, but has no wheel for some platforms.
"""

from pcgc.errors import PcgcError
from pcgc.runtime.text import one_line

try:
    from pcgc.stream.range_constriction import RangeReader, RangeWriter
except ImportError:
    try:
        from pcgc.stream.range_kernels import RangeReader, RangeWriter  # type: ignore[assignment]
    except (ImportError, OSError) as error:  # the second is from an llvmlite whose library does not load
        cause = one_line(error)
        raise PcgcError(f"voxels need constriction or numba, and neither loads; install numba again: {cause}") from None

__all__ = ["RangeReader", "RangeWriter"]
