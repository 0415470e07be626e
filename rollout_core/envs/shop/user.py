"""The scripted user: holds details back, mistypes, and answers questions."""

import re
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from rollout_core.envs.shop.axes import ShopSettings
from rollout_core.envs.shop.typos import add_typos

_REPEAT_WORDS = frozenset({"repeat", "again", "restate", "spell", "typo", "typos"})
_GENERAL_WORDS = frozenset({"detail", "details", "else", "requirements", "preferences", "clarify"})
_NEUTRAL = ("All right.", "Go on.", "Okay, I will wait.", "Fine by me.", "I see.")
_PATIENCE = 0.3  # two satisfaction scores in a row under this, and the user leaves
MORE = "There is more, if you ask."
NO_MORE = "That is all."


class Detail(NamedTuple):
    """Something that the user may hold back until asked."""

    text: str
    keywords: Sequence[str]  # a message with one of these words asks for it
    only_if_asked: bool = False


class UserReply(NamedTuple):
    text: str
    free: bool = False  # the user told something new, so the turn does not count against efficiency
    satisfaction: float | None = None


_LETTERS = re.compile("[a-z]+")


def words_of(text: str) -> set[str]:
    return set(_LETTERS.findall(text.lower()))


class User:
    def __init__(self, wish: str, details: Sequence[Detail], settings: ShopSettings, rng: Random) -> None:
        self._wish = wish
        self._details = details
        self._p_noise = settings.p_noise
        self._rng = rng
        # One draw decides both what is left out and what can be asked for, so nothing is lost between them.
        self._pending = [d for d in details if rng.random() < settings.p_missing or d.only_if_asked]
        self._satisfaction: list[float] = []
        self._mistyped = False
        self._repeated = False

    @property
    def fed_up(self) -> bool:
        return len(self._satisfaction) >= 2 and max(self._satisfaction[-2:]) < _PATIENCE

    def note(self, satisfaction: float) -> None:
        self._satisfaction.append(satisfaction)

    def opening(self) -> str:
        return self.type(" ".join([self._wish, *(detail.text for detail in self._told())]))

    def type(self, text: str) -> str:
        typed = add_typos(text, self._p_noise, self._rng)
        self._mistyped |= typed != text
        return typed

    def acknowledge(self) -> UserReply:
        return UserReply(self._rng.choice(_NEUTRAL))

    def answer(self, message: str) -> UserReply | None:
        """Reply to a message that asks for something. What is said for a second time has no typos."""
        words = words_of(message)
        named = [detail for detail in self._details if not words.isdisjoint(detail.keywords)]
        repeat = not words.isdisjoint(_REPEAT_WORDS)
        general = not words.isdisjoint(_GENERAL_WORDS) or ("?" in message and not named and not repeat)
        if not (named or repeat or general):
            return None

        again = [detail.text for detail in self._told() if repeat or detail in named]
        if repeat:
            again.insert(0, self._wish)
        first_clean_copy = bool(again) and self._mistyped and not self._repeated
        self._repeated |= first_clean_copy

        new = [detail for detail in self._pending if detail in named] or (
            self._pending[:1] if general else []
        )
        self._pending = [detail for detail in self._pending if detail not in new]
        said = [*again, *(self.type(detail.text) for detail in new), MORE if self._pending else NO_MORE]
        return UserReply(" ".join(said), free=bool(new) or first_clean_copy)

    def _told(self) -> list[Detail]:
        return [detail for detail in self._details if detail not in self._pending]
