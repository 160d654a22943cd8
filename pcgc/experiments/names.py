"""Short names for the files and folders that a user gave."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pcgc.io.walking import cloud_stem


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """Each file's stem or, where two share one, as much of the end of its path as tells them apart."""
    choices = []
    for path in paths:
        parts = Path(os.path.abspath(path)).parts  # noqa: PTH100  # this drops ".." but keeps the names of links
        endings = [Path(*parts[-count:]).as_posix() for count in range(1, len(parts) + 1)]
        choices.append([cloud_stem(path) or path.stem or endings[0], *endings, os.path.realpath(path)])
    while True:
        uses = Counter(names[0] for names in choices)
        clashing = [names for names in choices if uses[names[0]] > 1 and len(names) > 1]
        if not clashing:
            return [names[0] for names in choices]
        for names in clashing:
            del names[0]
