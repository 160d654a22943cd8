"""A recipe's keys, with those that it takes from the model or the stage that it starts from."""

import tomllib
from collections.abc import Collection, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from pcgc.errors import InputError, ModelError
from pcgc.nets.autoencoder import AutoencoderShape
from pcgc.nets.context import ContextShape
from pcgc.nets.shipped import shipped_hashes, shipped_path
from pcgc.training.start import StartModel, read_start

Table = dict[str, Any]

PARTS = {"context": ContextShape, "autoencoder": AutoencoderShape}
LOSS_KEYS = (
    "logarithmic",
    "lambdas",
    "alpha",
    "saturation",
    "by_distance",
    "hole_costs",
    "pruned_voxels",
    "rounded_rates",
    "z_allowance",
)
# A codec has its data in one table. The other recipes have these keys for it.
_DATA_KEYS = (
    "data",
    "sources",
    "shapes",
    "frames",
    "validation",
    "validation_share",
    "validation_patches",
    "patches",
    "patch_voxels",
)


def is_stage(start_from: str) -> bool:
    return start_from.endswith(".toml")


def read_table(path: Path, start: StartModel | None = None, later: Collection[str] = ()) -> Table:
    """`start` takes the place of the recipe's own model. `later` names the stages that led here."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: not a readable recipe: {error}") from None
    name, stages = table.get("start_from"), {path.stem, *later}
    name = name if isinstance(name, str) else ""  # validation refuses any other kind

    if is_stage(name) and (not start or (path.parent / name).exists()):
        if Path(name).stem in stages:
            raise InputError(f"{path}: start_from: a later stage has the name {Path(name).stem} already")
        base = _of_stage(read_table(path.parent / name, start, stages), Path(name).parent)
    elif start or name:
        base = _of_model(start or read_start(name, path.parent))
    else:
        base = {}

    if base.get("task") == table.get("task"):
        table = _merged(base, {part: {"steps": 0} for part in PARTS if part in base} | table)
    if table.get("autoencoder") is False:
        del table["autoencoder"]
    return table


def _of_stage(stage: Table, folder: Path) -> Table:
    """Its network, losses and data. `folder` leads from the later recipe to it."""
    passed = _only(stage, ("task", "network", *_DATA_KEYS))
    holder, key = (passed, "data") if "task" in stage else (passed.get("data"), "folder")
    if isinstance(holder, dict) and isinstance(holder.get(key), str):
        holder[key] = str(folder / holder[key])
    parts = (part for part in PARTS if isinstance(stage.get(part), dict))
    return passed | {part: _only(stage[part], ("network", "ladder", *LOSS_KEYS)) for part in parts}


def _of_model(model: StartModel) -> Table:
    """Its network and losses."""
    try:
        found = model.description
        if "task" in found:
            return _only(found, ("task", "network"))
        if "colour" in found:
            return {"task": "colour", "network": found["colour"]}
        losses, passed = found["training"].get("losses") or _shipped_recipe(model), {}
        for part, shape in PARTS.items():
            if found[part]:
                network = _only(found[part], [key.name for key in fields(shape)])  # other code may have had more keys
                passed[part] = _only(losses.get(part, {}), LOSS_KEYS) | {"network": network}
        return _merged(passed, {"autoencoder": {"ladder": found["ladder"]}} if found["autoencoder"] else {})
    except (LookupError, TypeError, AttributeError):
        raise ModelError(f"cannot start from {model.path}: its description is malformed") from None


def _shipped_recipe(model: StartModel) -> Table:
    """A model from before release 0.3.0 does not hold its losses."""
    name = shipped_hashes().get(bytes.fromhex(model.hash))
    return read_table(shipped_path(name).with_suffix(".toml")) if name else {}


def _only(table: Mapping[str, Any], keys: Collection[str]) -> Table:
    return {key: value for key, value in table.items() if key in keys}


def _merged(base: Any, own: Any) -> Any:
    """Tables merge key by key. Any other value, a list too, replaces the inherited one."""
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    return base | {key: _merged(base.get(key), value) for key, value in own.items()}
