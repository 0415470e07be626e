"""Reading the visible conversation: what the user said about the current request, and what tools showed."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any, TypeVar

import orjson

from rollout_core.envs.shop.constraints import NUMBER_FILTERS, Constraint
from rollout_core.envs.shop.words import LABELS
from rollout_core.episode import Message

T = TypeVar("T")

QUESTION = "Please repeat your request, and tell me about these:"
_HEADING = re.compile(r"^Request (\d+) of (\d+) \((\w+)\):", re.MULTILINE)
_DEMAND = re.compile(
    rf'\b({"|".join(LABELS.values())})\b[^".%]*?(?:at (most|least) (\d+(?:\.\d+)?)|"([^"]*)")'
)


@dataclass
class Thread:
    """The part of the conversation that concerns one request."""

    kind: str
    heard: str = ""  # the user's words; a restatement replaces what came before it
    asked: bool = False
    turns: int = 0
    closed: bool = False
    outcomes: list[dict[str, Any]] = field(default_factory=list)

    def results(self, tool: str, **args: Any) -> list[Any]:
        """The results of the successful calls of `tool` that had these arguments."""
        return [
            outcome["result"]
            for outcome in self.outcomes
            if outcome["name"] == tool and not outcome["error"] and args.items() <= outcome["args"].items()
        ]

    def rows(self, tool: str, **args: Any) -> list[dict[str, Any]]:
        return [row for result in self.results(tool, **args) for row in result]

    @property
    def quoted(self) -> list[str]:
        return re.findall('"([^"]*)"', self.heard)


@dataclass
class Situation:
    thread: Thread
    is_last: bool  # no other request is open
    turn_limit: int
    call_limit: int
    list_length: int


def task_name(messages: Sequence[Message]) -> str:
    return first(r"Task: (\w+)", messages[0].content)


def read(messages: Sequence[Message]) -> Situation:
    system = messages[0].content
    turn_limit = int(first(r"Turns per request: (\d+)", system))
    thread = Thread(task_name(messages))
    threads: dict[str, Thread] = {}
    requests = 1
    for role, content, *_ in messages[1:]:
        if role == "tool":
            thread.outcomes.append(orjson.loads(content))
        elif role == "assistant":
            thread.turns += 1
            thread.closed = '"answer":' in content or thread.turns == turn_limit
            if QUESTION in content:
                thread.asked, thread.heard = True, ""
        else:
            reply, *switch = _HEADING.split(content)
            thread.heard += f" {reply}"
            if switch:
                number, total, kind, opening = switch
                thread, requests = threads.setdefault(number, Thread(kind)), int(total)
                thread.heard += opening
    return Situation(
        thread,
        is_last=sum(each.closed for each in threads.values()) == requests - 1,
        turn_limit=turn_limit,
        call_limit=int(first(r"calls per turn: (\d+)", system)),
        list_length=int(first(r"(\d+) products", system) or 1),
    )


def first(pattern: str, text: str) -> str:
    """The first group of the first match, or no text."""
    match = re.search(pattern, text)
    return match[1] if match else ""


def constraints_in(text: str) -> list[Constraint]:
    """The demands that can be made out. One whose label is mistyped is missed."""
    attribute_of = {label: attribute for attribute, label in LABELS.items()}
    found: dict[str, Constraint] = {}
    for label, side, number, word in _DEMAND.findall(text):
        attribute = attribute_of[label]
        if attribute not in NUMBER_FILTERS:
            found[attribute] = Constraint(attribute, "eq", word)
        elif number:
            found[attribute] = Constraint(attribute, "lte" if side == "most" else "gte", float(number))
    return list(found.values())


def closest(text: str, options: Iterable[T], spelling: Callable[[T], str]) -> T | None:
    """The option that is spelled most like `text`."""
    matcher = SequenceMatcher(b=text.lower())

    def likeness(option: T) -> float:
        matcher.set_seq1(spelling(option).lower())
        return matcher.ratio()

    return max(options, key=likeness, default=None)
