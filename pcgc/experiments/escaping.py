"""Values as each kind of output can hold them. Names come from users' files, and stay plain text."""

import hashlib
import math
import re
import unicodedata
from typing import Any

from pcgc.runtime.text import printable

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # at the start of a row, these two would be read as arguments of the line break before it
    "*": "{*}",
    '"': r"{\ttfamily\char34}",
    "…": r"\dots{}",
    "\N{EN DASH}": r"\textendash{}",
}
_LATEX |= {"ø": r"{\o}", "Ø": r"{\O}", "ß": r"{\ss}", "æ": r"{\ae}", "Æ": r"{\AE}", "ł": r"{\l}", "Ł": r"{\L}"}
_COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENTS = dict(zip(_COMBINING, "`'^~=u.\"rHvc", strict=True))  # LaTeX's command for each
_LONGEST_SLUG = 80


def spreadsheet(text: str) -> str:
    """A leading quote stops a spreadsheet from taking the cell for a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def strict_json(value: Any) -> Any:
    """With None for each infinity, which JSON lacks."""
    if isinstance(value, dict):
        return {key: strict_json(each) for key, each in value.items()}
    return list(map(strict_json, value)) if isinstance(value, list) else None if value == math.inf else value


def markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#!@:])", r"\\\1", printable(text))


def latin(text: str) -> str:
    """With the code point in place of each character that LaTeX cannot set without a package."""
    composed = unicodedata.normalize("NFC", printable(text))
    return "".join(character if _in_latex(character) else f"[U+{ord(character):04X}]" for character in composed)


def _in_latex(character: str) -> str | None:
    match list(unicodedata.normalize("NFD", character)):
        case [letter, accent] if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
            base = r"\i" if letter == "i" else letter  # the accent takes the place of its dot
            return rf"\{_ACCENTS[accent]}{{{base}}}"
    return _LATEX.get(character, character if character.isascii() else None)


def latex(text: str) -> str:
    escaped = "".join(_in_latex(character) or "" for character in latin(text))
    return re.sub("-(?=-)", "-{}", escaped)  # or else two hyphens become a dash


def slug(name: str) -> str:
    """A name that is safe in a path, a URL and an \\includegraphics, and that no other name gives."""
    plain = re.sub(r"[^a-z0-9_-]+", "-", name.lower())[:_LONGEST_SLUG].strip("-")
    return name if plain == name else f"{plain or 'cloud'}-{hashlib.sha256(ascii(name).encode()).hexdigest()[:8]}"


def shortened(text: str, length: int) -> str:
    text = printable(text)
    return text if len(text) <= length else f"{text[: length // 2]}…{text[-(length // 2 - 1) :]}"
