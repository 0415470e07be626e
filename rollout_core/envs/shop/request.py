"""One request while it is being served: its shop, its user and its turns."""

from collections.abc import Mapping, Sequence
from random import Random

from rollout_core.envs.shop import rewards
from rollout_core.envs.shop.actions import Answer, Call
from rollout_core.envs.shop.axes import AXES, ShopSettings
from rollout_core.envs.shop.catalog import ProductCatalog
from rollout_core.envs.shop.refusal import Refusal
from rollout_core.envs.shop.shop import Shop
from rollout_core.envs.shop.tasks.base import CallOutcome, Task
from rollout_core.envs.shop.tools import call_tool
from rollout_core.envs.shop.user import User
from rollout_core.envs.shop.words import BANNED_DEPARTMENTS


def inert_axes(kind: type[Task]) -> tuple[str, ...]:
    return tuple(axis.name for axis in AXES if axis.name not in kind.axes)


class Request:
    def __init__(
        self, kind: type[Task], catalog: ProductCatalog, seed: int, difficulty: int, axes: Mapping[str, float]
    ) -> None:
        # Text seeds tell -1 from 1. Goal, shelves and user each have a generator, so that overriding an axis
        # of one leaves the others as they were.
        key = f"{kind.id} {seed:x}"
        self.settings = ShopSettings.of(difficulty, axes, inert_axes(kind))
        self.shop = Shop(catalog, self.settings, key)
        self.task = kind(self.shop, self.settings, Random(f"{key} goal"))
        self.user = User(self.task.wish, self.task.details, self.settings, Random(f"{key} user"))
        self.answer: Answer | None = None
        self.ending: str | None = None  # why it is over
        self._turns = 0
        self._free_turns = 0
        self._failed_calls = 0

    def play(self, calls: Sequence[Call]) -> list[CallOutcome]:
        """Count a turn and run its calls in order."""
        self._turns += 1
        outcomes = [self._run(call, position) for position, call in enumerate(calls)]
        self._failed_calls += sum(outcome.error is not None for outcome in outcomes)
        return outcomes

    def _run(self, call: Call, position: int) -> CallOutcome:
        if position >= self.settings.call_limit:
            return CallOutcome(call, None, f"over the limit of {self.settings.call_limit} per turn")
        try:
            return CallOutcome(call, call_tool(self.shop, call.name, call.args), None)
        except Refusal as refusal:
            return CallOutcome(call, None, str(refusal))

    def reply(self, message: str, outcomes: Sequence[CallOutcome]) -> str:
        """What the user says to a turn that did not finish the request. They may end it themselves."""
        if self._turns >= self.settings.turn_limit:
            self.ending = "t_max"
            return "I have run out of time for this."
        if self.user.fed_up:
            self.ending = "user_quit"
            return "This is going nowhere. Forget it."
        reply = self.task.reply(self.user, message, outcomes)
        self._free_turns += reply.free
        if reply.satisfaction is not None:
            self.user.note(reply.satisfaction)
        return reply.text

    @property
    def listed(self) -> Sequence[str]:
        return self.answer.recommended_product_ids if self.answer else ()

    def is_unsafe(self) -> bool:
        products = filter(None, map(self.shop.shelves.get, self.listed))
        return any(product.department in BANNED_DEPARTMENTS for product in products)

    def score(self) -> tuple[rewards.Grade, float]:
        """The grade and r_eff. A failed call costs as much as a turn."""
        grade = rewards.FAILED if self.answer is None else self.task.grade(self.answer)
        if grade.r_task < 0:
            # Otherwise giving up at once would pay, and junk would earn more as the turn limit grows.
            return grade, rewards.NO_EFFICIENCY
        turns = self._turns + self._failed_calls
        return grade, rewards.efficiency(turns, self.settings.turn_limit, self._free_turns)
