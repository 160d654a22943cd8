"""Training data, losses, the loop and export. Needs the `train` extra."""

import warnings

from pcgc.errors import MissingExtraError

try:
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # from compressai's own dependencies
        from pcgc.training.run import train
except ModuleNotFoundError as error:
    raise MissingExtraError(f"training, which uses {error.name},", "train") from None

__all__ = ["train"]
