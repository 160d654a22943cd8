"""Time `pcgc view` on a large survey, in a Chromium that draws in software."""

import math
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING

import click
import laspy
import numpy as np
from timing import print_table, run

if TYPE_CHECKING:
    from playwright.sync_api import Page

POINTS = 20_000_000
_NORTHING = 5_000_000  # metres, at which float32 has steps of half a metre
_ORBIT_SECONDS = 4
_MIDDLE = 780, 390  # of the canvas
# A picture ends with the triangle that shades it. Reading a pixel of the first waits until the GPU has drawn it.
# Chromium reports a task only from 50 ms.
_PROBES = """
Object.assign(window, { pictures: 0, hasPoints: false, longest: 50 });
const draw = WebGL2RenderingContext.prototype.drawArrays;
WebGL2RenderingContext.prototype.drawArrays = function (mode, first, count) {
    draw.call(this, mode, first, count);
    if (mode === this.POINTS) hasPoints = true;
    else if (hasPoints && !pictures++) {
        this.readPixels(0, 0, 1, 1, this.RGBA, this.UNSIGNED_BYTE, new Uint8Array(4));
        window.previewed = performance.now();
    }
};
new PerformanceObserver((list) => (longest = Math.max(longest, ...list.getEntries().map((task) => task.duration))))
    .observe({ type: "longtask" });
"""
# By a key at each frame, since Playwright's mouse waits for several frames after each move.
_ORBIT = """async (seconds) => {
    const [before, started] = [pictures, performance.now()];
    while (performance.now() < started + 1e3 * seconds) {
        document.querySelector("canvas").dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowLeft" }));
        await new Promise(requestAnimationFrame);
    }
    return (pictures - before) / ((performance.now() - started) / 1e3);
}"""


def print_times(survey: Path, scratch: Path) -> None:
    _write_tile(tile := scratch / "tile.las", survey)
    run("encode", tile, stream := scratch / "tile.pcgc", "--fast")
    tile.unlink()
    print_table((f"{POINTS:,} points, `--fast`", "Result"), list(_times(stream)))


def _write_tile(path: Path, survey: Path) -> None:
    """Copies of a survey, in a square."""
    las = laspy.read(survey)
    x, y, times = np.array(las.X), np.array(las.Y) - las.Y.min(), np.array(las.gps_time)
    side = math.ceil(math.sqrt(POINTS / len(las)))
    with laspy.open(path, "w", header=las.header) as writer:
        for copy, start in enumerate(range(0, POINTS, len(las))):
            las.X = x + copy % side * np.ptp(x)
            las.Y = y + copy // side * np.ptp(y) + round(_NORTHING / las.header.scales[1])
            las.gps_time = times + copy * np.ceil(np.ptp(times))
            writer.write_points(las.points[: POINTS - start])


def _times(stream: Path) -> Iterator[tuple[str, str]]:
    command = [sys.executable, "-P", "-m", "pcgc", "view", str(stream), "--no-browser", "--quiet"]
    with _blank_page() as page:
        started = perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                address = server.stdout.readline()
                yield "The command, to its address", f"{perf_counter() - started:.2f} s"
                yield from _page_times(page, address)
            finally:
                server.terminate()


def _page_times(page: "Page", address: str) -> Iterator[tuple[str, str]]:
    page.goto(address)
    _settle(page)
    yield "The page, to its preview", f"{page.evaluate('previewed') / 1e3:.2f} s"
    yield "The page, to its whole budget", f"{page.evaluate('performance.now()') / 1e3:.1f} s"
    yield "The longest task until then", _longest_task(page)
    yield "An orbit", _orbit_rate(page)
    page.mouse.click(*_MIDDLE)
    page.select_option("#colour", "class")
    page.mouse.wheel(0, -1000)
    _settle(page)
    yield "The longest task of an orbit, a click, another colouring and a zoom", _longest_task(page)
    page.goto(address)
    page.wait_for_function("() => window.previewed")
    yield "An orbit while it fills in", _orbit_rate(page)


@contextmanager
def _blank_page() -> Iterator["Page"]:
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        raise click.ClickException("there is no chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--enable-unsafe-swiftshader"])
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(600_000)
        page.evaluate("void document.createElement('canvas').getContext('webgl2')")  # as in a browser that is in use
        page.add_init_script(_PROBES)
        yield page


def _settle(page: "Page") -> None:
    page.wait_for_selector("[data-state=ready] [aria-busy=false]")


def _longest_task(page: "Page") -> str:
    """Since the last call."""
    return f"{page.evaluate('() => { const found = longest; longest = 50; return found; }'):.0f} ms"


def _orbit_rate(page: "Page") -> str:
    return f"{page.evaluate(_ORBIT, _ORBIT_SECONDS):.1f} pictures a second"
