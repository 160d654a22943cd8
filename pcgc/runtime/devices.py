"""Which devices the networks may be asked to run on."""

import re
from importlib.util import find_spec

from pcgc.errors import MissingExtraError, OptionError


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
