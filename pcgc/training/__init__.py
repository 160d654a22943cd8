"""Training data, losses, the loop and export. Needs the `train` extra."""

from pcgc.errors import MissingExtraError

try:
    from pcgc.training.run import train
except ModuleNotFoundError as error:
    raise MissingExtraError(f"training, which uses {error.name},", "train") from None

__all__ = ["train"]
