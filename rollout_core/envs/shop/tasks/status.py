"""STATUS: find the order that the user means and report its status."""

import math
from collections.abc import Sequence
from random import Random
from typing import Any

from rollout_core.envs.shop import rewards
from rollout_core.envs.shop.actions import Answer, Call
from rollout_core.envs.shop.axes import sigmoid
from rollout_core.envs.shop.orders import STATUSES, OrderLine, Purchase, draw_purchase, draw_purchases
from rollout_core.envs.shop.rewards import Grade
from rollout_core.envs.shop.tasks.base import CONVERSATION_AXES, NextTurn
from rollout_core.envs.shop.tasks.lookup import OrderTask
from rollout_core.envs.shop.user import Detail

_OPENINGS = (
    "What has become of my order?",
    "Please check how far along my order is.",
    "Any news about my order?",
    "I would like to know the status of my order.",
    "Can you track my order for me?",
)
PLACES = ("", "second ", "third ", "fourth ")
_MOST_LOOK_ALIKES = 2 * len(PLACES) - 1  # counted from the nearer end, any of them has a place
_WHICH_ORDER = ("order", "orders")


class Status(OrderTask):
    id = "STATUS"
    description = "Order tracking: find the order the user means and report its status"
    instructions = (
        "Look up the order that the user means; it may be up to 90 days old, and several may hold the same "
        "product. In a later turn, give selected_order_id and order_status."
    )
    axes = (*CONVERSATION_AXES, "H_orders")

    def draw(self, rng: Random) -> None:
        others, indirect = self.draw_orders(rng)
        if indirect:
            count = min(math.ceil(2 * len(others) / 3), _MOST_LOOK_ALIKES)
            # No two were placed on one day, or "the newest" would be in doubt.
            ages = rng.sample([age for age in range(91) if age != self.order.age], count)
            others[:count] = [self._look_alike(*pair, rng) for pair in zip(others, ages, strict=False)]
            self.wish += " I have lost its number."
            hint = product_hint(self.order, ("product", "item", *_WHICH_ORDER))
            self.details = [hint, *self._clues(others[:count])]
        self.order_id = self.shop.orders.fill([*others, self.order], self.order)
        if not indirect:
            self.details = [self.order_detail()]

    def draw_orders(self, rng: Random) -> tuple[list[Purchase], bool]:
        """Set `order` and `wish`. Returns the other orders, and whether the user names it by a product."""
        others = draw_purchases(self.shop.shelves.catalog.products, self.settings.orders, rng)
        drawn = others.pop()
        # Nearly half of all orders are delivered, and saying so blindly must not win that often.
        self.order = draw_purchase(drawn.age, rng.choice(STATUSES), drawn.lines, rng)
        indirect = rng.random() < sigmoid((self.settings.difficulty - 2) / 1.5)
        self.wish = rng.choice(_OPENINGS)
        return others, indirect

    def _look_alike(self, other: Purchase, age: int, rng: Random) -> Purchase:
        """Another order of the product that the user names, more often than not in the same quantity."""
        product, quantity = self.order.lines[0]
        line = OrderLine(product, rng.choice((quantity, rng.randint(1, 3))))
        return draw_purchase(age, rng.choice(STATUSES), [line, *other.lines[1:]], rng)

    def _clues(self, look_alikes: Sequence[Purchase]) -> list[Detail]:
        """What it takes to tell the order from its look-alikes, and no more."""
        quantity, clues = self.order.lines[0].qty, []
        rivals = [other for other in look_alikes if other.lines[0].qty == quantity]
        if len(rivals) < len(look_alikes):
            clues.append(Detail(f"I took {quantity} of it that time.", ("quantity", "many", *_WHICH_ORDER)))
        if rivals:
            newer = sum(other.age < self.order.age for other in rivals)
            place, end = min((newer, "newest"), (len(rivals) - newer, "oldest"))
            text = f"Of the orders that fit all I say, I mean the {PLACES[place]}{end}."
            clues.append(Detail(text, ("date", "when", *_WHICH_ORDER)))
        return clues

    def grade(self, answer: Answer) -> Grade:
        if not self.looked_up:
            return rewards.FAILED
        status = (answer.order_status or "").strip().upper()
        return rewards.status(answer.selected_order_id == self.order_id, status == self.order.status)

    def oracle(self) -> NextTurn:
        if self.looked_up:
            return NextTurn(answer=self.goal())
        return NextTurn([Call("order.get_status", {"order_id": self.order_id})])

    def goal(self) -> dict[str, Any]:
        return {"selected_order_id": self.order_id, "order_status": self.order.status}


def product_hint(order: Purchase, keywords: Sequence[str]) -> Detail:
    return Detail(f'It is the one with the "{order.lines[0].product.title}".', keywords)
