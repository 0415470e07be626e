"""Areas that scroll by themselves, and paging within them."""

from collections.abc import Callable
from itertools import pairwise

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rollout_core.transcript.markup import element
from rollout_core.ui.episodes.address import Changes, link
from rollout_core.values import digest


def pane(name: str) -> DeltaGenerator:
    """page.js stretches it to the foot of the window."""
    return st.container(key=f"pane_{name}", height=600, border=False, gap="xsmall")


def pager_html(page: int, pages: int, changes_for: Callable[[int], Changes], reach: int = 1) -> str:
    """For a page that follows from the URL. Pages count from 0, and `reach` on each side have a link."""
    if pages < 2:
        return ""

    def leading_to(other: int, text: str, title: str) -> str:
        if other == page or not 0 <= other < pages:
            return element("ep-page" + " ep-here" * (text not in "‹›"), text, tag="span")
        return link(text, changes_for(other), "ep-page", title)

    near = sorted({0, *range(max(page - reach, 0), min(page + reach + 1, pages)), pages - 1})
    numbers = (
        "…" * (other - before > 1) + leading_to(other, f"{other + 1:,}", f"Page {other + 1:,}")
        for before, other in pairwise([-1, *near])
    )
    back, on = leading_to(page - 1, "‹", "Previous page"), leading_to(page + 1, "›", "Next page")
    return element("ep-pager", back, *numbers, on)


def choose_page(subject: str, pages: int, first: int = 0) -> int:
    """A page that is forgotten when the subject changes."""
    if pages < 2:
        return 0
    return st.pagination(pages, default=first + 1, key=f"page_{digest(subject, str(pages))}") - 1


def choose_span(subject: str, length: int, size: int, holding: int = 0) -> range:
    """`size` positions out of `length`, at first those around `holding`."""
    start = size * choose_page(subject, -(-length // size), holding // size)
    return range(start, min(start + size, length))


def revealing(content: str, selector: str = "") -> str:
    """HTML that scrolls its pane to the top when it arrives, and on to our own `selector` if it has that."""
    return f"<div data-reveal='{selector}'>{content}</div>"
