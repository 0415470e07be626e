"""An episode as lines for a terminal. Every control code in it is spelled out."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from rollout_core.episode import Episode, Message, Turn
from rollout_core.formats.dialects.chat import as_text, model_turns
from rollout_core.text import count_of, number, one_line, printable, shorten
from rollout_core.transcript.entries import entries_of

_OUTCOMES = {True: ("success", "green"), False: ("failure", "red"), None: ("success unknown", "yellow")}
_ROLE_COLOURS = {"system": "magenta", "user": "cyan", "assistant": "blue", "tool": "yellow"}
_LONGEST_ACTIONS = 120


class StyledText(NamedTuple):
    text: str
    style: str = ""  # in the words of the rich library


def episode_passages(episode: Episode, longest: int | None) -> Iterator[StyledText]:
    """Each text is cut after `longest` characters."""
    yield _heading(episode)
    if episode.error is not None:
        yield StyledText(
            f"Error: {one_line(shorten(episode.error, longest or len(episode.error)))}", "yellow"
        )
    if any(turn.reward is not None for turn in episode.turn_records):
        yield StyledText(f"Turn rewards: {', '.join(_reward(turn.reward) for turn in episode.turn_records)}")
    # Some dumps keep only the last turns of an episode.
    replies = model_turns(episode.messages)
    missing = max((episode.turns or 0) - replies, 0) if episode.turn_records else 0
    if missing:
        yield StyledText(f"The dump lacks the first {count_of(missing, 'turn')}.")
    later_turns = count(missing + 1)
    for entry in entries_of(episode):
        label = [entry.title]
        turn = next(later_turns) if missing and entry.message.role == "assistant" else entry.turn
        if turn is not None:
            label.append(f"turn {turn}")
        if entry.record:
            label += _turn_notes(entry.record)
        yield from _message(", ".join(label), entry.message, longest)


def _heading(episode: Episode) -> StyledText:
    outcome, colour = _OUTCOMES[episode.success]
    notes = [
        outcome + {"inferred": " (inferred)", "rule": " (by your rule)"}.get(episode.success_source or "", "")
    ]
    notes.append(f"reward {_reward(episode.reward)}")
    if episode.score is not None and number(episode.score) != number(episode.reward):
        notes.append(f"score {number(episode.score)}")
    if episode.turns is not None:
        notes.append(count_of(episode.turns, "turn"))
    if episode.truncated:
        notes.append("cut short")
    if episode.step is not None:
        notes.append(f"step {episode.step}")
    if episode.env is not None:
        notes.append(episode.env)
    return StyledText(one_line(f"Episode {episode.index}: {', '.join(notes)}"), f"bold {colour}")


def _reward(value: float | None) -> str:
    return "unknown" if value is None else number(value)


def _turn_notes(turn: Turn) -> Iterator[str]:
    if turn.reward is not None:
        yield f"reward {number(turn.reward)}"
    if turn.actions:
        yield f"actions {shorten(as_text(turn.actions), _LONGEST_ACTIONS)}"
    if turn.valid is False:
        yield "invalid action"


def _message(label: str, message: Message, longest: int | None) -> Iterator[StyledText]:
    yield StyledText(f"  [{one_line(label)}]", _ROLE_COLOURS.get(message.role, "bold"))
    if message.reasoning:
        yield StyledText(_body(f"(reasoning) {message.reasoning}", longest), "dim")
    if message.content:
        yield StyledText(_body(message.content, longest))
    for call in message.tool_calls:
        yield StyledText(_body(f"(tool call) {call.name} {call.arguments}", longest))
    if message.images:
        yield StyledText(f"    ({count_of(len(message.images), 'image')})", "dim")


def _body(text: str, longest: int | None) -> str:
    if longest is not None and len(text) > longest:
        text = f"{text[:longest]}… ({count_of(len(text) - longest, 'more character')})"
    # Indented, a text's own lines cannot pass for our labels.
    return "    " + printable(text).replace("\n", "\n    ")
