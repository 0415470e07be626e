"""Past orders, and the returns that can be started on them."""

from collections.abc import Sequence
from datetime import date, timedelta
from random import Random
from typing import Any, NamedTuple

from rollout_core.envs.shop.products import Product
from rollout_core.envs.shop.refusal import Refusal

TODAY = date(2025, 3, 12)  # fixed, so that a seed means the same episode on any day
STATUSES = ("CONFIRMED", "SHIPPED", "IN_TRANSIT", "DELIVERED", "CANCELLED")
REASONS = (
    "defective",
    "damaged",
    "wrong_item",
    "poor_fit",
    "not_as_described",
    "late",
    "found_cheaper",
    "unwanted",
)
METHODS = ("mail", "in_store", "pickup")
MAIL_FEE = 5.99
WINDOW_DAYS = 30
ELECTRONICS_WINDOW_DAYS = 15

_STATUS_WEIGHTS = (10, 15, 20, 45, 10)
_MOST_ORDERS = 100  # no product is ordered twice, and planted products need ids that no order holds


class OrderLine(NamedTuple):
    product: Product
    qty: int


class Purchase(NamedTuple):
    age: int  # days since it was placed
    status: str
    lines: Sequence[OrderLine]
    days_to_arrive: int | None  # counted from the day it was placed
    address_id: str = "addr_home"
    payment_id: str = "pay_card"


class Return(NamedTuple):
    line_id: str
    replacement_id: str | None


def window_days(product: Product) -> int:
    return ELECTRONICS_WINDOW_DAYS if product.department == "electronics" else WINDOW_DAYS


def draw_purchases(
    products: Sequence[Product], count: int, rng: Random, *, fewest_lines: int = 1
) -> list[Purchase]:
    """No product occurs twice, so that naming one names a single line."""
    sizes = [rng.randint(fewest_lines, 5) for _ in range(min(count, _MOST_ORDERS))]
    bought = iter(rng.sample(products, sum(sizes)))
    return [
        draw_purchase(
            rng.randint(0, 90), status, [OrderLine(next(bought), rng.randint(1, 3)) for _ in range(size)], rng
        )
        for size, status in zip(sizes, rng.choices(STATUSES, _STATUS_WEIGHTS, k=len(sizes)), strict=True)
    ]


def draw_purchase(age: int, status: str, lines: Sequence[OrderLine], rng: Random) -> Purchase:
    days_to_arrive = None
    match status:
        case "CONFIRMED":
            days_to_arrive = rng.randint(5, 14)
        case "SHIPPED":
            days_to_arrive = age + rng.randint(2, 10)
        case "IN_TRANSIT":
            days_to_arrive = age + rng.randint(1, 7)
        case "DELIVERED":
            days_to_arrive = min(age, rng.randint(1, 7))
    return Purchase(age, status, lines, days_to_arrive)


def line_id_of(order_id: str, position: int) -> str:
    return f"{order_id}_line_{position + 1:02d}"


class Orders:
    def __init__(self) -> None:
        self.by_id: dict[str, Purchase] = {}
        self.shown: set[str] = set()  # orders that a tool has shown
        self.opened: set[str] = set()  # those whose lines it has shown too
        self.checked: set[str] = set()  # lines that a tool has called eligible or not
        self.returns: list[Return] = []

    def place(self, purchase: Purchase) -> str:
        order_id = f"ord_{len(self.by_id) + 1:03d}"
        self.by_id[order_id] = purchase
        return order_id

    def fill(self, purchases: Sequence[Purchase], wanted: Purchase) -> str:
        """Number the purchases from the newest, and return the id that `wanted` got."""
        for purchase in sorted(purchases, key=lambda purchase: purchase.age):
            self.place(purchase)
        return next(order_id for order_id, purchase in self.by_id.items() if purchase is wanted)

    def recent(self, days: int) -> list[dict[str, Any]]:
        newest_first = sorted(self.by_id.items(), key=lambda item: item[1].age)
        recent = {order_id: order for order_id, order in newest_first if order.age <= days}
        self.shown.update(recent)
        return [
            {
                **_heading(order_id, order),
                "item_count": len(order.lines),
                "items": [{"product_title": product.title, "qty": qty} for product, qty in order.lines],
            }
            for order_id, order in recent.items()
        ]

    def status(self, order_id: str) -> dict[str, Any]:
        order = self._order(order_id)
        self.shown.add(order_id)
        self.opened.add(order_id)
        tracked = order.status in STATUSES[1:4]
        return {
            **_heading(order_id, order),
            "days_since_purchase": order.age,
            "arrival_date": None if order.days_to_arrive is None else _day(order.days_to_arrive - order.age),
            "tracking_number": f"TRK{order_id[4:]}{order.lines[0].product.id[4:]}" if tracked else None,
            "shipping_address_id": order.address_id,
            "payment_method_id": order.payment_id,
            "lines": [
                {
                    "line_id": line_id_of(order_id, position),
                    "product_id": product.id,
                    "product_title": product.title,
                    "qty": qty,
                    "window_days": window_days(product),
                }
                for position, (product, qty) in enumerate(order.lines)
            ],
        }

    def check(self, order_id: str, line_id: str) -> dict[str, Any]:
        eligibility = self.eligibility(order_id, line_id)
        self.checked.add(line_id)
        return eligibility

    def eligibility(self, order_id: str, line_id: str) -> dict[str, Any]:
        order = self._order(order_id)
        products = {line_id_of(order_id, n): line.product for n, line in enumerate(order.lines)}
        if line_id not in products:
            raise Refusal("the order has no such line")
        window = window_days(products[line_id])
        obstacle = None
        if order.status == "CANCELLED":
            obstacle = "the order was cancelled"
        elif order.age > window:
            obstacle = f"the window of {window} days has passed"
        elif any(started.line_id == line_id for started in self.returns):
            obstacle = "a return has been started already"
        return {
            "eligible": obstacle is None,
            "window_days": window,
            "days_since_purchase": order.age,
            "product_title": products[line_id].title,
            "reasons": REASONS,
            "methods": METHODS,
            "fees": {method: _fee(method) for method in METHODS},
            "ineligible_reason": obstacle,
        }

    def initiate(self, order_id: str, line_id: str, reason_code: str, method: str) -> dict[str, Any]:
        if reason_code not in REASONS:
            raise Refusal(f"reason_code must be one of {', '.join(REASONS)}")
        if method not in METHODS:
            raise Refusal(f"method must be one of {', '.join(METHODS)}")
        return_id = self.start_return(order_id, line_id)
        return {
            "return_id": return_id,
            "status": "STARTED",
            "fee": _fee(method),
            "label_url": f"https://shop.example/labels/{return_id}" if method == "mail" else None,
            "order_id": order_id,
            "line_id": line_id,
            "reason_code": reason_code,
            "method": method,
        }

    def start_return(self, order_id: str, line_id: str, replacement_id: str | None = None) -> str:
        if obstacle := self.eligibility(order_id, line_id)["ineligible_reason"]:
            self.checked.add(line_id)
            raise Refusal(f"not eligible: {obstacle}")
        self.returns.append(Return(line_id, replacement_id))
        return f"ret_{len(self.returns):03d}"

    def _order(self, order_id: str) -> Purchase:
        if order_id not in self.by_id:
            raise Refusal("there is no such order")
        return self.by_id[order_id]


def _heading(order_id: str, order: Purchase) -> dict[str, Any]:
    return {"order_id": order_id, "order_date": _day(-order.age), "status": order.status}


def _day(days_from_today: int) -> str:
    return (TODAY + timedelta(days_from_today)).isoformat()


def _fee(method: str) -> float:
    return MAIL_FEE if method == "mail" else 0.0
