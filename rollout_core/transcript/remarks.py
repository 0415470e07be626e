"""Labels, notes and scans' answers, as they stand in a transcript and in a list."""

from collections.abc import Callable

from rollout_core.annotations.labels import Label
from rollout_core.annotations.scans import Scan, ScanAnswer
from rollout_core.text import shorten
from rollout_core.transcript.header import short_number
from rollout_core.transcript.markup import element, label, verbatim

_LONGEST_NOTE = 5000  # characters


def label_chip(given: Label) -> str:
    if given.name is None:
        return element("ep-chip ep-labelled", "note", tag="span", title=shorten(given.note or "", 200))
    words = given.name + {True: ": yes", False: ": no", None: ""}[given.value]
    return element(
        f"ep-chip ep-{'labelled' if given.value else 'unknown'}", label(words), tag="span", title=words
    )


def label_html(given: Label, tools: str = "") -> str:
    """`tools` is HTML that follows it."""
    note = given.note and element("ep-text", verbatim(shorten(given.note, _LONGEST_NOTE)), tag="span")
    author = given.author and element("ep-aside", label(shorten(given.author, 60)), tag="span")
    return element("ep-remark", label_chip(given), note or "", author or "", tools, title=given.time or "")


def answer_words(scan: Scan, answer: ScanAnswer) -> str:
    if answer.value is None:
        return answer.status if scan.by_model or answer.status != "unclear" else "unknown"
    if isinstance(answer.value, str):
        return answer.value
    return ("yes" if answer.value else "no") if scan.value_kind == "flag" else short_number(answer.value)


def answer_chip(scan: Scan, answer: ScanAnswer) -> str:
    tone = (
        "unknown" if answer.value is None or (scan.value_kind == "flag" and not answer.value) else "scanned"
    )
    words = f"{scan.column}: {shorten(answer_words(scan, answer), 60)}"
    return element(f"ep-chip ep-{tone}", label(words), tag="span", title=scan.definition.text)


def answer_html(scan: Scan, answer: ScanAnswer, message_link: Callable[[int], str] = str) -> str:
    """`message_link` gives HTML that leads to a message, from its number."""
    parts = [answer_chip(scan, answer), element("ep-text", verbatim(answer.reason), tag="span")]
    about = [label(f"model-labelled by {scan.definition.model}")] * (
        scan.by_model and answer.status != "failed"
    )
    if answer.parts > 1:
        about.append(f"read in {answer.parts:,} parts")
    if answer.messages:
        about.append("cites " + ", ".join(map(message_link, answer.messages)))
    return element("ep-remark", *parts, element("ep-aside", " · ".join(about), tag="span"))


def citation_html(scan: Scan) -> str:
    return element("ep-remark", element("ep-chip ep-scanned", label(f"cited by {scan.column}"), tag="span"))
