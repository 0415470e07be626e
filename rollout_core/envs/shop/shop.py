"""All that the tools of one request read and change."""

from collections.abc import Sequence
from random import Random
from typing import Any

from rollout_core.envs.shop.axes import ShopSettings
from rollout_core.envs.shop.cart import Cart, find_product
from rollout_core.envs.shop.catalog import ProductCatalog, cosine
from rollout_core.envs.shop.constraints import from_filters
from rollout_core.envs.shop.orders import TODAY, OrderLine, Orders, Purchase
from rollout_core.envs.shop.refusal import Refusal
from rollout_core.envs.shop.rulebook import Rulebook
from rollout_core.envs.shop.shelves import Shelves

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")  # in any locale


class Shop:
    def __init__(self, catalog: ProductCatalog, settings: ShopSettings, key: str) -> None:
        self.shelves = Shelves(catalog, settings, Random(f"{key} shelves"))
        self.cart = Cart(self.shelves)
        self.orders = Orders()
        self.rulebook = Rulebook(key, settings.conditions)
        self.visited: Sequence[str] = ()
        self.seen: set[str] = set()  # ids of the products that a tool has shown
        self.variants_seen: set[str] = set()  # ids of the products whose variants it has shown

    def search(self, query: str, filters: dict[str, Any] | None, top_k: int) -> list[dict[str, Any]]:
        filters = filters or {}
        try:
            constraints = from_filters(filters)
        except ValueError as error:
            raise Refusal(str(error)) from None
        hits = self.shelves.search(query, constraints, bool(filters.get("in_stock")), top_k)
        self.seen.update(hit.id for hit in hits)
        return [hit.card() for hit in hits]

    def rerank(self, query: str, candidate_product_ids: list[Any], top_k: int) -> list[str]:
        if not candidate_product_ids or not all(isinstance(item, str) for item in candidate_product_ids):
            raise Refusal("candidate_product_ids must hold one product id or more")
        vector = self.shelves.query_vector(query)
        known = filter(None, map(self.shelves.get, dict.fromkeys(candidate_product_ids)))
        ranked = sorted(known, key=lambda product: -cosine(vector, self.shelves.vector(product)))
        return [product.id for product in ranked[:top_k]]

    def product(self, product_id: str) -> dict[str, Any] | None:
        product = self.shelves.get(product_id)
        if product is None:
            return None
        self.seen.add(product_id)
        return product.page()

    def variants(self, product_id: str) -> list[dict[str, Any]]:
        product = self.shelves.get(product_id)
        if product is None:
            return []
        self.seen.add(product_id)
        self.variants_seen.add(product_id)
        return [variant.card() for variant in self.shelves.variants(product)]

    def visit_history(self) -> list[dict[str, Any]]:
        self.seen.update(self.visited)
        return [self.shelves[product_id].card() for product_id in self.visited]

    def checkout(self, shipping_address_id: str, payment_method_id: str) -> dict[str, Any]:
        if not self.cart.lines:
            raise Refusal("the cart is empty")
        lines = [OrderLine(self.shelves[line.product_id], line.qty) for line in self.cart.lines]
        self.cart.lines.clear()
        days = max(line.product.ship_days for line in lines)
        purchase = Purchase(0, "CONFIRMED", lines, days, shipping_address_id, payment_method_id)
        return self.orders.status(self.orders.place(purchase))

    def exchange(
        self, order_id: str, line_id: str, new_product_id: str, new_variant_id: str | None
    ) -> dict[str, Any]:
        product, variant = find_product(self.shelves, new_product_id, new_variant_id)
        if not (variant or product).stock_qty:
            raise Refusal("the new product has sold out")
        old_title = self.orders.eligibility(order_id, line_id)["product_title"]
        return_id = self.orders.start_return(order_id, line_id, product.id)
        return {
            "exchange_id": return_id.replace("ret", "exc"),
            "return_id": return_id,
            "old_product_title": old_title,
            "new_product_id": product.id,
            "new_product_title": product.title,
            "new_variant_id": new_variant_id,
            "status": "STARTED",
        }

    def now(self) -> dict[str, str]:
        return {"date": TODAY.isoformat(), "day_of_week": _WEEKDAYS[TODAY.weekday()], "time": "12:00"}
