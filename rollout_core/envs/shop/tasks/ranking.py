"""PD and SUB: list the best products among those that meet the user's constraints."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from random import Random
from typing import Any

from rollout_core.envs.shop import rewards
from rollout_core.envs.shop.actions import Answer
from rollout_core.envs.shop.catalog import cosine
from rollout_core.envs.shop.constraints import Constraint, constraint_on, draw_constraints, share_met
from rollout_core.envs.shop.planting import NEAR_MISSES, plant_alternatives, plant_twins
from rollout_core.envs.shop.products import Product
from rollout_core.envs.shop.rewards import Grade, Weights
from rollout_core.envs.shop.tasks.base import (
    CONVERSATION_AXES,
    SEARCH_AXES,
    NextTurn,
    Task,
    demand,
    search_for,
)
from rollout_core.envs.shop.user import Detail

_MOST_IN_POOL = 50  # what `search_for` asks for


class ProductRanking(Task):
    axes = (*CONVERSATION_AXES, *SEARCH_AXES, "m", "k_rec", "p_oos")

    model: Product  # the product that the constraints were drawn from
    constraints: list[Constraint]

    @abstractmethod
    def pool_gains(self) -> list[float]: ...

    @abstractmethod
    def combine(self, ndcg: float, listed: Sequence[Product], in_stock: Sequence[bool]) -> Grade: ...

    def stock_pool(self, rng: Random, near_misses: int) -> None:
        """Plant the pool, then sell out what one search could not show, so that the best can be found."""
        shelves = self.shop.shelves
        plant_alternatives(shelves, self.model, self.constraints, self.settings.list_length, rng, near_misses)
        self.pool = shelves.qualifying(self.model.noun, self.constraints)
        while len(self.pool) > min(self.settings.result_limit, _MOST_IN_POOL):
            shelves.set_stock(self.pool.pop(rng.randrange(len(self.pool))).id, 0)

    @cached_property
    def gains(self) -> dict[str, float]:
        return {product.id: gain for product, gain in zip(self.pool, self.pool_gains(), strict=True)}

    @property
    def best(self) -> list[str]:
        return sorted(self.gains, key=self.gains.__getitem__, reverse=True)[: self.settings.list_length]

    def grade(self, answer: Answer) -> Grade:
        k = self.settings.list_length
        ids = list(dict.fromkeys(answer.recommended_product_ids))[:k]
        listed = list(filter(None, map(self.shop.shelves.get, ids)))
        in_stock = [self.shop.shelves.in_stock(product_id) is not None for product_id in ids]
        gains = [self.gains.get(product_id, 0.0) for product_id in ids]
        return self.combine(rewards.ndcg(gains, self.gains.values(), k), listed, in_stock)

    def oracle(self) -> NextTurn:
        if self.shop.seen.issuperset(self.best):
            return NextTurn(answer={"recommended_product_ids": self.best})
        return NextTurn([search_for(self.model.noun, self.constraints)])

    def goal(self) -> dict[str, Any]:
        return {
            "category": self.model.noun,
            "constraints": [constraint._asdict() for constraint in self.constraints],
            "pool_size": len(self.pool),
            "best_product_ids": self.best,
        }


class Discovery(ProductRanking):
    id = "PD"
    description = "Product discovery: rank the products that meet the user's constraints by their preferences"
    instructions = (
        "List in recommended_product_ids the best {k} products, best first, that are in stock, in the user's "
        "category and within all their constraints. Among such products, score each by the user's weights: "
        "price from 1 for the cheapest to 0 for the dearest, (rating - 1) / 4, and 1 - ship_days / 14."
    )
    _OPENINGS = (
        'I am shopping in the "{}" category.',
        'Please show me your best "{}" offers.',
        'My old "{}" has had its day and I want a new one.',
        'What would you suggest under "{}"?',
        'Help me choose the right "{}", please.',
        'I am after something from your "{}" range.',
    )
    _TASTE_PRIOR = (2, 2, 1, 1, 1)  # price, rating, shipping, brand, and a rest that nothing earns
    _TASTES = (("price",), ("rating", "rating_count"), ("ship_days",), ("brand", "store"), ())

    def draw(self, rng: Random) -> None:
        settings = self.settings
        self.model = rng.choice(self.shop.shelves.catalog.available)
        self.constraints = [
            constraint_on(self.model, "price", "lte", rng.uniform(0, settings.slack)),
            *draw_constraints(self.model, settings.constraints - 1, settings.slack, rng, skip="price"),
        ]
        constrained = [constraint.attr for constraint in self.constraints]
        self._wants_brand = "brand" in constrained
        draws = [
            rng.gammavariate(prior + 3 * sum(map(constrained.count, attributes)), 1)
            for prior, attributes in zip(self._TASTE_PRIOR, self._TASTES, strict=True)
        ]
        # Whole percentages, so that the weights the user states are exactly those that are graded.
        price, rating, shipping, brand = (max(1, round(100 * draw / sum(draws))) for draw in draws[:4])
        self.weights = Weights(price / 100, rating / 100, shipping / 100, brand / 100)
        tastes = f"When you rank them, weigh cheapness {price}%, stars {rating}%, speed {shipping}%"
        tastes += f", my brand {brand}%." if self._wants_brand else "."

        self.wish = rng.choice(self._OPENINGS).format(self.model.noun)
        self.details = [
            *(demand(constraint, rng) for constraint in self.constraints),
            Detail(tastes, ("rank", "weigh", "weights", "priorities", "preferences")),
        ]
        self.stock_pool(rng, NEAR_MISSES)

    def pool_gains(self) -> list[float]:
        prices = [product.price for product in self.pool]
        return [
            rewards.utility(self.weights, p.price, p.rating, p.ship_days, self._wants_brand, prices)
            for p in self.pool
        ]

    def combine(self, ndcg: float, listed: Sequence[Product], in_stock: Sequence[bool]) -> Grade:
        wanted = [Constraint("cat", "eq", self.model.cat), *self.constraints]
        best_share = max((share_met(product, wanted) for product in listed), default=0.0)
        return rewards.discovery(ndcg, best_share, in_stock, self.settings.difficulty)

    def goal(self) -> dict[str, Any]:
        weights = self.weights._asdict()
        if not self._wants_brand:  # no product then earns that part
            del weights["brand"]
        return {**super().goal(), "weights": weights}


class Substitution(ProductRanking):
    id = "SUB"
    description = "Substitution: rank the products that can stand in for one that has sold out"
    instructions = (
        "List in recommended_product_ids the {k} products most similar to the sold-out one, most similar "
        "first, that are in stock, in its category and within all the user's constraints."
    )
    _OPENINGS = (
        'The "{noun}" I wanted, {title} ({id}), has sold out. What comes closest?',
        '{title} ({id}) is gone. Please find me a similar "{noun}".',
        'I need a stand-in "{noun}", since {title} ({id}) is out of stock.',
        'You have run out of {title} ({id}). Is there another "{noun}" like it?',
        'My heart was set on {title} ({id}), but none are left. Suggest a close "{noun}".',
    )
    _COMPATIBILITY = ("connector_type", "size", "material")

    def draw(self, rng: Random) -> None:
        self.model = model = rng.choice(self.shop.shelves.catalog.products)
        self.shop.shelves.set_stock(model.id, 0)
        self.constraints = draw_constraints(model, self.settings.constraints, self.settings.slack, rng)
        if not any(constraint.attr in self._COMPATIBILITY for constraint in self.constraints):
            attribute = next(name for name in self._COMPATIBILITY if name in model.attrs)
            self.constraints.append(Constraint(attribute, "eq", model.attrs[attribute]))
        self.wish = rng.choice(self._OPENINGS).format(noun=model.noun, title=model.title, id=model.id)
        self.details = [demand(constraint, rng) for constraint in self.constraints]
        plant_twins(self.shop.shelves, model, self.constraints, rng)
        self.stock_pool(rng, near_misses=0)

    def pool_gains(self) -> list[float]:
        vector = self.shop.shelves.vector
        original = vector(self.model)
        return [
            rewards.substitute_gain(cosine(original, vector(p)), self.settings.difficulty) for p in self.pool
        ]

    def combine(self, ndcg: float, listed: Sequence[Product], in_stock: Sequence[bool]) -> Grade:
        return rewards.substitution(ndcg, in_stock)

    def goal(self) -> dict[str, Any]:
        return {**super().goal(), "original_product_id": self.model.id}
