"""STATUS: find the order that the user means and report its status."""

from random import Random
from typing import Any

from rollout_core.envs.shop import rewards
from rollout_core.envs.shop.actions import Answer, Call
from rollout_core.envs.shop.axes import sigmoid
from rollout_core.envs.shop.orders import STATUSES, draw_purchase, draw_purchases
from rollout_core.envs.shop.rewards import Grade
from rollout_core.envs.shop.tasks.base import CONVERSATION_AXES, Move
from rollout_core.envs.shop.tasks.lookup import OrderTask
from rollout_core.envs.shop.user import Detail

_OPENINGS = (
    "What has become of my order?",
    "Please check how far along my order is.",
    "Any news about my order?",
    "I would like to know the status of my order.",
    "Can you track my order for me?",
)


class Status(OrderTask):
    id = "STATUS"
    description = "Order tracking: find the order the user means and report its status"
    instructions = (
        "Look up the order that the user means; it may be up to 90 days old. In a later turn, give "
        "selected_order_id and order_status."
    )
    axes = (*CONVERSATION_AXES, "H_orders")

    def draw(self, rng: Random) -> None:
        purchases = draw_purchases(self.shop.shelves.catalog.products, self.settings.orders, rng)
        drawn = purchases.pop()
        # Nearly half of all orders are delivered, and saying so blindly must not win that often.
        self.order = draw_purchase(drawn.age, rng.choice(STATUSES), drawn.lines, rng)
        self.order_id = self.shop.orders.fill([*purchases, self.order], self.order)
        indirect = rng.random() < sigmoid((self.settings.difficulty - 2) / 1.5)
        self.wish = rng.choice(_OPENINGS)
        self.details = [self.order_detail(only_if_asked=indirect)]
        if indirect:
            hint = f'It is the one with the "{self.order.lines[0].product.title}".'
            self.details = [Detail(hint, ("product", "item")), *self.details]

    def grade(self, answer: Answer) -> Grade:
        if not self.looked_up:
            return rewards.FAILED
        status = (answer.order_status or "").strip().upper()
        return rewards.status(answer.selected_order_id == self.order_id, status == self.order.status)

    def oracle(self) -> Move:
        if self.looked_up:
            return Move(answer=self.goal())
        return Move([Call("order.get_status", {"order_id": self.order_id})])

    def goal(self) -> dict[str, Any]:
        return {"selected_order_id": self.order_id, "order_status": self.order.status}
