"""What the encoder gives back."""

from dataclasses import dataclass

from pcgc.codec.planning import Plan


@dataclass(frozen=True)
class Encoded:
    stream: bytes
    points: int  # in the input, duplicates included
    voxels: int  # distinct, on the plan's grid
    decoded_points: int
    max_error: float  # in the input's units; never below the two-way worst distance
    model: str
    plan: Plan
    correction_bytes: int
    fingerprints: tuple[int, ...]  # of each tile's decoded voxels

    @property
    def bpp(self) -> float:
        """Bits for each input point; 0 if there are none."""
        return 8 * len(self.stream) / self.points if self.points else 0.0
