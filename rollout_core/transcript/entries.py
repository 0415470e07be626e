"""An episode's messages in reading order, each with its turn, and their division into pages."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rollout_core.episode import Episode, Message, ToolCall, Turn
from rollout_core.formats.dialects.call_ids import call_answered
from rollout_core.formats.dialects.chat import model_turns, size_of
from rollout_core.text import unescaped

LONGEST_TEXT = 30_000  # characters shown of one text before it is cut
_PAGE_MESSAGES = 100
_PAGE_CHARACTERS = 300_000
_IMAGE_CHARACTERS = 15_000  # what an image counts as


class NumberedMessage(NamedTuple):
    number: int  # from 1
    message: Message
    turn: int | None = None  # from 1; None where it is not the model's, or where the turns cannot be told
    record: Turn | None = None
    is_final_state: bool = False
    answering: str = ""  # for a tool's result, the name of the tool, where that can be told
    in_prompt: bool = False  # the model's first turn is yet to come

    @property
    def title(self) -> str:
        return "final state" if self.is_final_state else self.message.role


class Highlight(NamedTuple):
    """What a search looks for."""

    pattern: Any
    role: str | None = None

    def pattern_for(self, message: Message) -> Any:
        return self.pattern if self.role in (None, message.role) else None

    def finds(self, message: Message) -> bool:
        pattern = self.pattern_for(message)
        return pattern is not None and any(pattern.search(text) for text in searched_texts(message))


def entries_of(episode: Episode) -> list[NumberedMessage]:
    # Worked examples in a prompt, or a window on a longer episode, would make the numbers wrong.
    replies = model_turns(episode.messages)
    numbered = replies == episode.turns
    records = episode.turn_records if len(episode.turn_records) == replies else ()
    entries, turn, called = [], 0, ""
    calls: Sequence[ToolCall] = ()
    for number, message in enumerate(episode.messages, 1):
        if message.role == "assistant":
            record, turn = records[turn] if records else None, turn + 1
            entries.append(NumberedMessage(number, message, turn if numbered else None, record))
            calls = message.tool_calls
            names = {call.name for call in calls}
            called = names.pop() if len(names) == 1 else ""
        else:
            called = called if message.role == "tool" and not message.tool_calls else ""
            at = call_answered(message)
            tool = f"{calls[at].name}, call {at + 1}" if at is not None and at < len(calls) else called
            entries.append(NumberedMessage(number, message, answering=tool, in_prompt=turn == 0 < replies))
    if episode.final_state:
        entries.append(NumberedMessage(len(entries) + 1, episode.final_state, is_final_state=True))
    return entries


def texts_of(message: Message) -> list[str]:
    return [message.reasoning or "", message.content, *(part for call in message.tool_calls for part in call)]


def searched_texts(message: Message) -> list[str]:
    """A text that holds JSON is searched both without its escapes and with them."""
    forms = (form for text in texts_of(message) if text for form in (unescaped(text), text))
    return list(dict.fromkeys(forms))


def pages_of(*transcripts: Sequence[NumberedMessage]) -> list[range]:
    """Positions, from 0, of the messages that are shown together. There is always a page."""
    length = max(map(len, transcripts))
    pages, start, size = [], 0, 0
    for position in range(length):
        if position - start >= _PAGE_MESSAGES or size >= _PAGE_CHARACTERS:
            pages.append(range(start, position))
            start, size = position, 0
        for entries in transcripts:
            if position < len(entries):
                message = entries[position].message
                size += min(size_of(message), LONGEST_TEXT) + _IMAGE_CHARACTERS * len(message.images)
    return [*pages, range(start, length)]
