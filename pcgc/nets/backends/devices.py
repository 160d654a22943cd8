"""Choose the exact backend for a device."""

from collections.abc import Mapping

from pcgc.nets.backends.compiled import CompiledBackend
from pcgc.nets.backends.exact import ExactBackend
from pcgc.nets.backends.kernel import Kernel
from pcgc.nets.weights import IntegerWeights
from pcgc.runtime.library import instruction_sets
from pcgc.runtime.threads import Workers


def backend_for(weights: Mapping[str, IntegerWeights], device: str, workers: Workers) -> ExactBackend:
    if device == "cpu":
        return CompiledBackend(Kernel(instruction_sets()[-1]), weights, workers)
    from pcgc.nets.backends.cuda import TorchBackend

    return TorchBackend(weights, device)
