"""G-PCC under a user's own configuration files, each of which is one point of a curve."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pcgc.cloud import Cloud
from pcgc.errors import InputError, cannot_read
from pcgc.experiments.names import distinct_names
from pcgc.experiments.peers.tmc3 import Tmc3Trial
from pcgc.experiments.peers.voxels import peer_voxels
from pcgc.experiments.trials import RoundTrip
from pcgc.runtime.atomic import PathLike

NAME = "gpcc-custom"

Configuration = tuple[tuple[str, str], ...]

_COMPANIONS = ("decoder.cfg", "pcerror.cfg")  # that MPEG's script writes beside each encoder.cfg
_OURS = re.compile(r".*Path|mode|firstFrameNum|frameCount|outputBinaryPly")  # the files are the trial's to choose


@dataclass(frozen=True)
class ConfiguredTrial(Tmc3Trial):
    configuration: Configuration
    coloured: bool
    codec = NAME

    def parameters(self) -> object:
        return self.setting, self.configuration, self.coloured, self.grid

    def run(self, cloud: Cloud, folder: Path) -> RoundTrip:
        # A laser table is relative to the cloud's origin, so that stays where it is.
        source = peer_voxels(cloud, self.grid, signed=True, coloured=self.coloured, reflectance=self.reflectance)
        flags = (
            self.configuration
            if self.coloured or self.reflectance
            else (*self.configuration, ("disableAttributeCoding", "1"))
        )
        # Or else a stream whose unit is the metre is decoded to metres, and not to the voxels that went in.
        unit = [("outputUnitLength", value) for name, value in flags if name == "srcUnitLength"]
        return self._round_trip(source, folder, flags, keeps_voxels=False, decoding=unit)


def read_configurations(given: Sequence[PathLike]) -> dict[str, Configuration]:
    """By name. A folder stands for the encoder's files below it."""
    files: list[Path] = []
    try:
        for path in map(Path, given):
            found = [path]
            if path.is_dir():
                found = sorted(file for file in path.rglob("*.cfg") if file.name not in _COMPANIONS)
            if not found:
                raise InputError(f"{path} holds no .cfg file for tmc3's encoder")
            files += found
        return dict(zip(distinct_names(files), map(_read, files), strict=True))
    except OSError as error:
        raise cannot_read(error) from None


def _read(path: Path) -> Configuration:
    flags = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if not (line := line.partition("#")[0].strip()):
            continue
        if not (found := re.fullmatch(r"([A-Za-z][\w.-]*)\s*:\s*([^\0]*)", line)):
            raise InputError(f"{path} is not a configuration of tmc3: line {number} is not 'name: value'")
        if found[1] in ("c", "config"):
            raise InputError(f"{path} includes another file on line {number}; put that file's lines in its place")
        if (found[1], found[2]) == ("mode", "1"):
            raise InputError(f"{path} is for tmc3's decoder; give the encoder's file")
        if not _OURS.fullmatch(found[1]):
            flags.append((found[1], found[2]))
    return tuple(flags)
