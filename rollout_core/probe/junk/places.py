"""Fixed places in a prompt, from which an answer might be copied."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from rollout_core.episode import Message
from rollout_core.probe.junk.forms import NUMBER

WORD = re.compile(r"-?\w+(?:[-'./]\w+)*")
QUOTED = re.compile(r"""(?<=")[^"\n]+(?=")|(?<=\W')[^'\n]+(?='(?!\w))""")
_PIECES = {"number": NUMBER, "word": WORD, "quotation": QUOTED, "line": re.compile(r"\S[^\n]*")}
_PHRASE = re.compile(r"[^\n]{1,200}?(?=[.,;!?)\]](?:\s|\Z)|\s*(?:\n|</|-->|\Z))")
_DEPTH = 40  # pieces from either end
_LONGEST_PROMPT = 20_000  # characters from the end


class PromptPlace(NamedTuple):
    """Such as the number at -1, or the word after "answer"."""

    piece: str
    at: int | str


def task_of(opening: Sequence[Message]) -> str:
    return "\n".join(message.content for message in opening if message.role != "system")


def prompt_of(opening: Sequence[Message]) -> str:
    return "\n".join(message.content for message in opening)


def places_in(opening: Sequence[Message]) -> dict[PromptPlace, str]:
    task, prompt = task_of(opening)[-_LONGEST_PROMPT:], prompt_of(opening)[-_LONGEST_PROMPT:]
    places = {}
    for piece, pattern in _PIECES.items():
        found = pattern.findall(task)
        for depth in range(min(len(found), _DEPTH)):
            places[PromptPlace(piece, -1 - depth)] = found[-1 - depth]
            places[PromptPlace(piece, depth)] = found[depth]
    for anchor, word in pairwise(WORD.finditer(prompt)):
        name = anchor[0].lower()
        places.setdefault(PromptPlace("word after the first", name), word[0])
        places[PromptPlace("word after the last", name)] = word[0]
        if phrase := _PHRASE.match(prompt, word.start()):
            places[PromptPlace("phrase after the last", name)] = phrase[0]
    return places
