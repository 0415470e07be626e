"""Measuring the model's own text: its format marks, its repeats, and its likeness to others."""

import functools
import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from rollout_core.catalog.codes import Floats, Ints, Mask, changes_in
from rollout_core.episode import Episode, Message, Turn
from rollout_core.formats.dialects.spliced import own_text
from rollout_core.measures.word_codes import (
    Hashes,
    Words,
    distinct_pairs,
    owned_three_grams,
    words_of,
)
from rollout_core.text import encodable, unescaped

BOXED, HASHES, TOOL_CALL = "\\boxed{}", "####", "<tool_call>"
WORDS_COMPARED = 100  # from the start of the reasoning; a dump's are all held in memory at once
LONGEST_WORDING = 200_000  # characters of one episode; beyond that, its start and its end count

_CLOSING_TAG = re.compile(r"</([A-Za-z][\w-]{0,30})>")
# Quoted or inside a sentence, which a Markdown heading and a wall of a grid are not.
_HASHES_ASKED = re.compile(r"(?:[`\"']|\w:? )####(?!#)")
_HASHES_ANSWER = re.compile(r"[-$\\(]*\d[\d,./]*[^\w\n]*(\n|$)|[\w$\\(-][^\n]*$")
_LONGEST_OPENING = 10 * WORDS_COMPARED  # characters
_MOST_TAGS = 12
_CALL_TAGS = ("search", "python", "code")
_NO_RECORD = Turn()


class Sameness(NamedTuple):
    """Each episode's mean similarity to the others, NaN where there are none. Shape [episodes]."""

    across: Floats  # on other problems
    within: Floats  # on its own


def played_turns(episode: Episode) -> list[tuple[Message, Turn]]:
    """The model's turns, without the worked examples that a prompt may put before them."""
    replies = [message for message in episode.messages if message.role == "assistant"]
    records = episode.turn_records
    if len(replies) == 1 == episode.turns and not records:
        return [(replies[0], _NO_RECORD)]
    if len(records) != len(replies):
        records = [_NO_RECORD] * len(replies)
    first = 0 if episode.turns is None else max(len(replies) - episode.turns, 0)
    return list(zip(replies, records, strict=True))[first:]


def wording_of(episode: Episode) -> tuple[str | None, str]:
    """All that the model wrote, or None where the dump lacks it, and what it was first told."""
    replies = [reply for reply, _ in played_turns(episode)]
    parts: list[str] = []
    for reply in replies:
        parts += (reply.reasoning or "", unescaped(own_text(reply.content, "\n")))
        parts += (unescaped(part) for call in reply.tool_calls for part in call)
    told = takewhile(lambda message: not replies or message is not replies[0], episode.messages)
    prompt = _bounded("\n".join(message.content for message in told))
    return _bounded("\n".join(filter(None, parts))) if replies else None, prompt


def marks_asked(prompt: Sequence[Message]) -> str:
    """The tags and answer marks that a prompt spells out, separated by spaces."""
    return _marks_in_prompt(tuple([message.content for message in prompt]))


@functools.lru_cache(maxsize=1)  # the rollouts of a group follow one another
def _marks_in_prompt(contents: tuple[str, ...]) -> str:
    text = "\n".join(contents)
    marks = [f"<{name}>" for name in _closed_tags(text)]
    if "\\boxed" in text:
        marks.append(BOXED)
    if HASHES in text and _HASHES_ASKED.search(text):
        marks.append(HASHES)
    return " ".join(marks)


def marks_used(reply: Message) -> str:
    """The tags that a reply opens and closes, and its answer marks, separated by spaces.

    Calls that were answered within the reply are left out, since to call a tool is no part of a format.
    """
    text = own_text(reply.content)
    calls = _CALL_TAGS if len(text) < len(reply.content) else ()
    marks = [
        f"<{name}>"
        for name in _closed_tags(text)
        # Chat templates often write the opening <think> themselves.
        if name == "think" or (name not in calls and 0 <= text.find(f"<{name}>") < text.rfind(f"</{name}>"))
    ]
    if reply.reasoning:
        marks.insert(0, "<think>")
    if reply.tool_calls:
        marks.append(TOOL_CALL)
    if "\\boxed{" in text:
        marks.append(BOXED)
    last = text.rfind(HASHES)
    if last >= 0 and _HASHES_ANSWER.match(text[last + len(HASHES) :].strip()[:200]):
        marks.append(HASHES)
    return " ".join(marks)


def repetitions(episodes: Sequence[Sequence[Message]]) -> Floats:
    """For each episode's replies, the share of word 3-grams that came earlier in the same reply."""
    texts = [
        own_text(f"{reply.reasoning} {reply.content}" if reply.reasoning else reply.content, " ")
        for replies in episodes
        for reply in replies
    ]
    words = words_of(texts)
    _, reply = distinct_pairs(*owned_three_grams(words), len(texts))
    episode = np.repeat(np.arange(len(episodes)), [len(replies) for replies in episodes])
    grams = np.bincount(episode, np.maximum(words.counts - 2, 0), len(episodes))
    distinct = np.bincount(episode, np.bincount(reply, minlength=len(texts)), len(episodes))
    shares: Floats = 1 - distinct / np.where(grams > 0, grams, np.nan)
    return shares


def reasoning_words(episodes: Sequence[Sequence[Message]]) -> list[Hashes]:
    """The words that open each episode's first reasoning, where a group's rollouts still share a context."""
    codes, counts = words_of([_first_reasoning(replies) for replies in episodes])
    starts = (np.cumsum(counts) - counts).tolist()
    kept = np.minimum(counts, WORDS_COMPARED).tolist()
    return [codes[start : start + count].copy() for start, count in zip(starts, kept, strict=True)]


def sameness(openings: Sequence[Hashes], problem: Ints) -> Sameness:
    """Cosine similarity of the sets of 3-grams, none empty. Sums by 3-gram cover all pairs at once."""
    order = np.argsort(problem, kind="stable")  # so that a 3-gram's owners come problem by problem
    ordered = [openings[position] for position in order.tolist()]
    words = Words(np.concatenate(ordered), np.array([len(own) for own in ordered]))
    gram, owner = distinct_pairs(*owned_three_grams(words), len(order))
    owner = order[owner]
    scale = 1 / np.sqrt(np.bincount(owner, minlength=len(order)))
    weight, new_gram = scale[owner], changes_in(gram)
    rollouts = np.bincount(problem)[problem]

    def shared(begins: Mask) -> Floats:
        """Each episode's summed similarity to all in its stretches, itself included."""
        stretch = np.cumsum(begins) - 1
        summed: Floats = scale * np.bincount(owner, np.bincount(stretch, weight)[stretch], len(order))
        return summed

    def mean(total: Floats, others: Ints) -> Floats:
        return np.round(total / np.where(others > 0, others, np.nan), 12) + 0.0

    in_all, in_own = shared(new_gram), shared(new_gram | changes_in(problem[owner]))
    return Sameness(mean(in_all - in_own, len(order) - rollouts), mean(in_own - 1, rollouts - 1))


def _first_reasoning(replies: Sequence[Message]) -> str:
    for reply in replies:
        text = reply.reasoning or reply.content[:_LONGEST_OPENING].partition("</think>")[0]
        if text := text[:_LONGEST_OPENING].replace("<think>", " ", 1).strip():
            return text.lower()
    return ""


def _bounded(text: str) -> str:
    if len(text) > LONGEST_WORDING:
        text = f"{text[: LONGEST_WORDING // 2]}\n{text[-LONGEST_WORDING // 2 :]}"
    return encodable(text)


def _closed_tags(text: str) -> list[str]:
    start = text.find("</")
    return list(dict.fromkeys(_CLOSING_TAG.findall(text, start)))[:_MOST_TAGS] if start >= 0 else []
