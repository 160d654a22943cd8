"""Time `pcgc view` on a large survey, in a Chromium that draws in software."""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import click
import laz_archives
from timing import print_table, run

POINTS = 20_000_000
_MOVES = 40
_SETTLED = "[data-state=ready] [aria-busy=false]"
# The legend comes with the first picture. Tasks count only from 50 ms.
_PROBES = """
window.tasks = [50];
new PerformanceObserver((list) => tasks.push(...list.getEntries().map((task) => task.duration)))
    .observe({ type: "longtask" });
new MutationObserver(() => {
    if (document.querySelector("#legend *")) window.first ??= requestAnimationFrame(() => (window.shown = performance.now()));
}).observe(document, { childList: true, subtree: true });
"""


def viewer(survey: Path, scratch: Path) -> None:
    laz_archives.write_repeated(cloud := scratch / "many.las", survey, POINTS)
    run("encode", cloud, stream := scratch / "many.pcgc", "--fast")
    cloud.unlink()
    print_table((f"{POINTS:,} points, `--fast`", "Seconds"), [(step, f"{value:.2f}") for step, value in _times(stream)])


def _times(stream: Path) -> list[tuple[str, float]]:
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        raise click.ClickException("there is no chromium on PATH")
    command = [sys.executable, "-P", "-m", "pcgc", "view", str(stream), "--no-browser", "--quiet"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--enable-unsafe-swiftshader"])
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(0)
        page.evaluate("void document.createElement('canvas').getContext('webgl2')")  # as in a browser that is in use
        page.add_init_script(_PROBES)
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                address, serving = server.stdout.readline(), time.perf_counter()
                page.goto(address)
                page.wait_for_selector(_SETTLED)
                filled = time.perf_counter()
                page.mouse.move(700, 400)
                page.mouse.down()
                moves = []
                for step in range(_MOVES):
                    before = time.perf_counter()
                    page.mouse.move(706 + 6 * step, 400)
                    page.evaluate("new Promise(requestAnimationFrame)")
                    moves.append(time.perf_counter() - before)
            finally:
                server.terminate()
        return [
            ("The command, to its address", serving - started),
            ("The page, to its preview", page.evaluate("shown") / 1e3),
            ("The page, to its whole budget", filled - serving),
            ("A move of an orbit, to the next frame; median", median(moves)),
            ("The page's longest task", page.evaluate("Math.max(...tasks)") / 1e3),
        ]
