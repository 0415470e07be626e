"""An episode as HTML: escaped, without scripts, and needing nothing but `stylesheet`."""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from rollout_core.dataproto import plain
from rollout_core.episode import Episode, ToolCall, Turn
from rollout_core.formats.dialects.calls import NOTE
from rollout_core.text import count_of, shorten, unescaped
from rollout_core.transcript.boards import board_html, find_board
from rollout_core.transcript.entries import LONGEST_TEXT, Highlight, NumberedMessage, entries_of, pages_of
from rollout_core.transcript.header import explanation_html, header_html, short_number, value_line
from rollout_core.transcript.images import images_html
from rollout_core.transcript.markup import Span, element, fold, label, marked, match_spans, verbatim
from rollout_core.transcript.segments import TextPart, segments

_ROLES = ("system", "user", "assistant", "tool")
_FOLDED_SYSTEM_PROMPT = 200  # characters
_FOLDED_RESULT = 1500
_CLAMPED_PROMPT = 40  # lines
_LINE = 100  # characters, about
_LONGEST_NOTE = 200
_MOST_CALLS = 200  # in one message
_ENDS = re.compile(r"(<\w+>)?(.*?)(</\w+>\n?)?", re.DOTALL)


class Options(NamedTuple):
    highlight: Highlight | None = None
    boards: bool = True
    longest: int = LONGEST_TEXT
    # HTML that leads to the whole of a message that was cut, from the message's number.
    link_to_rest: Callable[[int], str] = lambda number: ""
    # HTML at the foot of a message, such as a note on it, by its number.
    remarks: Mapping[int, str] = MappingProxyType({})
    cited: Collection[int] = ()  # the messages that a judge points to
    # HTML beside a message's number, from that number.
    tools: Callable[[int], str] = lambda number: ""


def stylesheet() -> str:
    """CSS, without a style element around it."""
    return Path(__file__).with_name("style.css").read_text(encoding="utf-8")


def episode_html(episode: Episode) -> str:
    """The header and the first page of messages, with a note on any that are left out."""
    entries = entries_of(episode)
    shown = len(pages_of(entries)[0])
    parts = [
        header_html(episode),
        explanation_html(episode),
        messages_html(entries[:shown], Options()),
    ]
    if shown < len(entries):
        parts.append(element("ep-note", f"{count_of(len(entries) - shown, 'more message')} not shown."))
    return element("ep-episode", *parts)


def messages_html(entries: Sequence[NumberedMessage], options: Options) -> str:
    if not entries:
        return element("ep-note", "The dump holds no text for this episode.")
    return element("ep-messages", *(message_html(entry, options) for entry in entries))


def message_html(entry: NumberedMessage, options: Options, difference: int | None = None) -> str:
    """`difference` is the offset in the content from which it parts from another episode's."""
    message = entry.message
    if message.role == NOTE and len(message.content) <= _LONGEST_NOTE and difference is None:
        remark = options.remarks.get(entry.number, "")
        return f'<div class="ep-between" data-message="{entry.number}">{label(message.content)}{remark}</div>'
    pattern = options.highlight and options.highlight.pattern_for(message)
    writer = _Writer(options, entry.number, lambda text: match_spans(pattern, text))
    parts = []
    if message.reasoning:
        parts.append(element("ep-text ep-reasoning", writer.plain(writer.form_of(message.reasoning))))
    calls = [writer.call(call) for call in message.tool_calls[:_MOST_CALLS]]
    if len(message.tool_calls) > _MOST_CALLS:
        calls.append(writer.cut_note(count_of(len(message.tool_calls) - _MOST_CALLS, "more tool call")))
    text = writer.form_of(message.content) if difference is None else message.content
    content = writer.content(text, message.role, difference) if text else ""
    limit = {"system": _FOLDED_SYSTEM_PROMPT, "tool": _FOLDED_RESULT}.get(message.role)
    if limit and len(message.content) > limit:
        preview = element("ep-preview", label(" ".join(message.content[:200].split())), tag="span")
        size = element("ep-size", count_of(len(message.content), "character"), tag="span")
        content = fold(preview + size, content, is_open="<mark" in content or difference is not None)
    elif _is_long_prompt(entry) and "<mark" not in content and difference is None:
        content = element(
            "ep-clamped", content, fold(f"All {count_of(len(message.content), 'character')}", "")
        )
    parts += [*calls, content] if message.role == "tool" else [content, *calls]
    body = "".join([*parts, images_html(message.images)]) or element("ep-note", "(empty)")
    board = find_board(message.content) if options.boards and message.role in ("user", "tool") else None
    role = message.role if message.role in _ROLES else "other"
    css_class = f"ep-message ep-{role}" + " ep-cited" * (entry.number in options.cited)
    return (
        f'<div class="{css_class}" data-message="{entry.number}">{_heading(entry, options)}'
        f"{element('ep-body', board_html(board) if board else '', body)}{_record_html(entry.record)}"
        f"{options.remarks.get(entry.number, '')}</div>"
    )


class _Writer(NamedTuple):
    """Writes the texts of one message, cut and highlighted."""

    options: Options
    number: int
    spans_in: Callable[[str], list[Span]]

    def plain(self, text: str) -> str:
        spans = self.spans_in(text)
        return marked(text, 0, self.options.longest, spans) + self._rest(text, spans)

    def call(self, call: ToolCall) -> str:
        name = element("ep-tool-name", self.plain(call.name) or "tool call", tag="span")
        arguments = self._with_match(unescaped(call.arguments), call.arguments)
        return element("ep-call", name, element("ep-text", self.plain(arguments)))

    def form_of(self, text: str) -> str:
        """As written, unless JSON's escapes hide its match."""
        return self._with_match(text, unescaped(text)) if self.options.highlight else text

    def content(self, text: str, role: str, difference: int | None) -> str:
        shown, spans = text[: self.options.longest], self.spans_in(text)
        body = "".join(_segment_html(shown, part, spans, difference) for part in segments(shown, role))
        if difference is not None and difference >= len(shown):
            body += element("ep-parting", tag="span")
        return element("ep-text ep-content", body) + self._rest(text, spans)

    def cut_note(self, left_out: str) -> str:
        return element("ep-note", f"Cut here: {left_out}. ", self.options.link_to_rest(self.number))

    def _with_match(self, usual: str, other: str) -> str:
        return other if other != usual and self.spans_in(other) and not self.spans_in(usual) else usual

    def _rest(self, text: str, spans: Sequence[Span]) -> str:
        left = len(text) - self.options.longest
        if left <= 0:
            return ""
        matching = ", <mark>with a match</mark>" if spans and spans[-1][1] > self.options.longest else ""
        return self.cut_note(count_of(left, "more character") + matching)


def _is_long_prompt(entry: NumberedMessage) -> bool:
    """One that would push the model's first turn far out of sight."""
    text = entry.message.content
    return entry.in_prompt and text.count("\n") + len(text) // _LINE > _CLAMPED_PROMPT


def _segment_html(text: str, segment: TextPart, spans: Sequence[Span], difference: int | None) -> str:
    def write(start: int, stop: int) -> str:
        if difference is None or not start <= difference < stop:
            return marked(text, start, stop, spans)
        parting = element("ep-parting", tag="span")
        return marked(text, start, difference, spans) + parting + marked(text, difference, stop, spans)

    kind, start, stop = segment
    ends = None if kind in ("prose", "aligned") else _ENDS.fullmatch(text, start, stop)
    if ends is None:
        return element(f"ep-{kind}", write(start, stop), tag="span")
    opening, closing = (element("ep-tag", write(*ends.span(end)), tag="span") for end in (1, 3))
    return element(f"ep-{kind}", opening, write(*ends.span(2)), closing, tag="span")


def _heading(entry: NumberedMessage, options: Options) -> str:
    parts = [element("ep-role", label(entry.title), tag="b")]
    if entry.answering:
        parts.append(element("ep-actions", label(shorten(entry.answering, 80)), tag="span"))
    if entry.turn is not None:
        parts.append(f"<span>turn {entry.turn:,}</span>")
    record = entry.record or Turn()
    if record.actions:
        actions = ", ".join(map(value_line, plain(list(record.actions), max_items=100)))
        parts.append(element("ep-actions", label(f"actions [{shorten(actions, 200)}]"), tag="span"))
    if record.valid is False:
        parts.append(element("ep-chip ep-failure", "invalid action", tag="span"))
    if record.reward is not None:
        tone = "success" if record.reward > 0 else "failure" if record.reward < 0 else "unknown"
        reward = f"reward {'+' * (record.reward > 0)}{short_number(record.reward)}"
        parts.append(element(f"ep-chip ep-{tone}", reward, tag="span"))
    number = element("ep-number", f"{entry.number:,}", tag="span", title=f"Message {entry.number:,}")
    return element("ep-heading", *parts, number, options.tools(entry.number))


def _record_html(record: Turn | None) -> str:
    if record is None or not record.info:
        return ""
    info = plain(dict(record.info), max_items=500)
    whole = shorten(json.dumps(info, ensure_ascii=False, indent=2), LONGEST_TEXT)
    preview = element("ep-preview", label(shorten(value_line(info), 200)), tag="span")
    return element("ep-info", fold(preview, element("ep-text ep-aligned", verbatim(whole))))
