"""A RAGEN episode's transcript, from its `history`, its messages, or both."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rollout_core.dataproto import plain
from rollout_core.episode import Message, Turn
from rollout_core.formats.dialects.chat import as_images, as_text, as_texts, model_turns, opening
from rollout_core.values import as_flag, as_list, as_mapping, as_number

_REWARD = re.compile(r"\s*Reward:\n(\S+)")
_TURN_HEADING = re.compile(r"^\(?Turn (\d{1,6})\)?:$", re.MULTILINE)
_MOST_ACTIONS = 256


class Transcript(NamedTuple):
    messages: Sequence[Message]
    turn_records: Sequence[Turn]
    rewards: Sequence[float | None]
    final_state: Message | None
    turns: int | None
    complete: bool  # it begins with the first turn


class RagenHistory(NamedTuple):
    played: list[dict[str, Any]]
    first: list[dict[str, Any]]  # its first entry, if it has one
    final: dict[str, Any] | None  # the entry after the last turn


def sifted(history: Any) -> RagenHistory | None:
    if not as_list(history):
        return None
    entries = [entry for entry in history if type(entry) is dict]
    played = [entry for entry in entries if "llm_response" in entry or "llm_raw_response" in entry]
    return RagenHistory(
        played, entries[:1], entries[-1] if played and entries[-1] is not played[-1] else None
    )


def from_history(history: RagenHistory, messages: list[Message], *, detailed: bool) -> Transcript:
    """Unless `detailed`, it has no turn records and no final state."""
    played, first, last = history
    if model_turns(messages) != len(played):
        replies = as_texts([entry.get("llm_response", entry.get("llm_raw_response")) for entry in played])
        messages = _rebuilt(_states(played or first), replies, opening(messages))
    if any("images" in entry for entry in played):
        messages = _with_images(messages, played)
    records = list(map(_turn, played, _states(played))) if detailed else ()
    final_state = None
    if detailed and last is not None:
        images = as_images(last["images"]) if "images" in last else ()
        final_state = Message("user", as_text(last.get("state")), (), images)
    rewards = [as_number(entry.get("reward")) for entry in played]
    return Transcript(messages, records, rewards, final_state, len(played), True)


def from_windows(windows: Sequence[list[Message]]) -> Transcript:
    """An episode saved as a row for each turn. Each row's messages end with that turn's exchange."""
    first, *later = sorted(map(from_messages, windows), key=lambda window: window.turns or 0)
    if not later:
        return first
    # Rows are repeated to fill a batch, and a turn counts once.
    exchanges = dict.fromkeys((window.turns, _last_exchange(window.messages)) for window in [first, *later])
    added = [Message(*speech) for _, exchange in list(exchanges)[1:] for speech in exchange]
    whole = from_messages([*first.messages, *added])
    return whole._replace(turns=max(whole.turns or 0, later[-1].turns or 0) or None)


def first_window(windows: Sequence[list[Message]]) -> list[Message]:
    """That of the earliest turn, since rows may have been shuffled."""
    return (
        windows[0] if len(windows) == 1 else min(windows, key=lambda window: from_messages(window).turns or 0)
    )


def from_messages(messages: list[Message]) -> Transcript:
    """Each reward opens the message after its turn, so the last turn's is usually lost."""
    records = []
    for position, message in enumerate(messages):
        if message.role == "assistant":
            match = _REWARD.match(messages[position + 1].content) if position + 1 < len(messages) else None
            records.append(Turn(as_number(match[1]) if match else None))
    headings = [match for message in opening(messages) if (match := _TURN_HEADING.search(message.content))]
    outside_window = max(int(headings[0][1]) - 1, 0) if headings else 0
    turns = len(records) + outside_window if messages else None
    return Transcript(messages, records, [turn.reward for turn in records], None, turns, not outside_window)


def total_reward(transcript: Transcript) -> float | None:
    rewards = [reward for reward in transcript.rewards if reward is not None]
    if not rewards or len(rewards) != transcript.turns:
        return None
    return round(math.fsum(rewards), 12)


def instruction(messages: Sequence[Message]) -> str:
    """The part of the prompt that is the same for every problem of an environment."""
    return _TURN_HEADING.split("\n".join(message.content for message in opening(messages)), maxsplit=1)[0]


def _last_exchange(messages: Sequence[Message]) -> tuple[tuple[str, str], ...]:
    return tuple((message.role, message.content) for message in messages[-2:])


def _states(entries: Sequence[Mapping[str, Any]]) -> list[str]:
    return as_texts([entry.get("state") for entry in entries])


def _turn(entry: Mapping[str, Any], state: str) -> Turn:
    info, actions = as_mapping(entry.get("info")), entry.get("actions")
    if actions is not None and type(actions) is not list:
        actions = plain(actions, max_items=_MOST_ACTIONS)  # a tuple, or an array
    valid = info.get("action_is_valid")
    if info.get("manager_invalid_action") is True or (type(actions) is list and not actions):
        valid = False
    raw, shown = entry.get("llm_raw_response"), entry.get("llm_response")
    if type(raw) is str and type(shown) is str and raw != shown:
        info = {**info, "llm_raw_response": raw}
    return Turn(
        as_number(entry.get("reward")),
        valid if type(valid) is bool else as_flag(valid),
        None if actions is None else as_list(actions),
        state,
        info,
    )


def _rebuilt(
    states: Sequence[str], replies: Sequence[str], window_opening: Sequence[Message]
) -> list[Message]:
    """The whole episode, where the saved messages hold only a window of it."""
    messages = [message for message in window_opening if message.role == "system"]
    for number, state in enumerate(states):
        heading = _TURN_HEADING.search(window_opening[-1].content) if window_opening and not number else None
        if heading and heading[1] == "1" and state in window_opening[-1].content:
            messages = list(window_opening)
        else:
            messages.append(Message("user", state))
        if replies:
            messages.append(Message("assistant", replies[number]))
    return messages


def _with_images(messages: Sequence[Message], played: Sequence[Mapping[str, Any]]) -> list[Message]:
    illustrated = list(messages)
    replies = [position for position, message in enumerate(messages) if message.role == "assistant"]
    for position, entry in zip(replies, played, strict=False):
        if position and (images := as_images(entry.get("images"))):
            illustrated[position - 1] = messages[position - 1]._replace(images=images)
    return illustrated
