"""Score a trained network on original and decoded clouds. Needs the `tasks` extra."""

from pcgc.errors import MissingExtraError

try:
    from pcgc.evaluation.run import evaluate
except ModuleNotFoundError as error:
    raise MissingExtraError(f"evaluation, which uses {error.name},", "tasks") from None

__all__ = ["evaluate"]
