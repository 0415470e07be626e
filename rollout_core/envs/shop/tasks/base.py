"""What each kind of request provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, ClassVar, NamedTuple

from rollout_core.envs.shop.actions import Answer, Call
from rollout_core.envs.shop.axes import ShopSettings
from rollout_core.envs.shop.constraints import Constraint, as_filters
from rollout_core.envs.shop.rewards import Grade
from rollout_core.envs.shop.shop import Shop
from rollout_core.envs.shop.user import Detail, User, UserReply
from rollout_core.envs.shop.words import LABELS

CONVERSATION_AXES = ("T_max", "p_missing", "p_noise", "B_tool")
SEARCH_AXES = ("top_k", "eps_rank")

_DEMANDS = ("The {} must be {}.", "I need the {} to be {}.", "Make sure the {} is {}.")
_SYNONYMS = (("price", "budget"), ("ship_days", "shipping"), ("color", "colour"), ("rating_count", "reviews"))


class NextTurn(NamedTuple):
    """Calls that can be made now, and the answer to give with the last of them, if it is known."""

    calls: Sequence[Call] = ()
    answer: Mapping[str, Any] | None = None


class CallOutcome(NamedTuple):
    call: Call
    result: Any
    error: str | None


class Task(ABC):
    id: ClassVar[str]
    description: ClassVar[str]
    instructions: ClassVar[str]  # for the system message; `{k}` stands for the length of the graded list
    axes: ClassVar[Sequence[str]]  # those that apply to it

    wish: str  # what the user always says
    details: Sequence[Detail]

    def __init__(self, shop: Shop, settings: ShopSettings, rng: Random) -> None:
        self.shop = shop
        self.settings = settings
        self.draw(rng)

    @abstractmethod
    def draw(self, rng: Random) -> None:
        """Choose the goal, arrange the shop for it, and set `wish` and `details`."""

    @abstractmethod
    def grade(self, answer: Answer) -> Grade: ...

    @abstractmethod
    def oracle(self) -> NextTurn: ...

    @abstractmethod
    def goal(self) -> dict[str, Any]: ...

    def reply(self, user: User, message: str, outcomes: Sequence[CallOutcome]) -> UserReply:
        """What the user says after a turn that does not end the request."""
        return user.answer(message) or user.acknowledge()


def demand(constraint: Constraint, rng: Random) -> Detail:
    attribute, op, value = constraint
    wanted = f'"{value}"' if op == "eq" else f"at {'most' if op == 'lte' else 'least'} {value}"
    label = LABELS[attribute]
    keywords = [
        label.split()[0],
        *attribute.split("_"),
        *(word for name, word in _SYNONYMS if name == attribute),
    ]
    return Detail(rng.choice(_DEMANDS).format(label, wanted), keywords)


def search_for(noun: str, constraints: Sequence[Constraint], query: str | None = None) -> Call:
    filters = {"cat": noun, **as_filters(constraints), "in_stock": True}
    return Call("catalog.search", {"query": query or noun, "filters": filters, "top_k": 50})


def quoted_list(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
