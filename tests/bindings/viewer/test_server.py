from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from support import scan

import pcgc
from pcgc.bindings.viewer.server import Server
from pcgc.errors import OptionError


@pytest.fixture
def stream(tmp_path):
    (tmp_path / "a.pcgc").write_bytes(pcgc.encode(scan(4, 50)))
    (tmp_path / "other.txt").write_text("private")
    return tmp_path / "a.pcgc"


def ask(server, name, method="GET", **headers):
    connection = HTTPConnection(*server.server_address)
    connection.request(method, name if name.startswith("/") else urlsplit(server.url).path + name, headers=headers)
    response = connection.getresponse()
    return response.status, response.headers, response.read()


def test_it_serves_the_page_and_the_stream_on_the_loopback_address(serve, stream):
    server = serve(stream)
    assert server.socket.getsockname()[0] == "127.0.0.1"
    assert ask(server, "")[1]["Content-Type"] == "text/html"
    assert ask(server, "js/pcgc.wasm")[1]["Content-Type"] == "application/wasm"
    assert ask(server, "cloud.pcgc")[2] == stream.read_bytes()
    _, headers, body = ask(server, "cloud.pcgc", "HEAD")
    assert (int(headers["Content-Length"]), body) == (stream.stat().st_size, b"")


def test_it_serves_nothing_else(serve, stream):
    server = serve(stream)
    names = ["other.txt", "a.pcgc", "../other.txt", "js/", "viewer/server.py", "/", "/cloud.pcgc", str(stream)]
    assert {ask(server, name)[0] for name in names} == {404}
    assert ask(server, "cloud.pcgc", "PUT")[0] == 501


def test_it_answers_only_to_its_own_names(serve, stream):
    server = serve(stream)
    own, others = ["localhost:9000", "127.0.0.1", "[::1]:80"], ["", "a.test", "localhost.a.test", "127.0.0.1.a.test:80"]
    assert [ask(server, "cloud.pcgc", Host=host)[0] for host in own + others] == [200] * 3 + [403] * 4


def test_it_sends_ranges(serve, stream):
    server, content = serve(stream), stream.read_bytes()
    size = len(content)
    for ends, expected in {
        "0-0": (206, f"bytes 0-0/{size}", content[:1]),
        "5-": (206, f"bytes 5-{size - 1}/{size}", content[5:]),
        "5-99999999": (206, f"bytes 5-{size - 1}/{size}", content[5:]),
        f"{size}-": (416, f"bytes */{size}", b""),
        "0-1,4-5": (200, None, content),
    }.items():
        status, headers, body = ask(server, "cloud.pcgc", Range=f"bytes={ends}")
        assert (status, headers["Content-Range"], body) == expected


def test_a_port_in_use_is_refused(serve):
    port = serve().server_address[1]
    with pytest.raises(OptionError, match=f"cannot serve on port {port}"):
        Server({}, None, port)
