"""What RETURN and STATUS share: an order that has to be looked up before anything is said about it."""

from collections.abc import Sequence

from rollout_core.envs.shop.tasks.base import CallOutcome, Task
from rollout_core.envs.shop.user import Detail, User, UserReply


class OrderTask(Task):
    order_id: str
    looked_up = False  # in an earlier turn: an answer sent along with the call was written without its result

    def order_detail(self, *, only_if_asked: bool = False) -> Detail:
        return Detail(f"The order number is {self.order_id}.", ("order", "orders"), only_if_asked)

    def was_shown(self) -> bool:
        return self.order_id in self.shop.orders.shown

    def reply(self, user: User, message: str, outcomes: Sequence[CallOutcome]) -> UserReply:
        self.looked_up = self.was_shown()
        return super().reply(user, message, outcomes)
