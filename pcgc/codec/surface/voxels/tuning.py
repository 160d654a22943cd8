"""What only the encoder uses. These may be tuned at any time, and every stream still decodes.

Every other constant in this package belongs to the format, and tests/golden holds it.
"""

# The tables go by the mode's depth, and were chosen on validation shapes.
# How many cells the synthesis keeps, in percent of the true ones, for each level from the finest.
KEPT_PERCENT = {1: (100,), 2: (100, 102), 3: (100, 100, 100)}
# A skeleton cell with so few voxels is pruned. At the lesser depths, that costs a clean surface more than it saves.
PRUNED_VOXELS = {3: 4}
# How many voxels a cube's shift must put right to be worth its bits. A bit mends more where the rate is lower.
# At depth 3 few voxels are exactly in place, so a shift that counts them would empty whole cubes of a good surface.
VOXELS_PER_TEN_BITS = {1: 2, 2: 8, 3: 10**6}

# D1 is the worse of two directions. More voxels lower the true ones' error, and raise that of the decoded ones.
TOLERATED_IMBALANCE = 1.02  # of their mean squared errors; below it, a second try would gain under 0.05 dB
IMBALANCE_FOR_A_VOXEL = {1: 0.75, 2: 0.85, 3: 1.3}  # the squared error that one more voxel takes off their difference
LARGEST_REBALANCE = 0.2  # of the voxels, so that a few far points cannot thicken the whole surface
