"""The pages in Chromium: over ten million episodes against a hundred thousand, and over a long run."""

import contextlib
import os
import re
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from benchmarks import data
from benchmarks.indexing import check_counts
from benchmarks.processes import CHECKOUT, BenchmarkError, compiled, private_folders
from benchmarks.settings import Settings
from benchmarks.table import Row, megabytes, time_row
from benchmarks.verl_imitation import Batch, append_rows, verl_rows
from tests.support.browser import TIMEOUT, chromium, chromium_path, serving, settle

if TYPE_CHECKING:
    from playwright.sync_api import Page

_ROWS = ".ep-list tbody tr"
# True once the run is over, the list and the transcript agree on the episode, and `selector` reads `text`.
_SHOWN = """([selector, text]) => {
    const find = (selector) => document.querySelector(selector);
    return find('[data-testid="stApp"]').dataset.testScriptState === "notRunning"
        && find(".ep-message") && find(".ep-file")?.title === find(".ep-list .ep-current")?.title
        && [find(selector)?.textContent, find(selector)?.title].includes(text);
}"""
# Sets `window.ran` when the next run of the page has ended.
_NEXT_RUN = """() => {
    const app = document.querySelector('[data-testid="stApp"]');
    window.ran = false;
    new MutationObserver(() => (window.ran ||= app.dataset.testScriptState === "notRunning"))
        .observe(app, {attributeFilter: ["data-test-script-state"]});
}"""
_OTHER_SECTIONS = ("Values", "A against B", "pass@k", "Distributions")
_NEW_STEP = 10_000


class Visit(NamedTuple):
    seconds: dict[str, float]  # for each action
    server_bytes: int


def browse(settings: Settings) -> Iterator[Row]:
    fewer, more = data.sweep(1, 25), data.sweep(10, 250)
    small, large = (_visit(lines, settings.repeats or 5) for lines in (fewer, more))
    against = f"at {fewer.episodes:,}"
    for action, taken in large.seconds.items():
        yield time_row(f"{action}, {more.episodes:,} episodes", 2, taken, small.seconds[action], against)
    peak, reference = megabytes(large.server_bytes), f"{against} {megabytes(small.server_bytes)}"
    yield Row("the server's peak memory", "under 4 GB", peak, large.server_bytes < 4e9, peak, reference)


def open_problems(settings: Settings) -> Iterator[Row]:
    """Each section is opened for the first time, so that nothing of it is remembered."""
    with _dashboard(data.training_run(), "") as (page, _):
        others = statistics.median(_open_section(page, name) for name in _OTHER_SECTIONS)
        taken = _open_section(page, "Problems")
    yield time_row("opening Compare's Problems, 250 steps", 2, taken, others, "its other sections")


def open_demo(source: Path) -> dict[str, float]:
    """From the command to the finished page, with an empty cache and then with that one."""
    seconds, cache = {}, data.empty_cache("demo")
    with _new_page() as page:
        for work in ("opening the demo for the first time", "opening it again"):
            started = time.perf_counter()
            with serving(env=private_folders(cache), source=compiled(source)) as server:
                page.goto(server.url)
                page.get_by_test_id("stDataFrame").first.wait_for(state="attached")
                page.get_by_test_id("stProgress").wait_for(state="detached")
                page.wait_for_selector('[data-test-script-state="notRunning"]')
                seconds[work] = time.perf_counter() - started
    return seconds


def click_through_episodes(source: Path) -> dict[str, float]:
    lines = data.sweep(1, 25)
    with _dashboard(lines, "episodes", source) as (page, _):
        return {action: statistics.median(taken) for action, taken in _clicks(page, lines, 5).items()}


@contextlib.contextmanager
def _new_page() -> Iterator["Page"]:
    from playwright.sync_api import Error

    if chromium_path() is None or not Path("/proc/self").exists():
        raise BenchmarkError("it needs Linux, and Chromium on the PATH")
    try:
        with chromium() as browser, browser.new_page() as page:
            page.set_default_timeout(4 * TIMEOUT)
            page.set_viewport_size({"width": 1600, "height": 1000})
            yield page
    except (Error, AssertionError) as error:
        raise BenchmarkError(f"the page did not show what was expected: {error}") from None


@contextlib.contextmanager
def _dashboard(lines: data.Lines, path: str, source: Path = CHECKOUT) -> Iterator[tuple["Page", int]]:
    """A page with every dump read, and the server's process."""
    check_counts(lines)
    folders = private_folders(data.kept_cache(lines.folder.name))
    with _new_page() as page, serving(lines.folder, env=folders, source=compiled(source)) as server:
        page.goto(f"{server.url}/{path}")
        _wait_for_count(page, lines.episodes)
        yield page, server.pid


def _clicks(page: "Page", lines: data.Lines, repeats: int) -> dict[str, list[float]]:
    times = {
        "turning a page": [_turn_page(page, number) for number in range(2, 2 + repeats)],
        "opening an episode": [_open_episode(page, 1 + turn % 10) for turn in range(repeats)],
    }
    page.get_by_test_id("stPopoverButton").first.click()
    times["changing a filter"] = [_change_filter(page, lines, turn) for turn in range(repeats)]
    page.keyboard.press("Escape")
    return times


def _visit(lines: data.Lines, repeats: int) -> Visit:
    with _dashboard(lines, "episodes") as (page, server):
        times = _clicks(page, lines, repeats)
        page.get_by_role("link", name="Compare").click()
        _wait_for_count(page, lines.episodes)
        times["opening a section of Compare"] = [_open_section(page, name) for name in _OTHER_SECTIONS]
        _open_section(page, "Leaderboard")
        times["a new dump on Compare"] = _add_dumps(page, lines, repeats)
        return Visit(
            {action: statistics.median(taken) for action, taken in times.items()}, _peak_bytes(server)
        )


def _wait_for_count(page: "Page", episodes: int) -> None:
    page.get_by_test_id("stSidebar").get_by_text(f"{episodes:,} episodes").wait_for()
    page.get_by_test_id("stProgress").wait_for(state="detached")
    settle(page)


def _open_section(page: "Page", name: str) -> float:
    button = page.get_by_test_id("stButtonGroup").get_by_text(name, exact=True).first
    return _timed_run(page, lambda: button.dispatch_event("click"))


def _add_dumps(page: "Page", lines: data.Lines, count: int) -> list[float]:
    """Reload does at once what Follow does at its next look, so no waiting for that is timed."""
    paths = [lines.folder / "run-0" / f"{_NEW_STEP + n}.jsonl" for n in range(count)]
    reload, times = page.get_by_role("button", name="Reload"), []
    try:
        for added, path in enumerate(paths, 1):
            append_rows(path, verl_rows(Batch(int(path.stem), 4096, 100, 0.5, added)))
            settle(page)
            started = time.perf_counter()
            reload.dispatch_event("click")
            page.get_by_test_id("stSidebar").get_by_text(
                f"{lines.episodes + 4096 * added:,} episodes"
            ).wait_for()
            page.wait_for_selector('[data-test-script-state="notRunning"]')
            times.append(time.perf_counter() - started)
    finally:
        for path in paths:
            path.unlink(missing_ok=True)
    return times


def _timed_run(page: "Page", act: Callable[[], None]) -> float:
    settle(page)
    page.evaluate(_NEXT_RUN)
    started = time.perf_counter()
    act()
    page.wait_for_function("window.ran")
    return time.perf_counter() - started


def _turn_page(page: "Page", number: int) -> float:
    link = page.locator('.ep-bar-row [title="Next page"]')
    return _timed(page, lambda: link.dispatch_event("click"), ".ep-bar-row .ep-here", f"{number:,}")


def _open_episode(page: "Page", position: int) -> float:
    row = page.locator(_ROWS).nth(position)
    return _timed(page, lambda: row.dispatch_event("click"), ".ep-file", row.get_attribute("title"))


def _change_filter(page: "Page", lines: data.Lines, turn: int) -> float:
    """Each bound is new, so no remembered result can answer it. By turns they keep the successes, and all."""
    bound, count = (-turn, lines.episodes) if turn % 2 else (round(1 / (turn + 1), 4), lines.successes)
    box = page.get_by_label("Reward, at least")
    box.fill(str(bound))
    return _timed(page, lambda: box.press("Enter"), ".ep-counts b", f"{count:,} episodes")


def _timed(page: "Page", act: Callable[[], None], selector: str, text: str | None) -> float:
    settle(page)
    started = time.perf_counter()
    act()
    page.wait_for_function(_SHOWN, arg=[selector, text])
    return time.perf_counter() - started


def _peak_bytes(leader: int) -> int:
    """The sum of the peaks of the processes that are now in the server's session."""
    kibibytes = 0
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):  # it has just ended
            if os.getsid(int(status.parent.name)) == leader:
                kibibytes += sum(map(int, re.findall(r"VmHWM:\s+(\d+)", status.read_text())))
    return 1024 * kibibytes
