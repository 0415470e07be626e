"""Making untrusted text safe for the places it goes."""

import re

_SURROGATE = re.compile("[\ud800-\udfff]")
# Control codes other than tab and line feed, and the marks that reorder text.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON and file names allow and UTF-8 does not."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def printable(text: str) -> str:
    """Spell out control codes, so that a terminal shows them and does not obey them."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], encodable(text))


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def spreadsheet_text(text: str) -> str:
    """Quote a cell that a spreadsheet would run as a formula."""
    return "'" + text if text.startswith(_FORMULA_STARTS) or text.lstrip().startswith("=") else text


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: max(limit - 1, 0)] + "…"


def count_of(count: int, noun: str) -> str:
    """`count_of(1319, "problem")` is "1,319 problems"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
