"""The Episodes page in Chromium, over a million episodes and over ten thousand."""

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
from benchmarks.processes import BenchmarkError, private_folders
from benchmarks.settings import Settings
from benchmarks.table import Row, megabytes, seconds
from tests.support.browser import TIMEOUT, chromium, chromium_path, serving, settle

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page

_ROWS = ".ep-list tbody tr"
# True once the run is over, the list and the transcript agree on the episode, and `selector` reads `text`.
_SHOWN = """([selector, text]) => {
    const find = (selector) => document.querySelector(selector);
    return find('[data-testid="stApp"]').dataset.testScriptState === "notRunning"
        && find(".ep-message") && find(".ep-file")?.title === find(".ep-list .ep-current")?.title
        && [find(selector)?.textContent, find(selector)?.title].includes(text);
}"""


class Visit(NamedTuple):
    seconds: dict[str, float]  # for each action
    server_bytes: int


def browse(settings: Settings) -> Iterator[Row]:
    from playwright.sync_api import Error

    if chromium_path() is None or not Path("/proc/self").exists():
        raise BenchmarkError("it needs Linux, and Chromium on the PATH")
    fewer, more = data.sweep(2, 10), data.sweep(20, 100)
    try:
        with chromium() as browser:
            small, large = (_visit(browser, lines, settings.repeats or 7) for lines in (fewer, more))
    except (Error, AssertionError) as error:
        raise BenchmarkError(f"the page did not show what was expected: {error}") from None
    against = f"at {fewer.episodes:,}"
    for action, taken in large.seconds.items():
        ratio = taken / small.seconds[action]
        work = f"{action} in Chromium, {more.episodes:,} episodes"
        reference = f"{seconds(small.seconds[action])} {against}"
        yield Row(work, "at most 2× the time", f"{ratio:.1f}×", ratio <= 2, seconds(taken), reference)
    peak, reference = megabytes(large.server_bytes), f"{megabytes(small.server_bytes)} {against}"
    yield Row("the server's peak memory", "under 2 GB", peak, large.server_bytes < 2e9, peak, reference)


def _visit(browser: "Browser", lines: data.Lines, repeats: int) -> Visit:
    check_counts(lines)
    folders = private_folders(data.kept_cache(lines.folder.name))
    with serving(lines.folder, env=folders) as server, browser.new_page() as page:
        page.set_default_timeout(4 * TIMEOUT)
        page.set_viewport_size({"width": 1600, "height": 1000})
        page.goto(f"{server.url}/episodes")
        page.locator(".ep-counts b", has_text=f"{lines.episodes:,} episodes").wait_for()
        page.get_by_test_id("stProgress").wait_for(state="detached")
        settle(page)
        times = {
            "turning a page": [_turn_page(page, number) for number in range(2, 2 + repeats)],
            "opening an episode": [_open_episode(page, 1 + turn % 10) for turn in range(repeats)],
        }
        page.get_by_test_id("stPopoverButton").first.click()
        times["changing a filter"] = [_change_filter(page, lines, turn) for turn in range(repeats)]
        medians = {action: statistics.median(taken) for action, taken in times.items()}
        return Visit(medians, _peak_bytes(server.pid))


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
