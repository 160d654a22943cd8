"""The networks' kernel as it is written for NEON, compiled for whichever processor runs the tests."""

from pcgc.kernels import assembly
from pcgc.nets.backends.kernel_source import source_for

NEON = assembly(lambda instructions: source_for("neon"))
