"""What marks a stream, and how large things may be. Free of numpy, so that quick commands can import it."""

# The formats fix these.
MAGIC = b"\x89PCG"
FORMAT_VERSION = 3  # the one that is written
MODEL_HASH_BYTES = 4
CODERS = ("constriction", "torchac")

MAX_POINTS = 2**36  # records in a file
MAX_VOXELISED_POINTS = 2**28  # in a cloud that becomes tiles of voxels, which is held whole
MAX_TILE_VOXELS = 2**23
MAX_CHUNK_RECORDS, MAX_CHUNK_BYTES = 2**20, 2**27
MAX_FIELDS, MAX_RECORD_BYTES = 2**14, 2**20
MAX_ENVELOPE_BYTES, MAX_CRS_BYTES = 2**31, 2**21
MAX_VOXEL_INDEX = 2**51  # either side of zero; float64 then holds every half voxel
MAX_DECIMALS = 22  # float64 holds 10**22 exactly
SMALLEST_LENGTH, LARGEST_LENGTH = 1e-100, 1e100  # of a voxel or an offset, so that no square or product leaves float64
MAX_GROWTH = 8**3  # decoded voxels for each input point: a whole skeleton cell
CUBE_SIZES = range(8, 1025, 8)  # whole skeleton cells

# These belong to the options, and no stream depends on them.
QUALITIES = range(1, 10)
LEVELS_OF_DETAIL = range(33)
LEAST_SCALE = 1e-9
DEFAULT_QUALITY = 5
LOSSLESS = "lossless"  # as a colour quality
DEFAULT_CUBE_SIZE = 64
MOST_LOST_RECORDS = 300_000  # by one fault: a stream with more has a spare header
STREAM_SUFFIX = ".pcgc"
