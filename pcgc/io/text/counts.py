"""Comments that state the number of a file's points, such as "Number of points: 200" and "200 vertices"."""

import re

_NOUN = r"(?:points?|pts|vertex|vertices|verts|rows|records)"


def states_count(comment: str, count: int) -> bool:
    return _statement(count).search(comment) is not None


def recounted(comment: str, old: int, new: int) -> str:
    """With the new number of points wherever it states the old one."""
    return comment if old == new else _statement(old).sub(lambda found: f"{found['label'] or ''}{new}", comment)


def _statement(count: int) -> re.Pattern[str]:
    number = rf"(?<![\w.,-])(?:{count}|{count:,})(?![\w-]|[.,]\d)"
    # "Point 200" is one point's name, so the singular needs a word for its count.
    label = r"(?:points|pts|vertices|verts|rows|records|(?:point|vertex|row|record)[ _]?count)[\s:=,;]{1,20}"
    return re.compile(rf"(?P<label>{label}){number}|{number}(?=\s+{_NOUN}\b)", re.IGNORECASE)
