"""The encoder's choices for lossy colour. A stream states what it needs of them, so they may change."""

# The quantiser's step for each quality, of 255.
STEPS = (60.0, 40.0, 26.0, 16.0, 10.0, 7.8, 6.0, 4.5, 3.2)
LAMBDA = 370  # the squared error that a bit is worth, in 1/1024 of a squared step
CHROMA_GAIN = 60  # in 1/64: below that, chroma is coded more coarsely than luma
OWN_WEIGHT = 0.5  # of the colour that is nearest to a decoded voxel, against each colour that it is nearest to
