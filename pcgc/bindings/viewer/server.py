"""Serve the page and one stream to this machine's browser, and to nothing else."""

import os
import re
import secrets
import sys
import threading
from collections.abc import Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from io import BytesIO
from pathlib import PurePosixPath
from socketserver import ThreadingTCPServer
from typing import IO, Any

from pcgc.bindings.viewer.site import INDEX, STREAM
from pcgc.errors import OptionError

LOOPBACK = "127.0.0.1"
# Another site may point its own name at this address, but cannot send one of these. Any port will do, for a tunnel.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?", re.IGNORECASE)
_RANGE = re.compile(r"bytes=([0-9]{1,20})-([0-9]{0,20})")
_PIECE_BYTES = 1 << 20
# Not from `mimetypes`, which on Windows takes the registry's word that a script is plain text.
_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
    ".wasm": "application/wasm",
}
_HEADERS = {
    "Accept-Ranges": "bytes",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server(ThreadingTCPServer):
    """It knows files only by their names in a table, so no request reaches the disk's others."""

    daemon_threads = True
    allow_reuse_address = os.name == "posix"  # on Windows that would share a port that is in use
    request_queue_size = 64

    def __init__(self, page: Mapping[str, bytes], scan: IO[bytes] | None, port: int = 0) -> None:
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except OSError as error:
            raise OptionError(f"cannot serve on port {port}: {error.strerror}") from None
        root = f"/{secrets.token_urlsafe(12)}/"  # the machine's other users can reach the port
        self.url = f"http://{LOOPBACK}:{self.server_address[1]}{root}"
        self.files: dict[str, IO[bytes]] = {root + name: BytesIO(content) for name, content in page.items()}
        self.files |= {root: self.files[root + INDEX]} | ({root + STREAM: scan} if scan else {})
        self.seeking = threading.Lock()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a browser hangs up on what it no longer needs
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # or each small answer waits 40 ms between its head and its body

    def do_GET(self) -> None:
        hosts, path = self.headers.get_all("Host", []), self.path.partition("?")[0]
        if len(hosts) != 1 or not _OWN_HOST.fullmatch(hosts[0]):
            self.send_error(HTTPStatus.FORBIDDEN, explain="This server answers only to its loopback address")
        elif path not in self.server.files:
            self.send_error(HTTPStatus.NOT_FOUND, explain="Open the whole address that pcgc view printed")
        else:
            suffix = PurePosixPath(path + INDEX * path.endswith("/")).suffix
            self._send(self.server.files[path], _TYPES.get(suffix, "application/octet-stream"))

    do_HEAD = do_GET

    def _send(self, file: IO[bytes], content_type: str) -> None:
        """All of it, or one range. HTTP lets a server ignore any other kind of range."""
        with self.server.seeking:
            size = file.seek(0, os.SEEK_END)
        status, start, end, headers = HTTPStatus.OK, 0, size, {"Content-Type": content_type}
        if ends := _RANGE.fullmatch(self.headers.get("Range", "")):
            start, end = int(ends[1]), min(int(ends[2] or size) + 1, size)
            status = HTTPStatus.PARTIAL_CONTENT if start < end else HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}" if start < end else f"bytes */{size}"
        self.send_response(status)
        for name, value in (_HEADERS | headers | {"Content-Length": str(max(end - start, 0))}).items():
            self.send_header(name, value)
        self.end_headers()
        for place in range(start, end, _PIECE_BYTES) if self.command == "GET" else ():
            with self.server.seeking:
                file.seek(place)
                piece = file.read(min(_PIECE_BYTES, end - place))
            self.wfile.write(piece)

    def log_message(self, format: str, *arguments: Any) -> None:
        """A line for each request would bury the address."""
