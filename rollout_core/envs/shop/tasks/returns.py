"""RETURN: find the line that the user means, send it back if it can go, and find a replacement if wanted."""

from random import Random
from typing import Any

from rollout_core.envs.shop import rewards
from rollout_core.envs.shop.actions import Answer, Call
from rollout_core.envs.shop.axes import sigmoid
from rollout_core.envs.shop.constraints import Constraint, draw_constraints, share_met
from rollout_core.envs.shop.orders import (
    METHODS,
    REASONS,
    draw_purchase,
    draw_purchases,
    line_id_of,
    window_days,
)
from rollout_core.envs.shop.planting import plant_alternatives
from rollout_core.envs.shop.rewards import Grade
from rollout_core.envs.shop.tasks.base import CONVERSATION_AXES, SEARCH_AXES, NextTurn, demand, search_for
from rollout_core.envs.shop.tasks.lookup import OrderTask
from rollout_core.envs.shop.user import Detail

_OPENINGS = (
    'I want to send back the "{}".',
    'Please start a return for my "{}".',
    'The "{}" you sent me has to go back.',
    'Can I return the "{}"? Set it up if so.',
    'Take the "{}" back, please.',
)
_COMPLAINTS = (  # in the order of REASONS
    "It does not work.",
    "It arrived dented.",
    "It is not what I ordered.",
    "It does not fit.",
    "The listing promised something else.",
    "It came too late.",
    "I found it for less.",
    "I have no use for it after all.",
)


class Returning(OrderTask):
    id = "RETURN"
    description = (
        "Returns: find the line, return it if it is eligible, and find a replacement if one is wanted"
    )
    instructions = (
        "Look up the order and line that the user means. In a later turn, give selected_order_id and "
        "selected_line_id. Start a return of that line and no other; if days_since_purchase exceeds its "
        "window_days, confirm that with return.check_eligibility instead. If the user wants a replacement, "
        "put one that is in stock and meets their constraints first in recommended_product_ids, or exchange "
        f"for it. Reason codes: {', '.join(REASONS)}. Methods: {', '.join(METHODS)}."
    )
    axes = (*CONVERSATION_AXES, *SEARCH_AXES, "m", "p_oos", "H_orders")

    def draw(self, rng: Random) -> None:
        shelves = self.shop.shelves
        # With shorter orders, sending back the first line unread would win one easy episode in four.
        purchases = draw_purchases(shelves.catalog.products, self.settings.orders, rng, fewest_lines=3)
        shelves.reserve(line.product.id for purchase in purchases for line in purchase.lines)
        lines = purchases.pop().lines
        position = rng.randrange(len(lines))
        self.product = lines[position].product

        window = window_days(self.product)
        at_edge = rng.random() < 0.7 * sigmoid((self.settings.difficulty - 4) / 1.5)
        age = window + rng.randint(-1, 1) if at_edge else rng.randint(1, window - 5)
        self.eligible = age <= window
        order = draw_purchase(age, "DELIVERED", lines, rng)
        self.order_id = self.shop.orders.fill([*purchases, order], order)
        self.line_id = line_id_of(self.order_id, position)

        self.reason, complaint = rng.choice(list(zip(REASONS, _COMPLAINTS, strict=True)))
        self.wish = rng.choice(_OPENINGS).format(self.product.title)
        self.details = [self.order_detail(), Detail(complaint, ("reason", "why"))]
        self.constraints: list[Constraint] = []
        if rng.random() < 0.5:
            self.details.append(self._draw_replacement(rng))

    def _draw_replacement(self, rng: Random) -> Detail:
        settings, shelves = self.settings, self.shop.shelves
        self.constraints = draw_constraints(
            self.product, max(1, settings.constraints - 1), settings.slack, rng
        )
        # The returned product meets its own constraints, and would answer every such request.
        shelves.set_stock(self.product.id, 0)
        plant_alternatives(shelves, self.product, self.constraints, 1, rng)
        demands = " ".join(demand(constraint, rng).text for constraint in self.constraints)
        text = f'As a replacement I want another "{self.product.noun}". {demands}'
        return Detail(text, ("replace", "replacement", "exchange"))

    def was_shown(self) -> bool:
        return super().was_shown() or self.line_id in self.shop.orders.checked

    def grade(self, answer: Answer) -> Grade:
        if not self.looked_up:
            return rewards.FAILED
        orders = self.shop.orders
        selected = (answer.selected_order_id, answer.selected_line_id) == (self.order_id, self.line_id)
        started = [entry.line_id for entry in orders.returns]
        handled = (
            started == [self.line_id] if self.eligible else not started and self.line_id in orders.checked
        )
        return rewards.returned(selected, handled, self._replacement_score(answer))

    def _replacement_score(self, answer: Answer) -> float:
        if not self.constraints:
            return 1.0
        exchanged = [entry.replacement_id for entry in self.shop.orders.returns if entry.replacement_id]
        offered = [*exchanged, *answer.recommended_product_ids]
        product = self.shop.shelves.in_stock(offered[0]) if offered else None
        if product is None:
            return -1.0
        return share_met(product, [Constraint("cat", "eq", self.product.cat), *self.constraints])

    def oracle(self) -> NextTurn:
        if self.order_id not in self.shop.orders.opened:
            return NextTurn([Call("order.get_status", {"order_id": self.order_id})])
        found = [product_id for product_id in self._replacements() if product_id in self.shop.seen]
        if self.constraints and not found:
            return NextTurn([search_for(self.product.noun, self.constraints)])
        line = {"order_id": self.order_id, "line_id": self.line_id}
        call = Call("return.check_eligibility", line)
        if self.eligible:
            call = Call("return.initiate", {**line, "reason_code": self.reason, "method": "pickup"})
        return NextTurn([call], {**self._selection(), "recommended_product_ids": found[:1]})

    def goal(self) -> dict[str, Any]:
        return {
            **self._selection(),
            "eligible": self.eligible,
            "constraints": [constraint._asdict() for constraint in self.constraints],
            "replacement_ids": self._replacements(),
        }

    def _selection(self) -> dict[str, str]:
        return {"selected_order_id": self.order_id, "selected_line_id": self.line_id}

    def _replacements(self) -> list[str]:
        if not self.constraints:
            return []
        return [product.id for product in self.shop.shelves.qualifying(self.product.noun, self.constraints)]
