"""Pipes, redirections, signals and broken libraries, which only a process of its own can meet."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import blob

import pcgc

MAIN = "from pcgc.cli.main import main; main()"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pcgc.write("in.ply", blob(6, (64, 64, 64)))
    Path("in.pcgc").write_bytes(pcgc.encode(pcgc.read("in.ply")))


def run(arguments, first="", stdout=subprocess.PIPE, **keywords):
    command = [sys.executable, "-c", f"{first}\n{MAIN}", *arguments.split()]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, timeout=600, **keywords)


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_gets_the_stream_alone_and_stderr_the_summary(name):
    finished = run(f"encode in.ply {name} --json")
    assert finished.stdout == Path("in.pcgc").read_bytes()
    assert json.loads(finished.stderr)["bytes"] == len(finished.stdout)


def test_a_piped_stream_is_decoded_to_its_own_format(cli):
    assert cli("decode", "in.pcgc", "out.ply").status == 0
    finished = run("decode - -", input=Path("in.pcgc").read_bytes())
    assert finished.stdout == Path("out.ply").read_bytes() and b"points" in finished.stderr


def test_info_reads_standard_input_and_names_it_in_a_fault():
    stream = Path("in.pcgc").read_bytes()
    assert json.loads(run("info - --json", input=stream).stdout) == pcgc.info(stream)
    assert b"standard input: the stream is cut short" in run("info -", input=stream[:-1]).stderr


@pytest.mark.parametrize("extension", ["las", "laz"])
def test_las_is_whole_in_a_file_that_is_appended_to(cli, extension):
    assert cli("decode", "in.pcgc", f"out.{extension}").status == 0
    Path("log").write_bytes(b"before")
    with Path("log").open("ab") as log:
        assert run(f"decode in.pcgc - --format {extension}", stdout=log).returncode == 0
    assert Path("log").read_bytes() == b"before" + Path(f"out.{extension}").read_bytes()


def test_the_input_is_not_appended_to():
    before = Path("in.ply").read_bytes()
    with Path("in.ply").open("ab") as source:
        assert b"it is the input" in run("encode in.ply -", stdout=source).stderr
    assert Path("in.ply").read_bytes() == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no full device here")
@pytest.mark.parametrize("arguments", ["info in.pcgc", "decode in.pcgc -", "--help"])
def test_a_full_standard_output_gets_one_line(arguments):
    with Path("/dev/full").open("wb") as full:
        finished = run(arguments, stdout=full)
    assert finished.returncode == 1
    assert finished.stderr == b"pcgc: error: cannot write to standard output: No space left on device\n"


@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM"])
def test_a_signal_leaves_no_file_behind(tmp_path, name):
    first = f"""if True:
        import os, signal
        signal.signal({getattr(signal, name)}, signal.SIG_DFL)
        os.fsync = lambda _: signal.raise_signal({getattr(signal, name)})  # as the temporary file is finished
    """
    finished = run("encode in.ply out.pcgc", first)
    assert (finished.returncode, finished.stderr.strip()) == (130, b"pcgc: error: interrupted")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.pcgc", "in.ply"]
