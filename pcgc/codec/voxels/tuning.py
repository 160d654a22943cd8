"""What only the encoder uses. These may be tuned at any time, and every stream still decodes.

Every other constant in this package belongs to the format, and tests/golden holds it.
"""

# Both go by the mode's depth, and were chosen on validation shapes.
# How many cells the synthesis keeps, in percent of the true ones, for each level from the finest.
KEPT_PERCENT = {1: (100,), 2: (100, 102), 3: (110, 120, 112)}
# How many voxels a cube's shift must put right to be worth its bits. A bit mends more where the rate is lower.
VOXELS_PER_TEN_BITS = {1: 2, 2: 8, 3: 45}
