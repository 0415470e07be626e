"""A dashboard on loopback, and Chromium to drive it. The benchmarks use these too."""

import functools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
TIMEOUT = 90_000  # milliseconds; generous, since nothing here measures speed
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def chromium_path():
    names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]  # the lightest first
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=_QUIET)
        yield browser
        browser.close()


def free_port():
    """The same one as long as it is free, since a tab that returns to an address starts twice as fast."""
    try:
        return _bound(_first_port())
    except OSError:
        return _bound(0)


@functools.cache
def _first_port():
    return _bound(0)


def _bound(port):
    with socket.create_server(("127.0.0.1", port)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(command, port, cwd=CHECKOUT, env=None):
    """Run a server until the block ends. Yields its process, with `url` and `output()` added."""
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=cwd,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        process.url, process.output = f"http://127.0.0.1:{port}", Path(log.name).read_text
        try:
            deadline = time.monotonic() + TIMEOUT / 1000
            while not _listening(port):
                assert process.poll() is None, process.output()
                assert time.monotonic() < deadline, process.output()
                time.sleep(0.1)
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def serving(*words, env=None, source=CHECKOUT):
    port = free_port()
    command = [sys.executable, "-m", "rollout_core", "serve", *words, "--port", port, "--no-browser"]
    return running(command, port, source, env)


def settle(page):
    """Wait until the app has finished running, and fail if it raised."""
    idle = (
        '[data-testid="stApp"][data-test-script-state="notRunning"][data-test-connection-state="CONNECTED"]'
    )
    page.wait_for_selector(
        '[data-testid="stMainBlockContainer"] [data-testid="stElementContainer"]', state="attached"
    )
    for _ in range(2):  # a click starts its run a moment later
        page.wait_for_timeout(250)
        page.wait_for_selector(idle)
    assert not page.get_by_test_id("stException").all_inner_texts()


def click_row(page, row, table=0, row_height=32):
    """Tables are drawn on a canvas, so a row is found by its place."""
    grid = page.get_by_test_id("stDataFrame").nth(table)
    grid.locator("canvas").first.wait_for()
    grid.scroll_into_view_if_needed()
    box = grid.bounding_box()
    page.mouse.click(box["x"] + 60, box["y"] + 35 + row_height * (row + 0.5), delay=60)


def click_point(page, trace, point, chart=0):
    """Click a marker; `trace` counts only the traces that have markers."""
    traces = page.get_by_test_id("stPlotlyChart").nth(chart).locator(".scatterlayer .trace:has(.point)")
    marker = traces.nth(trace).locator(".point").nth(point)
    marker.scroll_into_view_if_needed()
    box = marker.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=4)
    page.wait_for_timeout(200)
    page.mouse.down()
    page.mouse.up()


def plotted(page, chart=0):
    """The named traces of a chart, as {name: (x values, y values)}."""
    plot = page.get_by_test_id("stPlotlyChart").nth(chart).locator(".js-plotly-plot:has(.trace)")
    traces = plot.evaluate("plot => plot.data.filter(t => t.name).map(t => [t.name, [...t.x], [...t.y]])")
    return {name: (x, y) for name, x, y in traces}


def _listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
