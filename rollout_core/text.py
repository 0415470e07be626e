"""Text for people: untrusted strings made safe for where they go, and numbers spelled one way."""

import functools
import json
import re

UNKNOWN = "–"

_SURROGATE = re.compile("[\ud800-\udfff]")
# Control codes other than tab and line feed, and the marks that reorder text.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# An object's opening, and all that follows while it is made of JSON's tokens. The last string may be cut off.
_JSON_STRETCH = re.compile(
    r"""\{\s*+"[^"\n]*+"\s*+:
    (?:"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[\s{}\[\]:,\d.eE+-]++|[Tt]rue|[Ff]alse|null|None|NaN)*+""",
    re.VERBOSE | re.DOTALL,
)
_JSON_ESCAPE = re.compile(r'\\(?:["\\/nrt]|u[dD][89abAB][0-9a-fA-F]{2}\\u[0-9a-fA-F]{4}|u[0-9a-fA-F]{4})')
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON and file names allow and UTF-8 does not."""
    if not text.isascii():
        try:
            text.encode()  # ten times quicker than the search
        except UnicodeEncodeError:
            return _SURROGATE.sub("\ufffd", text)
    return text


def unescaped(text: str) -> str:
    """With the strings of any JSON in it as they were meant, so that the code in a tool call reads as code.

    The JSON may be cut off, or stand among prose. The prose stays as it is, since it may hold LaTeX.
    """
    if "\\" not in text:
        return text
    return _JSON_STRETCH.sub(lambda found: _JSON_ESCAPE.sub(lambda code: _meant_by(code[0]), found[0]), text)


@functools.lru_cache(maxsize=2**14)
def _meant_by(escape: str) -> str:
    return encodable(json.loads(f'"{escape}"'))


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


def rounded(value: float, places: int) -> float:
    """In two steps, so that the order in which a mean was summed cannot decide a tie."""
    return round(round(float(value), 10), places) + 0.0


def percent(share: float | None) -> str:
    """A share that is not quite 0 or 1 is never rounded to it."""
    if share is None:
        return UNKNOWN
    if 1e-9 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 - 1e-9 else f"{rounded(100 * share, 1):.1f}%".replace("-", "−")


def number(value: float | None) -> str:
    """About four significant digits."""
    if value is None:
        return UNKNOWN
    size = abs(value)
    if size >= 1e9 or 1e-12 < size < 0.001:
        return f"{value:.2e}".replace("-", "−")
    places = 0 if size >= 1000 else 1 if size >= 100 else 2 if size >= 10 else 3
    return f"{rounded(value, places):,.{places}f}".replace("-", "−")


def byte_size(size: float) -> str:
    for unit in ("B", "kB", "MB"):
        if size < 1000:
            return f"{size:.{0 if unit == 'B' else 1}f} {unit}"
        size /= 1000
    return f"{size:.1f} GB"
