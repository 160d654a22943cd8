"""Checks of the options that the Python API takes. The command line's are typed by click."""

import os
from collections.abc import Mapping
from dataclasses import fields
from numbers import Integral
from typing import Any, TypeVar

from pcgc.errors import OptionError

Options = TypeVar("Options")


def options_from(kind: type[Options], given: Mapping[str, Any]) -> Options:
    """Build a dataclass of options from keywords."""
    known = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    if unknown := [name for name in given if name not in known]:
        raise OptionError(f"there is no option {unknown[0]!r}; the options are {', '.join(known)}")
    return kind(**given)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def whole(name: str, value: object, allowed: range) -> int:
    if isinstance(value, bool) or not (isinstance(value, Integral) and int(value) in allowed):
        kind = "a whole number" if allowed.step == 1 else f"a multiple of {allowed.step}"
        raise OptionError(f"{flag(name)} must be {kind} from {allowed[0]} to {allowed[-1]}, not {value!r}")
    return int(value)


def switch(name: str, value: object) -> bool:
    """Also 0, 1, None and numpy's booleans, but no text: "no" would be true."""
    if value is not None and (hasattr(value, "__len__") or value not in (0, 1)):
        raise OptionError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def path(name: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike) or not isinstance(text := os.fspath(value), str) or "\0" in text:
        raise OptionError(f"{name} must be a path, not {value!r:.60}")
    return text


def names(name: str, value: object) -> tuple[str, ...]:
    """From a list of names, or one string with commas between them."""
    listed = value.split(",") if isinstance(value, str) else value
    if not isinstance(listed, list | tuple) or not all(isinstance(item, str) and item.strip() for item in listed):
        raise OptionError(f"{flag(name)} takes names with commas between them, not {value!r}")
    return tuple(item.strip() for item in listed)
