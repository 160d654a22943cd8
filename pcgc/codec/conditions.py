"""The conditions of `--where`, as a user gives them. Free of numpy, as the options are."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from pcgc.errors import OptionError
from pcgc.stream.catalogue import Range

_USAGE = "--where takes FIELD=VALUES, such as classification=2,6 or intensity=100..500"


@dataclass(frozen=True)
class Condition:
    """A record meets it if the field lies in any of the closed ranges."""

    name: str
    ranges: tuple[Range, ...]  # whole numbers stay ints, since a float64 cannot hold every time in nanoseconds


def conditions_of(given: Any) -> tuple[Condition, ...]:
    """From one text, a list of them, or a mapping of names to values."""
    if isinstance(given, Mapping):
        return tuple(_condition(name, values) for name, values in given.items())
    items = given if isinstance(given, list | tuple) else [given]
    return tuple(item if isinstance(item, Condition) else _parsed(item) for item in items)


def _parsed(text: object) -> Condition:
    if not isinstance(text, str) or "=" not in text:
        raise OptionError(f"{_USAGE}, not {text!r:.60}")
    name, _, values = text.rpartition("=")
    return _condition(name.strip(), values)


def _condition(name: object, values: Any) -> Condition:
    if isinstance(values, tuple) and len(values) == 2:
        raise OptionError(f"where: {values!r:.60} may be two values or a range; give a list, or text such as '1..5'")
    if isinstance(values, range) and values.step == 1 and values:
        values = f"{values[0]}..{values[-1]}"
    try:
        items = values.split(",") if isinstance(values, str) else values if isinstance(values, Iterable) else [values]
        ranges = tuple(map(_range, items))
    except (ValueError, TypeError, OverflowError):
        ranges = ()
    if not (name and isinstance(name, str) and ranges and all(low <= high for low, high in ranges)):
        raise OptionError(f"{_USAGE}, not {f'{name}={values}'!r:.60}")
    return Condition(name, ranges)


def _range(item: object) -> Range:
    if not (isinstance(item, str) and ".." in item):
        return _number(item), _number(item)
    low, high = (end.strip() for end in item.split(".."))
    if "..." in item:  # 1...5 is either 1. to 5 or 1 to .5
        raise ValueError(item)
    return _number(low) if low else -math.inf, _number(high) if high else math.inf


def _number(value: object) -> float:
    if isinstance(value, str | Integral):
        with suppress(ValueError):
            whole = int(value)
            return whole if abs(whole) <= 2**64 else float(whole)
    if not isinstance(value, str | Real):
        raise TypeError(value)
    return float(value)
