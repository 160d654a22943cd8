from collections.abc import Callable
from pathlib import Path

import pytest

from pcgc.errors import InputError
from pcgc.io import read


@pytest.fixture
def save(tmp_path: Path) -> Callable[[str, str | bytes], Path]:
    """Save exactly these bytes, or this text as UTF-8, under a name."""

    def save(name: str, content: str | bytes) -> Path:
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def refusal() -> Callable[..., str]:
    """Read a file that must be refused in one line that names it, and return the cause."""

    def refusal(path: Path, **options) -> str:
        with pytest.raises(InputError) as caught:
            read(path, **options)
        (message,) = str(caught.value).splitlines()
        assert str(path) in message
        return message.replace(str(path), "")

    return refusal
