"""BUNDLE: one product from each category of a project, within a budget if there is one."""

import math
from random import Random
from typing import Any

from rollout_core.envs.shop import rewards
from rollout_core.envs.shop.actions import Answer
from rollout_core.envs.shop.constraints import Constraint
from rollout_core.envs.shop.products import Product
from rollout_core.envs.shop.rewards import Grade
from rollout_core.envs.shop.tasks.base import (
    CONVERSATION_AXES,
    SEARCH_AXES,
    Move,
    Task,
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


class Bundle(Task):
    id = "BUNDLE"
    description = "Bundles: one product from each category of a project, within a budget"
    instructions = (
        "List in recommended_product_ids one product that is in stock from each category the user names, and "
        "nothing else. If the user has a budget, the total must stay within it."
    )
    axes = (*CONVERSATION_AXES, *SEARCH_AXES, "p_oos")

    def draw(self, rng: Random) -> None:
        settings = self.settings
        project, nouns = rng.choice(PROJECTS)
        affordable = settings.call_limit * (settings.turn_limit - 1)  # a search each, and a turn to answer
        self.nouns = rng.sample(nouns, min(len(nouns), 3 + settings.difficulty // 2, affordable))
        cheapest = [self._ensure_stock(noun, rng) for noun in self.nouns]
        self.wish = rng.choice(_OPENINGS).format(project=project, items=quoted_list(self.nouns))
        self.details = []
        self.budget: int | None = None
        if settings.difficulty >= 2 and rng.random() < 0.6:
            # An even split of the budget always buys something in each category.
            share = max(self.shop.shelves.catalog.mean_price * rng.uniform(0.8, 1.5), *cheapest)
            self.budget = math.ceil(share) * len(self.nouns)
            self.details = [
                Detail(f"I can spend ${self.budget} in all.", ("budget", "spend", "price", "cost"))
            ]

    def _ensure_stock(self, noun: str, rng: Random) -> float:
        """Restock one product if the whole category has sold out. Returns the lowest price in stock."""
        shelves = self.shop.shelves
        in_stock = shelves.qualifying(noun, ())
        if not in_stock:
            in_stock = [rng.choice(shelves.category(noun))]
            shelves.set_stock(in_stock[0].id, rng.randint(10, 30))
        return min(product.price for product in in_stock)

    def grade(self, answer: Answer) -> Grade:
        prices: dict[str, float] = {}
        for product_id in dict.fromkeys(answer.recommended_product_ids):
            product = self.shop.shelves.in_stock(product_id)
            # Each surplus id is a wrong category of its own, or a whole page of search hits would pass.
            category = product.noun if product and product.noun not in prices else f"surplus {product_id}"
            prices[category] = product.price if product else 0.0
        return rewards.bundle(self.nouns, list(prices.items()), self.budget)

    def oracle(self) -> Move:
        cap = [Constraint("price", "lte", self.budget // len(self.nouns))] if self.budget else []
        picks: dict[str, Product] = {
            noun: product
            for noun in self.nouns
            for product in self.shop.shelves.qualifying(noun, cap)
            if product.id in self.shop.seen
        }
        if missing := [noun for noun in self.nouns if noun not in picks]:
            return Move([search_for(noun, cap) for noun in missing])
        return Move(answer={"recommended_product_ids": [product.id for product in picks.values()]})

    def goal(self) -> dict[str, Any]:
        return {"categories": self.nouns, "budget": self.budget}
