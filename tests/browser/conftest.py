import os
import re
from contextlib import ExitStack, contextmanager

import pytest

from tests.support.browser import TIMEOUT, chromium, chromium_path, serving


@pytest.fixture(scope="package")
def browser():
    if chromium_path() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with chromium() as instance:
        yield instance


@contextmanager
def visitor(browser, strays):
    """A tab of another person's browser. A request beyond loopback is blocked, and added to `strays`."""

    def block(route):
        strays.append(route.request.url)
        route.abort()

    with browser.new_context(viewport={"width": 1400, "height": 1000}, color_scheme="light") as context:
        context.set_default_timeout(TIMEOUT)
        context.route(re.compile(r"^(?!http://127\.0\.0\.1:)https?:"), block)
        yield context.new_page()


@pytest.fixture
def new_page(browser):
    """Each call is another person's browser."""
    strays = []
    with ExitStack() as stack:
        yield lambda: stack.enter_context(visitor(browser, strays))
    assert strays == []


@pytest.fixture(scope="package")
def kept_tab(browser):
    strays = []
    with visitor(browser, strays) as tab:
        yield tab, strays


@pytest.fixture
def page(kept_tab):
    """One tab serves test after test, since a new one compiles all of Streamlit's scripts again."""
    tab, strays = kept_tab
    strays.clear()
    yield tab
    tab.goto("about:blank")
    assert strays == []


@pytest.fixture
def serve():
    """`serve(path, "--flag")` starts a cold server and returns its URL."""
    with ExitStack() as stack:
        yield lambda *words, env=None: stack.enter_context(serving(*words, env=env)).url
