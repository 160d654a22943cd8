"""What marks a stream, and how large things may be. Free of numpy, so that quick commands can import it."""

MAGIC = b"\x89PCG"
FORMAT_VERSION = 1
MODEL_HASH_BYTES = 4

MAX_POINTS = 2**28
MAX_TILE_VOXELS = 2**23
MAX_VOXEL_INDEX = 2**51  # either side of zero; float64 then holds every half voxel
SMALLEST_LENGTH, LARGEST_LENGTH = 1e-100, 1e100  # of a voxel or an offset, so that no square or product leaves float64
MAX_GROWTH = 8**3  # decoded voxels for each input point: a whole skeleton cell
CUBE_SIZES = range(8, 1025, 8)  # whole skeleton cells
QUALITIES = range(1, 10)
LEVELS_OF_DETAIL = range(33)
LEAST_SCALE = 1e-9

DEFAULT_QUALITY = 5
DEFAULT_CUBE_SIZE = 64
CODERS = ("constriction", "torchac")
