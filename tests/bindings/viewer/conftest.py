import threading
from contextlib import ExitStack

import pytest

from pcgc.bindings.viewer.scans import opened_scan
from pcgc.bindings.viewer.server import Server
from pcgc.bindings.viewer.site import page_files
from pcgc.codec.options import EncodeOptions


@pytest.fixture
def running():
    """Runs a server until the test ends."""
    with ExitStack() as stack:

        def run(server):
            stack.enter_context(server)
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield run


@pytest.fixture
def serve(running):
    """Serves a file as `pcgc view` does."""
    with ExitStack() as stack:

        def start(path=None):
            scan = path and stack.enter_context(opened_scan(path, EncodeOptions()))
            return running(Server(page_files(path), scan))

        yield start
