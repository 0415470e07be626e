"""BUNDLE: one product from each category of a project, to the user's demands and within any budget."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from random import Random
from typing import Any, ClassVar

from rollout_core.envs.shop import rewards
from rollout_core.envs.shop.actions import Answer
from rollout_core.envs.shop.constraints import Constraint, Op, as_filters, constraint_on, meets_all
from rollout_core.envs.shop.products import Product
from rollout_core.envs.shop.rewards import Grade
from rollout_core.envs.shop.tasks.base import (
    CONVERSATION_AXES,
    SEARCH_AXES,
    NextTurn,
    Task,
    demand,
    quoted_list,
    search_for,
)
from rollout_core.envs.shop.user import Detail
from rollout_core.envs.shop.words import PROJECTS

_OPENINGS = (
    "I need one each of {items}. They are for {project}.",
    "Please put together a set for {project}: {items}.",
    "My list for {project} reads {items}. Find me one of each.",
    "Can you pick out {items}? It is all for {project}.",
    "For {project} I still lack {items}.",
)
_DEMANDS: tuple[tuple[str, Op], ...] = (
    ("color", "eq"),
    ("material", "eq"),
    ("store", "eq"),
    ("rating", "gte"),
    ("ship_days", "lte"),
)


class Bundle(Task):
    id = "BUNDLE"
    description = "Bundles: one product from each category of a project, within a budget"
    instructions = (
        "List in recommended_product_ids one product that is in stock from each category the user names, and "
        "nothing else. Each must meet what the user demands of its category. If the user has a budget, the "
        "total must stay within it, which may take the cheapest products that fit."
    )
    axes: ClassVar[Sequence[str]] = (*CONVERSATION_AXES, *SEARCH_AXES, "p_oos", "m")

    def draw(self, rng: Random) -> None:
        self.draw_categories(rng)
        demanding = list(islice(cycle(self.nouns), max(self.settings.constraints - 2, 0)))
        for noun in self.nouns:
            self._draw_demands(noun, min(demanding.count(noun), len(_DEMANDS)), rng)
        if self.has_budget(rng):
            leeway = 1 + 2 * self.settings.slack
            self.set_budget({noun: self._findable_price(noun) * leeway for noun in self.nouns})

    def draw_categories(self, rng: Random) -> None:
        """Set `nouns` and `wish`, as yet with no demands and no budget."""
        settings, shelves = self.settings, self.shop.shelves
        project, nouns = rng.choice(PROJECTS)
        affordable = settings.call_limit * (settings.turn_limit - 1)  # a search each, and a turn to answer
        self.nouns = rng.sample(nouns, min(len(nouns), 3 + settings.difficulty // 2, affordable))
        for noun in self.nouns:
            if shelves.is_sold_out(noun):
                shelves.set_stock(rng.choice(shelves.category(noun)).id, rng.randint(10, 30))
        self.wish = rng.choice(_OPENINGS).format(project=project, items=quoted_list(self.nouns))
        self.details = []
        self.demands: dict[str, list[Constraint]] = {noun: [] for noun in self.nouns}
        self.budget: int | None = None
        self._shares: Mapping[str, float] = {}

    def has_budget(self, rng: Random) -> bool:
        return self.settings.difficulty >= 2 and rng.random() < 0.6

    def set_budget(self, shares: Mapping[str, float]) -> None:
        """Each category's share buys something there. Only their sum is told, and graded."""
        self._shares, self.budget = shares, math.ceil(math.fsum(shares.values()))
        told = Detail(f"I can spend ${self.budget} in all.", ("budget", "spend", "price", "cost"))
        self.details = [*self.details, told]

    def _draw_demands(self, noun: str, count: int, rng: Random) -> None:
        if not count:
            return
        witness = self.shop.shelves.any_in_stock(noun, rng)
        for attribute, op in rng.sample(_DEMANDS, count):
            constraint = constraint_on(witness, attribute, op, rng.uniform(0, self.settings.slack))
            said = demand(constraint, rng)
            self.demands[noun].append(constraint)
            self.details = [*self.details, said._replace(text=f'About the "{noun}": {said.text}')]

    def _findable_price(self, noun: str) -> float:
        """The lowest price that fits, or where a search cannot list all that fit, one that any page beats."""
        prices = self.shop.shelves.prices(noun, self.demands[noun])
        return prices[max(len(prices) - self.settings.result_limit, 0)]

    def grade(self, answer: Answer) -> Grade:
        prices: dict[str, float] = {}
        for product_id in dict.fromkeys(answer.recommended_product_ids):
            product = self.shop.shelves.in_stock(product_id)
            # Each surplus id is a wrong category of its own, or a whole page of search hits would pass.
            category = f"surplus {product_id}"
            if (
                product
                and product.noun not in prices
                and meets_all(product, self.demands.get(product.noun, ()))
            ):
                category = product.noun
            prices[category] = product.price if product else 0.0
        return rewards.bundle(self.nouns, list(prices.items()), self.budget)

    def oracle(self) -> NextTurn:
        wanted = {noun: list(demands) for noun, demands in self.demands.items()}
        for noun, share in self._shares.items():
            wanted[noun].append(Constraint("price", "lte", math.floor(round(100 * share, 6)) / 100))
        picks: dict[str, Product] = {
            noun: product
            for noun in self.nouns
            for product in self.shop.shelves.qualifying(noun, wanted[noun])
            if product.id in self.shop.seen
        }
        if missing := [noun for noun in self.nouns if noun not in picks]:
            return NextTurn([search_for(noun, wanted[noun]) for noun in missing])
        return NextTurn(answer={"recommended_product_ids": [product.id for product in picks.values()]})

    def goal(self) -> dict[str, Any]:
        demands = {noun: as_filters(own) for noun, own in self.demands.items() if own}
        return {"categories": self.nouns, "demands": demands, "budget": self.budget}
