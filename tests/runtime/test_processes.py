from collections import deque
from types import SimpleNamespace

import pytest

from pcgc.runtime import processes


@pytest.mark.parametrize(("system", "expected"), [("nt", 61), ("posix", 128)])
def test_windows_gets_no_more_processes_than_it_can_wait_for(monkeypatch, system, expected):
    monkeypatch.setattr(processes, "os", SimpleNamespace(name=system))
    monkeypatch.setattr(processes, "_on_processes", lambda backlog, count: [count])
    assert list(processes.run_tasks(deque([int]), threads=128)) == [expected]
