"""Hasty typing. Numbers, ids and punctuation are never touched."""

import re
from collections.abc import Mapping
from random import Random
from types import MappingProxyType

_WORD = re.compile(r"\b[A-Za-z]+\b")
_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_NEIGHBOURS: Mapping[str, str] = MappingProxyType(
    {key: row[max(0, n - 1) : n] + row[n + 1 : n + 2] for row in _ROWS for n, key in enumerate(row)}
)
_INFORMAL: Mapping[str, str] = MappingProxyType(
    {
        "please": "pls",
        "you": "u",
        "your": "ur",
        "thanks": "thx",
        "about": "abt",
        "something": "smth",
        "what": "wat",
    }
)


def add_typos(text: str, chance: float, rng: Random) -> str:
    """Mistype each letter with `chance`, after giving informal spellings three times that chance."""
    return _WORD.sub(lambda word: _mistype(word[0], chance, rng), text) if chance else text


def _mistype(word: str, chance: float, rng: Random) -> str:
    if word.lower() in _INFORMAL and rng.random() < 3 * chance:
        word = _INFORMAL[word.lower()]
    typed = ""
    letters = iter(word)
    for letter in letters:
        if rng.random() >= chance:
            typed += letter
            continue
        slip = rng.choice(("drop",) * 3 + ("double",) * 3 + ("swap",) * 2 + ("miss",) * 2)
        if slip == "double":
            typed += letter * 2
        elif slip == "swap":
            typed += next(letters, "") + letter
        elif slip == "miss":
            typed += rng.choice(_NEIGHBOURS[letter.lower()])
    return typed
