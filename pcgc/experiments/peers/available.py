"""Which peers are at hand, and which of their trials answer one of pcgc's."""

import os
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path

from pcgc.errors import MissingExtraError, OptionError
from pcgc.experiments.labels import PEER_LABELS
from pcgc.experiments.peers import draco, laz
from pcgc.experiments.peers.gpcc import LOSSLESS_QP, GpccTrial
from pcgc.experiments.peers.gpcc_predictive import PredictiveTrial
from pcgc.experiments.peers.tmc3 import PROGRAM
from pcgc.experiments.store import file_digest
from pcgc.experiments.traits import Traits
from pcgc.experiments.trials import LOSSLESS, Trial
from pcgc.geometry.grid import Grid
from pcgc.runtime.atomic import PathLike

# G-PCC's are those of the common test conditions.
OCTREE_SCALES = (0.125, 0.25, 0.5, 0.75, 0.875, 0.9375)
TRISOUP_NODES = (5, 4, 3, 2)
RAHT_QPS = (51, 46, 40, 34, 28, 22)
TRISOUP_QPS = (40, 34, 28, 22)  # one for each node
DRACO_SCALES = (0.125, 0.25, 0.5, 0.75)  # a coarser grid is its only lossy tool


@dataclass(frozen=True)
class Peers:
    tmc3: Path | None = None
    draco: bool = False
    laz: bool = False
    missing: dict[str, str] = field(default_factory=dict)  # each with its remedy
    octree_scales: Sequence[float] = OCTREE_SCALES
    trisoup_nodes: Sequence[int] = TRISOUP_NODES
    draco_scales: Sequence[float] = DRACO_SCALES
    reflectance: bool = False  # whether G-PCC's lossless trials code it

    def check_named(self, codecs: Collection[str]) -> None:
        """A peer that the user asked for by name must run."""
        runs = {"G-PCC": self.tmc3, "Draco": self.draco, "LAZ": self.laz}
        for codec in codecs:
            if (peer := _peer_of(codec)) and not runs[peer]:
                cause = self.missing.get(
                    peer, "--no-peers leaves out every peer, and --colour and --reflectance all but G-PCC"
                )
                raise OptionError(f"{codec} cannot be run: {cause}")

    def only(self, codecs: Collection[str]) -> "Peers":
        """No other peer is then missed."""
        wanted = set(map(_peer_of, codecs))
        return replace(self, missing={peer: remedy for peer, remedy in self.missing.items() if peer in wanted})

    def tools(self) -> dict[str, object]:
        """By program."""
        tools: dict[str, object] = {PROGRAM: file_digest(self.tmc3)} if self.tmc3 else {}
        return tools | {peer.NAME: peer.release() for peer, runs in ((draco, self.draco), (laz, self.laz)) if runs}

    def lossless_on(self, grid: Grid, traits: Traits) -> list[Trial]:
        """For a stream that keeps every voxel of `grid`."""
        trials: list[Trial] = [GpccTrial(LOSSLESS, grid, self.tmc3, reflectance=self.reflectance)] if self.tmc3 else []
        if self.tmc3 and traits.is_sweep and grid.pitch[0] == grid.pitch[1]:
            trials.append(PredictiveTrial(LOSSLESS, grid, self.tmc3, reflectance=self.reflectance))
        if self.draco:
            trials.append(draco.DracoTrial(LOSSLESS, grid))
        if self.laz and traits.is_sparse_on(grid):
            trials.append(laz.LazTrial(LOSSLESS, grid))
        return trials

    def lossy_on(self, grid: Grid) -> list[Trial]:
        """For a stream of the autoencoder, which began with the voxels of `grid`."""
        trials: list[Trial] = []
        if self.tmc3 and not self.reflectance:
            trials += [GpccTrial(f"scale={scale}", grid, self.tmc3, scale=scale) for scale in self.octree_scales]
            trials += [GpccTrial(f"node={node}", grid, self.tmc3, node=node) for node in self.trisoup_nodes]
        if self.draco:
            trials += [draco.DracoTrial(f"scale={scale}", grid.scaled(scale)) for scale in self.draco_scales]
        return trials

    def colour_on(self, grid: Grid, *, lossless: bool) -> list[Trial]:
        """For a stream with colours that keeps every voxel of `grid`."""
        settings = {LOSSLESS: LOSSLESS_QP} if lossless else {f"qp={qp}": qp for qp in RAHT_QPS}
        return [GpccTrial(setting, grid, self.tmc3, qp=qp) for setting, qp in settings.items() if self.tmc3]

    def lossy_with_colour_on(self, grid: Grid) -> list[Trial]:
        """For a stream of the autoencoder with colours."""
        pairs = zip(TRISOUP_NODES, TRISOUP_QPS, strict=True)
        return [GpccTrial(f"node={n} qp={qp}", grid, self.tmc3, node=n, qp=qp) for n, qp in pairs if self.tmc3]


def find_peers(tmc3: PathLike | None, *, colour: bool = False, reflectance: bool = False) -> Peers:
    """G-PCC is the only peer for attributes."""
    program = shutil.which(tmc3 or "tmc3") or (tmc3 and shutil.which(Path(tmc3).absolute()))
    if tmc3 and not program:
        raise OptionError(f"--tmc3 {os.fspath(tmc3)} is not an executable file")
    geometry_only, has_draco = not (colour or reflectance), find_spec("DracoPy") is not None
    remedy = "there is no tmc3 on PATH; build it from github.com/MPEGGroup/mpeg-pcc-tmc13, and name it with --tmc3"
    missing = {} if program else {"G-PCC": remedy}
    missing |= {"Draco": str(MissingExtraError("it", "draco"))} if geometry_only and not has_draco else {}
    path = Path(program).absolute() if program else None
    return Peers(path, has_draco and geometry_only, geometry_only, missing, reflectance=reflectance)


def _peer_of(codec: str) -> str:
    """G-PCC, Draco or LAZ; empty for any other codec."""
    return PEER_LABELS.get(codec, "").split(" ")[0]


def peer_setting(setting: str, grid_words: str) -> str:
    """Keeping every voxel is lossless only on the cloud's own grid."""
    return grid_words if grid_words and setting == LOSSLESS else f"{setting} {grid_words}".strip()
