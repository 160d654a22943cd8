"""Choose the exact backend for a device."""

import re
from collections.abc import Mapping
from importlib.util import find_spec

from pcgc.errors import MissingExtraError, OptionError
from pcgc.nets.backends.compiled import CompiledBackend
from pcgc.nets.backends.exact import ExactBackend
from pcgc.nets.backends.kernel import Kernel
from pcgc.nets.weights import IntegerWeights
from pcgc.runtime.library import instruction_sets
from pcgc.runtime.threads import Workers


def check_device(device: str) -> None:
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]?))?", device):
        raise OptionError(f"--device must be cpu, cuda or cuda:N, not {device}")
    if device == "cpu":
        return
    if not find_spec("torch"):
        raise MissingExtraError("--device cuda", "cuda")
    import torch

    if (torch.device(device).index or 0) >= torch.cuda.device_count():
        raise OptionError(f"there is no CUDA device '{device}' here; use --device cpu")


def backend_for(weights: Mapping[str, IntegerWeights], device: str, workers: Workers) -> ExactBackend:
    if device == "cpu":
        return CompiledBackend(Kernel(instruction_sets()[-1]), weights, workers)
    from pcgc.nets.backends.cuda import TorchBackend

    return TorchBackend(weights, device)
