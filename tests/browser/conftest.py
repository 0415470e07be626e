import os
from contextlib import ExitStack

import pytest

from tests.support.browser import TIMEOUT, chromium, chromium_path, serving


@pytest.fixture(scope="module")
def browser():
    if chromium_path() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with chromium() as instance:
        yield instance


@pytest.fixture
def new_page(browser):
    """Each call is another person's browser. A request beyond loopback is blocked and fails the test."""
    contexts, strays = [], []

    def block(route):
        strays.append(route.request.url)
        route.abort()

    def open_page(width=1400, height=1000, theme="light"):
        context = browser.new_context(viewport={"width": width, "height": height}, color_scheme=theme)
        context.set_default_timeout(TIMEOUT)
        context.route(lambda url: url.startswith("http") and not url.startswith("http://127.0.0.1:"), block)
        contexts.append(context)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert strays == []


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def serve():
    """`serve(path, "--flag")` starts a cold server and returns its URL."""
    with ExitStack() as stack:
        yield lambda *words, env=None: stack.enter_context(serving(*words, env=env)).url
