import json
import signal
import subprocess
import sys
from pathlib import Path
from queue import SimpleQueue
from urllib.request import ProxyHandler, build_opener

import pytest
from support import scan

import pcgc


def test_it_prints_its_address_and_serves_until_it_is_stopped(tmp_path):
    pcgc.write(tmp_path / "a.ply", records := scan(4, 50))
    command = [sys.executable, "-m", "pcgc", "view", "a.ply", "--no-browser"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        try:
            stream = build_opener(ProxyHandler({})).open(process.stdout.readline().strip() + "cloud.pcgc").read()
        finally:
            process.send_signal(signal.SIGTERM)
    assert pcgc.decode_cloud(stream).records.tobytes() == records.tobytes()
    assert process.returncode == 0


def test_it_opens_the_browser_at_that_address(cli, monkeypatch):
    addresses = SimpleQueue()
    monkeypatch.setattr("webbrowser.open", addresses.put)
    monkeypatch.setattr("pcgc.bindings.viewer.server.Server.serve_forever", lambda server: None)
    assert cli("view").stdout.strip() == addresses.get(timeout=60)


def test_a_site_replaces_only_its_own_files_and_only_by_force(cli):
    Path("a.pcgc").write_bytes(stream := pcgc.encode(scan(4, 50)))
    assert cli("view", "a.pcgc", "-o", "web/site/").status == 0
    assert Path("web/site/cloud.pcgc").read_bytes() == stream
    assert json.loads(Path("web/site/view.json").read_text())["cloud"]["name"] == "a.pcgc"
    Path("web/site/notes.txt").write_text("mine")
    assert "use --force" in cli("view", "a.pcgc", "-o", "web/site").stderr
    assert cli("view", "a.pcgc", "-o", "web/site", "--force").status == 0
    assert Path("web/site/notes.txt").read_text() == "mine"
    assert "it is the input" in cli("view", "web/site/cloud.pcgc", "-o", "web/site", "--force").stderr
    assert all("it is not a folder" in cli("view", "a.pcgc", "-o", name).stderr for name in ("a.pcgc", "-"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent.laz", "No such file"),
        ("text.pcgc", "not a pcgc stream"),
        ("cut.pcgc", "cut short"),
        ("altered.pcgc", "chunk 1 fails its checksum"),
        (".", "folder"),
    ],
)
def test_bad_input_gets_one_line_and_no_site(cli, name, cause):
    stream = pcgc.encode(scan(4, 50))
    for stem, content in {"text": b"words", "cut": stream[:-9], "altered": stream[:-9] + bytes(9)}.items():
        Path(f"{stem}.pcgc").write_bytes(content)
    outcome = cli("view", name, "-o", "site")
    (line,) = outcome.stderr.splitlines()
    assert outcome.status == 1 and name in line and cause in line
    assert not Path("site").exists()
