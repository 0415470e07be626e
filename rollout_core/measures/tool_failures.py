"""Whether a tool's result is a failure: by its exit code where it states one, and else by its wording."""

import re

from rollout_core.text import shorten

_LONGEST_MESSAGE = 160
_END = 400  # characters at either end of a result that are looked at
_STATUS_WORDS = r"(?:exit(?:ed)?|return)[\ _]?(?:with\ )?(?:code|status)"
# Web services also have a "return_status", and a "return_code" of 200 or so.
_STATUS_KEY = re.compile(
    r"""["'](?:exit[ _]?(?:code|status)|return[ _]?code(?!\W+20\d\b))["']\s*:\s*(-?\d{1,9})\b""",
    re.IGNORECASE,
)
_STATUS_TAG = re.compile(r"<returncode>(-?\d{1,9})</returncode>")
_STATUS_LINE = re.compile(
    rf"""{_STATUS_TAG.pattern}
    |^\W{{0,2}}(?:(?:the|command|process|completed|finished|failed|with)\ ){{0,5}}
        {_STATUS_WORDS}\ ?[:=]?\ ?(-?\d{{1,9}})\b.{{0,60}}""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_FAILURE = re.compile(
    r"""^\W{0,4}(?:(?:[\w.]+[._]|(?-i:[\w.]+(?=E)))?(?:error|exception)\b
        (?!s|\W*(?:null|none|false|0\b|["']{2})|\ (?:handling|rates?|bars?|analysis)\b)
        |invalid\b|failed\b|failure\b|fatal\b
        |unknown\ (?:tool|function|command|action)|permission\ denied|timed\ out|错误)
    |^Traceback\ \(most\ recent\ call\ last\)|^(?-i:\w+(?:Error|Exception)):
    |^\{[^{}\[]{0,200}?["'](?:error["']\s*:\s*(?!null|none|false|0\b|["']{2}|\[\]|\{\}|\s)
        |(?:is_?error["']\s*:\s*true|(?:ok|success)["']\s*:\s*false|status["']\s*:\s*["'](?:error|fail)))
    |got\ an\ unexpected\ keyword\ argument|missing\ \d+\ required\ positional|:\ command\ not\ found""",
    re.IGNORECASE | re.VERBOSE,
)
# What Python ends with, and what a shell's commands begin or end with. A heading such as "Title:" is none.
_FAILING_LINE = re.compile(
    r"""[\w.]+(?:Error|Exception):\ |(?![A-Z][a-z]+:)[\w./-]+:\ .{0,200}(?:syntax\ error|not\ found$)
    |[\w./-]+:\ .{0,200}(?:No\ such\ file\ or\ directory|Permission\ denied|(?:Is|Not)\ a\ directory)""",
    re.VERBOSE,
)
_FRAMING = re.compile(r"\s*(?:</?\w+>|\[.*\])?")  # a line that a harness adds to the output
_TRACEBACK = "Traceback (most recent call last)"


def failure_in(result: str) -> str | None:
    """The message, if a tool's result reads as a failure."""
    result = result.strip()
    status = _stated_status(result)
    if status is None or result.startswith("Error:"):
        return _worded_failure(result)
    if not int(status[status.lastindex or 0]):
        return None
    if status.re is _STATUS_KEY:
        return shorten(" ".join(result[:_END].split()), _LONGEST_MESSAGE)
    output = result.replace(status[0], "").strip()
    lines = [line for line in output[-_END:].split("\n") if not _FRAMING.fullmatch(line)]
    return _worded_failure(output) or shorten(lines[-1] if lines else status[0], _LONGEST_MESSAGE)


def _stated_status(result: str) -> re.Match[str] | None:
    """A harness puts it before the output or after it. The output may quote others in between."""
    head, tail = result[:_END], result[-_END:]
    if found := _STATUS_TAG.match(result):
        return found
    if result.startswith("{"):
        found = _STATUS_KEY.search(tail) or _STATUS_KEY.search(head)
        if found:
            return found
    if "code" not in (ends := (head + tail).lower()) and "status" not in ends:
        return None
    first_lines, last_lines = "\n".join(head.split("\n")[:3]), "\n".join(tail.split("\n")[-3:])
    return next(reversed(list(_STATUS_LINE.finditer(last_lines))), None) or _STATUS_LINE.search(first_lines)


def _worded_failure(result: str) -> str | None:
    if _TRACEBACK in result:
        return shorten(result[-2000:].rpartition("\n")[2], _LONGEST_MESSAGE)
    if _FAILURE.search(result[:_END]):
        return shorten(" ".join(result[:_END].split()), _LONGEST_MESSAGE)
    ends = result[-_END:].rpartition("\n")[2], result[:_END].partition("\n")[0]
    return next((shorten(line, _LONGEST_MESSAGE) for line in ends if _FAILING_LINE.match(line)), None)
