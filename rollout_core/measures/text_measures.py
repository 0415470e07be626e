"""Measuring the model's own text: its format marks, its repeats, and its likeness to others."""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rollout_core.catalog.columns import Floats, Ints
from rollout_core.episode import Episode, Message, Turn

Hashes = NDArray[np.uint64]

BOXED, HASHES, TOOL_CALL = "\\boxed{}", "####", "<tool_call>"
WORDS_COMPARED = 100  # from the start of the reasoning; a dump's are all held in memory at once

_CLOSING_TAG = re.compile(r"</([A-Za-z][\w-]{0,30})>")
# Quoted or inside a sentence, which a Markdown heading and a wall of a grid are not.
_HASHES_ASKED = re.compile(r"(?:[`\"']|\w:? )####(?!#)")
_HASHES_ANSWER = re.compile(r"[-$\\(]*\d[\d,./]*[^\w\n]*(\n|$)|[\w$\\(-][^\n]*$")
# Chinese and Japanese put no spaces between words, so there each character stands for one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\s{_UNSPACED}]+")
_HAS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_MOST_TAGS = 12
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Sameness(NamedTuple):
    """Each episode's mean similarity to the others, NaN where there are none. Shape [episodes]."""

    across: Floats  # on other problems
    within: Floats  # on its own


def played_turns(episode: Episode) -> list[tuple[Message, Turn]]:
    """The model's turns, without the worked examples that a prompt may put before them."""
    replies = [message for message in episode.messages if message.role == "assistant"]
    records = episode.turn_records if len(episode.turn_records) == len(replies) else [Turn()] * len(replies)
    first = 0 if episode.turns is None else max(len(replies) - episode.turns, 0)
    return list(zip(replies, records, strict=True))[first:]


def marks_asked(prompt: Sequence[Message]) -> str:
    """The tags and answer marks that a prompt spells out, separated by spaces."""
    text = "\n".join(message.content for message in prompt)
    marks = [f"<{name}>" for name in _closed_tags(text)]
    if "\\boxed" in text:
        marks.append(BOXED)
    if HASHES in text and _HASHES_ASKED.search(text):
        marks.append(HASHES)
    return " ".join(marks)


def marks_used(reply: Message) -> str:
    """The tags that a reply opens and closes, and its answer marks, separated by spaces."""
    text = reply.content
    marks = [
        f"<{name}>"
        for name in _closed_tags(text)
        # Chat templates often write the opening <think> themselves.
        if name == "think" or 0 <= text.find(f"<{name}>") < text.rfind(f"</{name}>")
    ]
    if reply.reasoning:
        marks.insert(0, "<think>")
    if reply.tool_calls:
        marks.append(TOOL_CALL)
    if "\\boxed{" in text:
        marks.append(BOXED)
    if HASHES in text and _HASHES_ANSWER.match(text.rpartition(HASHES)[2].strip()[:200]):
        marks.append(HASHES)
    return " ".join(marks)


def repetition(replies: Sequence[Message]) -> float | None:
    """The share of word 3-grams that came earlier in the same reply."""
    grams = distinct = 0
    for reply in replies:
        words = _words(f"{reply.reasoning} {reply.content}" if reply.reasoning else reply.content)
        grams += max(len(words) - 2, 0)
        distinct += len(set(zip(words, words[1:], words[2:], strict=False)))
    return 1 - distinct / grams if grams else None


def reasoning_words(replies: Sequence[Message]) -> list[int]:
    """A code for each word that opens the first reasoning, where a group's rollouts still share a context."""
    for reply in replies:
        text = reply.reasoning or reply.content.partition("</think>")[0].replace("<think>", " ", 1)
        if words := _words(text[: 20 * WORDS_COMPARED].lower())[:WORDS_COMPARED]:
            return [zlib.crc32(word.encode(errors="replace")) for word in words]
    return []


def three_grams(words: Sequence[int] | NDArray[np.integer]) -> Hashes:
    codes = np.asarray(words).astype(np.uint64)
    return (codes[:-2] * _MIXER + codes[1:-1]) * _MIXER + codes[2:]


def sameness(grams: Sequence[Hashes], problem: Ints) -> Sameness:
    """Cosine similarity of sets of 3-grams, none empty. Sums by 3-gram cover all pairs at once."""
    sizes = np.array([len(own) for own in grams])
    owner = np.repeat(np.arange(len(grams)), sizes)
    weight = 1 / np.sqrt(sizes)[owner]
    gram = np.unique(np.concatenate(grams), return_inverse=True)[1]
    gram_of_problem = np.unique(gram * len(grams) + problem[owner], return_inverse=True)[1]
    in_all, in_own = (np.bincount(key, weight).astype(float)[key] for key in (gram, gram_of_problem))
    rollouts = np.bincount(problem)[problem]

    def mean(shared: Floats, others: Ints) -> Floats:
        similarity = np.bincount(owner, weight * shared) / np.where(others > 0, others, np.nan)
        return np.round(similarity, 12)

    return Sameness(mean(in_all - in_own, len(grams) - rollouts), mean(in_own - weight, rollouts - 1))


def _closed_tags(text: str) -> list[str]:
    return list(dict.fromkeys(_CLOSING_TAG.findall(text)))[:_MOST_TAGS]


def _words(text: str) -> list[str]:
    return _WORD.findall(text) if not text.isascii() and _HAS_UNSPACED.search(text) else text.split()
