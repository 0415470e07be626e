"""Follow the tutorial in Chromium, and save its pictures: python -m docs.make_pictures [--dark] [FOLDER]."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from playwright.sync_api import Page, expect

from tests.support.browser import TIMEOUT, chromium, serving, settle

_SIZE = {"width": 1360, "height": 860}
_CLAIM = "the puzzle is solved"


def _go_to(page: Page, name: str) -> None:
    page.get_by_role("link", name=name).first.click()
    settle(page)


def _press(page: Page, name: str) -> None:
    page.get_by_test_id("stMain").get_by_text(name, exact=True).first.click()
    settle(page)


def _enter(page: Page, label: str, text: str, role: Literal["combobox", "textbox"] = "textbox") -> None:
    box = page.get_by_role(role, name=label).first
    box.click()
    box.fill(text)
    page.keyboard.press("Enter")
    settle(page)


def _see(page: Page, words: str) -> None:
    expect(page.get_by_test_id("stMain").get_by_text(words).first).to_be_visible()
    settle(page)


def _is_it_better(page: Page) -> Iterator[str]:
    _see(page, "The best last checkpoint is")
    yield "compare"
    _press(page, "A against B")
    _see(page, "no detectable difference")
    page.get_by_text("A against B").first.evaluate("button => button.scrollIntoView()")
    page.get_by_test_id("stMain").evaluate("main => main.scrollBy(0, -90)")
    yield "verdict"


def _why_did_it_collapse(page: Page) -> Iterator[str]:
    _go_to(page, "Health")
    _see(page, "Success rate fell")
    yield "health"


def _find_the_hack(page: Page) -> Iterator[str]:
    _go_to(page, "Behaviour")
    _see(page, _CLAIM)
    yield "behaviour"
    _press(page, "Episodes")
    _see(page, _CLAIM)


def _label_and_scan(page: Page) -> Iterator[str]:
    _enter(page, "Label", "boasts", "combobox")
    for _ in range(3):
        page.keyboard.press("y")
        settle(page)
    _see(page, "boasts: yes")
    yield "episodes"
    _press(page, "Clear all filters")
    _press(page, "Scans")
    _press(page, "Search")
    _enter(page, "Name", "claims")
    _enter(page, "Text", _CLAIM)
    _press(page, "Run")
    expect(page.locator(".js-plotly-plot .trace").first).to_be_attached()
    yield "scan"


def _make_the_figure(page: Page) -> Iterator[str]:
    _go_to(page, "Compare")
    _press(page, "Figure")
    with page.expect_download() as download:
        page.get_by_role("button", name="PDF").click()
    if not Path(download.value.path()).read_bytes().startswith(b"%PDF"):
        raise AssertionError("the figure is no PDF")
    yield from ()


_STEPS: tuple[Callable[[Page], Iterator[str]], ...] = (
    _is_it_better,
    _why_did_it_collapse,
    _find_the_hack,
    _label_and_scan,
    _make_the_figure,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent / "pictures")
    parser.add_argument("--dark", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folders = {"ROLLOUT_LENS_CACHE": f"{scratch}/cache", "ROLLOUT_LENS_DATA": f"{scratch}/data"}
        with serving(env=folders) as server:
            page = browser.new_page(viewport=_SIZE, color_scheme="dark" if args.dark else "light")
            page.set_default_timeout(TIMEOUT)
            page.goto(server.url)
            for name in (name for step in _STEPS for name in step(page)):
                page.mouse.move(0, 0)
                settle(page)
                page.screenshot(path=args.folder / f"{name}.png")


if __name__ == "__main__":
    main()
