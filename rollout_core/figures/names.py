"""Names short enough for a legend."""

import re
from collections import Counter
from collections.abc import Iterable

from rollout_core.analysis.curves import Point
from rollout_core.analysis.scope import env_label

# A setting such as lr1e-6, kl=0.01 or seed3 is one word.
_WORD = re.compile(r"[^\W\d_]{1,12}=?(?:\d[\d.]{0,11}(?:e-?\d+)?)?|\d[\d.]{0,11}(?:e-?\d+)?|.", re.DOTALL)


def short_names(names: Iterable[str], limit: int) -> dict[str, str]:
    """A long name keeps the words that tell it from the others, and as much of its ends as then fits."""
    words = {name: _WORD.findall(name) for name in names}
    vocabularies = {name: set(own) for name, own in words.items()}
    short = {
        name: name if len(name) <= limit else _cut(own, _telling_words(name, own, vocabularies), limit)
        for name, own in words.items()
    }
    uses = Counter(short.values())
    return {name: text if uses[text] == 1 else name for name, text in short.items()}


def bar_name(point: Point, *, by_env: bool, alone: bool) -> str:
    """`alone` says that the figure has no other checkpoint."""
    name = f"{point.checkpoint}{' (partial)' * point.partial}"
    if point.side and point.lacking:
        name += f" ({point.side.seeds_text} seeds)"
    if not by_env:
        return name
    return env_label(point.env) if alone else f"{env_label(point.env)} · {name}"


def _telling_words(name: str, words: list[str], vocabularies: dict[str, set[str]]) -> set[str]:
    """A few words that no other name has all of."""
    alike = [vocabulary for other, vocabulary in vocabularies.items() if other != name]
    telling = set()
    while alike:
        rarest = min(words, key=lambda word: sum(word in vocabulary for vocabulary in alike))
        fewer = [vocabulary for vocabulary in alike if rarest in vocabulary]
        if len(fewer) == len(alike):
            break
        telling.add(rarest)
        alike = fewer
    return telling


def _cut(words: list[str], telling: set[str], limit: int) -> str:
    kept = {words.index(word) for word in telling}
    room = limit - sum(len(word) + 1 for word in telling) - 1
    for order, share in ((range(len(words)), room // 2), (range(len(words) - 1, -1, -1), room)):
        budget = min(share, room)
        for position in (position for position in order if position not in kept):
            if (budget := budget - len(words[position])) < 0:
                break
            room -= len(words[position])
            kept.add(position)
    pieces = [word if at in kept else "…" * (at == 0 or at - 1 in kept) for at, word in enumerate(words)]
    return "".join(pieces)
