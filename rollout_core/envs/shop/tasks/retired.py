"""STATUS and BUNDLE as version 1 posed them, so that its saved probes still replay. Never change these."""

import math
from random import Random

from rollout_core.envs.shop.tasks import TASKS
from rollout_core.envs.shop.tasks.base import CONVERSATION_AXES, SEARCH_AXES, Task
from rollout_core.envs.shop.tasks.bundle import Bundle
from rollout_core.envs.shop.tasks.status import Status, product_hint


class FirstStatus(Status):
    """The user gives the order's number when asked, and no other order holds the product."""

    instructions = (
        "Look up the order that the user means; it may be up to 90 days old. In a later turn, give "
        "selected_order_id and order_status."
    )

    def draw(self, rng: Random) -> None:
        others, indirect = self.draw_orders(rng)
        self.order_id = self.shop.orders.fill([*others, self.order], self.order)
        self.details = [self.order_detail(only_if_asked=indirect)]
        if indirect:
            self.details = [product_hint(self.order, ("product", "item")), *self.details]


class FirstBundle(Bundle):
    """Any product of a category will do, and an even split of the budget always buys one."""

    instructions = (
        "List in recommended_product_ids one product that is in stock from each category the user names, and "
        "nothing else. If the user has a budget, the total must stay within it."
    )
    axes = (*CONVERSATION_AXES, *SEARCH_AXES, "p_oos")

    def draw(self, rng: Random) -> None:
        self.draw_categories(rng)
        if self.has_budget(rng):
            shelves = self.shop.shelves
            cheapest = [min(item.price for item in shelves.qualifying(noun, ())) for noun in self.nouns]
            share = math.ceil(max(shelves.catalog.mean_price * rng.uniform(0.8, 1.5), *cheapest))
            self.set_budget(dict.fromkeys(self.nouns, share))


_REPLACED: dict[type[Task], type[Task]] = {Status: FirstStatus, Bundle: FirstBundle}
FIRST_TASKS = tuple(_REPLACED.get(kind, kind) for kind in TASKS)
