import errno
import os
from pathlib import Path

import pytest

from pcgc.errors import OutputError
from pcgc.runtime.atomic import atomic_write, check_destination


def saved(path, text):
    path.write_text(text)
    return path


def test_the_file_appears_only_at_the_end_with_the_umask_permissions(tmp_path):
    target = tmp_path / ("n" * 250)
    previous = os.umask(0o027)
    try:
        with atomic_write(target, force=False) as file:
            file.write(b"new")
            assert not target.exists()
    finally:
        os.umask(previous)
    assert (list(tmp_path.iterdir()), target.read_bytes(), target.stat().st_mode & 0o777) == ([target], b"new", 0o640)


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt),
        (ValueError(), ValueError),
        (OSError(errno.ENOSPC, "full"), OutputError),
    ],
)
def test_a_failure_keeps_the_old_file_and_leaves_nothing_else(tmp_path, fault, raised):
    target = saved(tmp_path / "out", "old")
    with pytest.raises(raised), atomic_write(target, force=True) as file:
        file.write(b"new")
        raise fault
    assert (list(tmp_path.iterdir()), target.read_text()) == ([target], "old")


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode_from_the_first_byte(tmp_path, mode):
    target = saved(tmp_path / "out", "old")
    target.chmod(mode)
    with atomic_write(target, force=True) as file:
        assert os.fstat(file.fileno()).st_mode & 0o777 == mode
        file.write(b"new")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", mode)


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path):
    with pytest.raises(OutputError, match="exists"), atomic_write(tmp_path / "out", force=False):
        saved(tmp_path / "out", "theirs")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["theirs"]


def test_a_file_system_without_hard_links_works(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "no links")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    with atomic_write(tmp_path / "out", force=False) as file:
        file.write(b"new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "new")]


def test_a_link_is_written_through(tmp_path):
    target, link = saved(tmp_path / "real", "old"), tmp_path / "link"
    link.symlink_to(target)
    with atomic_write(link, force=True) as file:
        file.write(b"new")
    assert link.is_symlink() and target.read_text() == "new"


def test_a_pipe_is_written_into_and_stays_a_pipe(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with atomic_write(pipe, force=False) as file:
            file.write(b"new")
        assert reader.read() == b"new"
    assert pipe.is_fifo()


def test_an_input_is_never_a_destination(tmp_path):
    source = saved(tmp_path / "in", "points")
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    for name in ("in", "soft", "hard"):
        with pytest.raises(OutputError, match="is the input"):
            check_destination(tmp_path / name, force=True, inputs=[tmp_path / "missing", source])


@pytest.mark.parametrize(
    ("name", "cause"),
    [(".", "is a folder"), ("new/", "is a folder"), ("no/out", "does not exist"), ("dangling", "--force")],
)
def test_an_unusable_destination_is_refused_with_its_cause(tmp_path, name, cause):
    (tmp_path / "dangling").symlink_to(tmp_path / "nowhere")
    with pytest.raises(OutputError, match=cause):
        check_destination(f"{tmp_path}/{name}", force=False)
