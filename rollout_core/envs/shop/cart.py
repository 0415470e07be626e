"""The shopping cart."""

from dataclasses import asdict, dataclass
from itertools import count
from typing import Any

from rollout_core.envs.shop.products import Product, Variant
from rollout_core.envs.shop.refusal import Refusal
from rollout_core.envs.shop.shelves import Shelves


@dataclass(slots=True)
class CartLine:
    line_id: str
    product_id: str
    variant_id: str | None
    qty: int
    unit_price: float


class Cart:
    def __init__(self, shelves: Shelves) -> None:
        self.lines: list[CartLine] = []
        self._shelves = shelves
        self._numbers = count(1)

    def view(self) -> dict[str, Any]:
        return {
            "lines": [asdict(line) for line in self.lines],
            "total_items": sum(line.qty for line in self.lines),
            "total_price": sum(round(100 * line.unit_price) * line.qty for line in self.lines) / 100,
        }

    def add(self, product_id: str, variant_id: str | None, quantity: int) -> dict[str, Any]:
        product, variant = find_product(self._shelves, product_id, variant_id)
        for line in self.lines:
            if (line.product_id, line.variant_id) == (product_id, variant_id):
                return self.set_quantity(line.line_id, line.qty + quantity)
        self._check_stock(product, variant, quantity, added=quantity)
        price = round(product.price + (variant.price_delta if variant else 0), 2)
        self.lines.append(
            CartLine(f"line_{next(self._numbers):03d}", product_id, variant_id, quantity, price)
        )
        return self.view()

    def remove(self, line_id: str) -> dict[str, Any]:
        self.lines.remove(self._line(line_id))
        return self.view()

    def set_quantity(self, line_id: str, quantity: int) -> dict[str, Any]:
        if quantity == 0:
            return self.remove(line_id)
        line = self._line(line_id)
        product, variant = find_product(self._shelves, line.product_id, line.variant_id)
        self._check_stock(product, variant, quantity, added=quantity - line.qty)
        line.qty = quantity
        return self.view()

    def _line(self, line_id: str) -> CartLine:
        for line in self.lines:
            if line.line_id == line_id:
                return line
        raise Refusal("the cart has no such line")

    def _check_stock(self, product: Product, variant: Variant | None, quantity: int, *, added: int) -> None:
        held = sum(line.qty for line in self.lines if line.product_id == product.id)
        if held + added > product.stock_qty:
            raise Refusal(f"only {product.stock_qty} of this product in stock")
        if variant and quantity > variant.stock_qty:
            raise Refusal(f"only {variant.stock_qty} of this variant in stock")


def find_product(shelves: Shelves, product_id: str, variant_id: str | None) -> tuple[Product, Variant | None]:
    product = shelves.get(product_id)
    if product is None:
        raise Refusal("there is no such product")
    if variant_id is None:
        return product, None
    for variant in shelves.variants(product):
        if variant.variant_id == variant_id:
            return product, variant
    raise Refusal("the product has no such variant")
