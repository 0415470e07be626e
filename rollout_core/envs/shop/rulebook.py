"""The store's rules. Each request gets a book of its own, so that answers must be looked up, not recalled."""

import re
from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import Any, Literal, NamedTuple

from rollout_core.envs.shop import orders


class CaseField(NamedTuple):
    label: str
    values: Sequence[str] | range


class RuleSubject(NamedTuple):
    category: str
    title: str
    answers: Sequence[str] | range


FIELDS = (
    CaseField("membership tier", ("bronze", "silver", "gold", "platinum")),
    CaseField("region", ("north", "south", "east", "west")),
    CaseField("sales channel", ("website", "app", "phone", "kiosk")),
    CaseField("payment method", ("card", "wallet", "transfer", "voucher")),
    CaseField("item condition", ("sealed", "opened", "used", "refurbished")),
    CaseField("season", ("spring", "summer", "autumn", "winter")),
    CaseField("order total", range(10, 400)),
    CaseField("parcel weight", range(1, 60)),
    CaseField("unit count", range(1, 25)),
    CaseField("account age", range(1, 20)),
    CaseField("distance", range(5, 900)),
    CaseField("loyalty balance", range(0, 5000)),
)

_BRACKETS = 8  # of a rule's first condition; with only two sides, a guess would win half the easiest cases
# Wide, so that the user's number is seldom the end of a bracket, where a search for it would find the rule.
_SCALES = tuple(field for field in FIELDS if len(field.values) >= 300)

# Each subject has at least as many answers as rules, and neighbouring numbers differ by more than the
# grader tolerates.
_MOST_RULES = 12
SUBJECTS = (
    RuleSubject("returns", "restocking fee in percent", range(2, 36)),
    RuleSubject("returns", "refund wait in days", range(2, 29)),
    RuleSubject("returns", "drop-off desk", [f"desk {letter}" for letter in "ABCDEFGHJKLM"]),
    RuleSubject("shipping", "express surcharge in dollars", range(4, 60)),
    RuleSubject("shipping", "free shipping threshold in dollars", range(25, 400, 5)),
    RuleSubject(
        "shipping", "dispatch depot", [f"{t} {n}" for t in ("Ashby", "Corley", "Denholm") for n in "1234"]
    ),
    RuleSubject("pricing", "bulk discount in percent", range(3, 45)),
    RuleSubject("pricing", "price match period in hours", range(24, 720, 12)),
    RuleSubject("membership", "annual dues in dollars", range(20, 300, 5)),
    RuleSubject("membership", "signup bonus in points", range(200, 6000, 100)),
    RuleSubject("warranty", "warranty length in months", range(6, 73, 3)),
    RuleSubject("warranty", "repair deductible in dollars", range(10, 150, 2)),
    RuleSubject("warranty", "service plan", [f"plan {letter}" for letter in "NPQRSTUVWXYZ"]),
)


class RuleCondition(NamedTuple):
    field: CaseField
    op: Literal["in", "lt", "gte", "between"]
    allowed: Sequence[str] | range

    def __str__(self) -> str:
        if not isinstance(self.allowed, range):
            return f"{self.field.label} is {' or '.join(self.allowed)}"
        if self.op == "between":
            return f"{self.field.label} is from {self.allowed.start} to {self.allowed[-1]}"
        bound = f"under {self.allowed.stop}" if self.op == "lt" else f"at least {self.allowed.start}"
        return f"{self.field.label} is {bound}"


class Rule(NamedTuple):
    category: str
    title: str
    conditions: Sequence[RuleCondition]
    answer: str | float

    @property
    def text(self) -> str:
        scope = f"If {', and '.join(map(str, self.conditions))}" if self.conditions else "Always"
        return f"{scope}: the {self.title} is {self.answer}."


# What the return tools enforce.
_FIXED_RULES = (
    Rule("returns", "return window in days for electronics", (), orders.ELECTRONICS_WINDOW_DAYS),
    Rule("returns", "return window in days for other goods", (), orders.WINDOW_DAYS),
    Rule("returns", "charge in dollars for a return by mail", (), orders.MAIL_FEE),
)


class Rulebook:
    def __init__(self, key: str, conditions: int) -> None:
        self._key = key
        self._conditions = min(conditions, len(FIELDS))
        self._rules: dict[str, list[Rule]] = {}
        self.searched = False

    def rules_on(self, subject: RuleSubject) -> list[Rule]:
        """In random order, which `search` does not give away."""
        if subject.title not in self._rules:
            rng = Random(f"{self._key} {subject.title}")
            self._rules[subject.title] = _draw_rules(subject, self._conditions, rng)
        return self._rules[subject.title]

    def search(self, query: str, top_k: int) -> list[dict[str, Any]]:
        self.searched = True
        wanted = _words(query)
        rules = [*_FIXED_RULES, *(rule for subject in SUBJECTS for rule in self.rules_on(subject))]
        by_text = {rule.text: rule for rule in rules}
        snippets: list[dict[str, Any]] = []
        for number, (text, rule) in enumerate(sorted(by_text.items()), 1):
            if score := _score(wanted, f"{rule.category} {text}".lower()):
                heading = {"snippet_id": f"rule_{number:03d}", "title": rule.title}
                snippets.append({**heading, "text": text, "category": rule.category, "score": score})
        return sorted(snippets, key=lambda snippet: -snippet["score"])[:top_k]


def _draw_rules(subject: RuleSubject, count: int, rng: Random) -> list[Rule]:
    """Rules on the same fields, any two on different sides of one at least: no case falls under two."""
    # Drawn first, so that a seed has the same answer at every difficulty and a guess is as good at each.
    choices: Sequence[str | int] = subject.answers
    answers = rng.sample(choices, _MOST_RULES)
    scale = rng.choice(_SCALES)
    others = rng.sample([field for field in FIELDS if field is not scale], count - 1)
    sides = [_brackets(scale, rng), *(_split(field, rng) for field in others)]
    cases = [[rng.choice(options) for options in sides]]
    while len(cases) < (_MOST_RULES if others else _BRACKETS):
        neighbour, place = list(rng.choice(cases)), rng.randrange(count)
        neighbour[place] = rng.choice(sides[place])
        if neighbour not in cases:
            cases.append(neighbour)
    rng.shuffle(cases)
    return [
        Rule(subject.category, subject.title, case, answer)
        for case, answer in zip(cases, answers, strict=False)
    ]


def _brackets(field: CaseField, rng: Random) -> Sequence[RuleCondition]:
    size = len(field.values)
    cuts = [0, *sorted(rng.sample(range(1, size), _BRACKETS - 1)), size]
    return [RuleCondition(field, "between", field.values[low:high]) for low, high in pairwise(cuts)]


def _split(field: CaseField, rng: Random) -> tuple[RuleCondition, RuleCondition]:
    if isinstance(field.values, range):
        cut = rng.randrange(1, len(field.values))
        return RuleCondition(field, "lt", field.values[:cut]), RuleCondition(field, "gte", field.values[cut:])
    shuffled = rng.sample(field.values, len(field.values))
    return RuleCondition(field, "in", shuffled[:2]), RuleCondition(field, "in", shuffled[2:])


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _score(wanted: set[str], text: str) -> float:
    within = sum(word in text for word in wanted)
    if not within:
        return 0.0
    return round((len(wanted & _words(text)) or 0.8 * within) / len(wanted), 4)
