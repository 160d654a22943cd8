"""Which peers are at hand, and which of their trials answer one of pcgc's."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from pcgc.errors import MissingExtraError, OptionError
from pcgc.experiments.peers.draco import DracoTrial
from pcgc.experiments.peers.gpcc import GpccTrial
from pcgc.experiments.trials import Trial
from pcgc.geometry.grid import Grid
from pcgc.runtime.atomic import PathLike

LOSSLESS = "lossless"  # the setting that keeps every voxel
OCTREE_SCALES = (0.125, 0.25, 0.5, 0.75, 0.875, 0.9375)
TRISOUP_NODES = (5, 4, 3, 2)
DRACO_SCALES = (0.125, 0.25, 0.5, 0.75)  # a coarser grid is its only lossy tool


@dataclass(frozen=True)
class Peers:
    tmc3: Path | None = None
    draco: bool = False
    missing: dict[str, str] = field(default_factory=dict)  # each with its remedy
    octree_scales: Sequence[float] = OCTREE_SCALES
    trisoup_nodes: Sequence[int] = TRISOUP_NODES
    draco_scales: Sequence[float] = DRACO_SCALES

    def lossless_on(self, grid: Grid) -> list[Trial]:
        """For a stream that keeps every voxel of `grid`."""
        trials: list[Trial] = [GpccTrial(LOSSLESS, grid, self.tmc3)] if self.tmc3 else []
        return [*trials, DracoTrial(LOSSLESS, grid)] if self.draco else trials

    def lossy_on(self, grid: Grid) -> list[Trial]:
        """For a stream of the autoencoder, which began with the voxels of `grid`."""
        trials: list[Trial] = []
        if self.tmc3:
            trials += [GpccTrial(f"scale={scale}", grid, self.tmc3, scale=scale) for scale in self.octree_scales]
            trials += [GpccTrial(f"node={node}", grid, self.tmc3, node=node) for node in self.trisoup_nodes]
        if self.draco:
            trials += [DracoTrial(f"scale={scale}", grid.scaled(scale)) for scale in self.draco_scales]
        return trials


def find_peers(tmc3: PathLike | None) -> Peers:
    program = shutil.which(tmc3 or "tmc3") or (tmc3 and shutil.which(Path(tmc3).absolute()))
    if tmc3 and not program:
        raise OptionError(f"--tmc3 {os.fspath(tmc3)} is not an executable file")
    draco = find_spec("DracoPy") is not None
    missing = {} if program else {"G-PCC": "there is no tmc3 on PATH; name one with --tmc3"}
    missing |= {} if draco else {"Draco": str(MissingExtraError("it", "draco"))}
    return Peers(Path(program).absolute() if program else None, draco, missing)
