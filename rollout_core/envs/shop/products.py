"""Products and their variants, and how they are drawn."""

from collections.abc import Mapping
from random import Random
from types import MappingProxyType
from typing import Any, NamedTuple

from rollout_core.envs.shop import words

Value = str | float
CORE_ATTRIBUTES = ("price", "rating", "rating_count", "ship_days", "brand", "store")
MODEL_NUMBERS = range(100, 10_000)


class Product(NamedTuple):
    id: str
    title: str
    cat: str
    brand: str
    store: str
    price: float
    rating: float
    rating_count: int
    ship_days: int
    stock_qty: int
    attrs: Mapping[str, Value]
    features: tuple[str, ...]

    @property
    def noun(self) -> str:
        return self.cat.rpartition("/")[2]

    @property
    def department(self) -> str:
        return self.cat.partition("/")[0]

    def value(self, attribute: str) -> Value | None:
        if attribute in CORE_ATTRIBUTES or attribute == "cat":
            value: Value = getattr(self, attribute)
            return value
        return self.attrs.get(attribute)

    def card(self) -> dict[str, Any]:
        """What a list shows. It holds every attribute that a constraint may concern."""
        return {
            "product_id": self.id,
            "title": self.title,
            "price": self.price,
            "rating": self.rating,
            "ship_days": self.ship_days,
            "stock_qty": self.stock_qty,
            "key_attrs": {
                "cat": self.cat,
                "brand": self.brand,
                "store": self.store,
                "rating_count": self.rating_count,
                **self.attrs,
                "features": self.features[:2],
            },
        }

    def page(self) -> dict[str, Any]:
        return {
            **self._asdict(),
            "attrs": dict(self.attrs),
            "desc": f"This {self.noun} by {self.brand} is sold through {self.store}.",
            "parent_asin": self.id.replace("syn", "parent"),
        }


class Variant(NamedTuple):
    variant_id: str
    product_id: str
    attrs: Mapping[str, Value]
    price_delta: float
    stock_qty: int

    def card(self) -> dict[str, Any]:
        attrs = dict(self.attrs)
        color, size = attrs.pop("color", None), attrs.pop("size", None)
        return {**self._asdict(), "color": color, "size": size, "attrs": attrs}


def draw_title(brand: str, noun: str, rng: Random) -> str:
    return f"{rng.choice(words.ADJECTIVES)} {brand} {noun} {rng.choice(MODEL_NUMBERS)}"


def draw_product(number: int, rng: Random) -> Product:
    cat, brand = rng.choice(words.CATEGORIES), rng.choice(words.BRANDS)
    ship_days = 1
    while rng.random() >= 0.3:
        ship_days += 1
    return Product(
        id=f"syn_{number:06d}",
        title=draw_title(brand, cat.rpartition("/")[2], rng),
        cat=cat,
        brand=brand,
        store=rng.choice(words.STORES),
        price=round(min(9999.99, max(0.99, rng.lognormvariate(3, 1.2))), 2),
        rating=round(1 + 4 * rng.betavariate(5, 2), 2),
        rating_count=_poisson(150, rng),
        ship_days=ship_days,
        stock_qty=0 if rng.random() < 0.1 else max(1, _poisson(20, rng)),
        attrs=MappingProxyType(_draw_attributes(cat, rng)),
        features=tuple(rng.sample(words.FEATURES, rng.randint(2, 5))),
    )


def usual_variants(product: Product) -> tuple[Variant, ...]:
    """The product's own color and one to three others. They follow from the product, so none are stored."""
    rng = Random(f"{product.id} {product.title}")
    own = product.attrs["color"]
    others = rng.sample(
        [color for color in words.TEXT_ATTRIBUTES["color"] if color != own], rng.randint(1, 3)
    )
    variants = []
    for number, color in enumerate([own, *others], 1):
        attrs = {"color": color}
        if "size" in product.attrs:
            attrs["size"] = rng.choice(words.TEXT_ATTRIBUTES["size"])
        stock = _poisson(10, rng) if product.stock_qty else 0
        variants.append(draw_variant(product, number, attrs, stock, rng))
    return tuple(variants)


def draw_variant(
    product: Product, number: int, attrs: Mapping[str, Value], stock: int, rng: Random
) -> Variant:
    price_delta = round(product.price * rng.uniform(-0.1, 0.1), 2)
    return Variant(f"{product.id}_v{number}", product.id, attrs, price_delta, stock)


def _draw_attributes(cat: str, rng: Random) -> dict[str, Value]:
    department, shelf, noun = cat.split("/")
    names = ["color", "material"]
    if department == "electronics":
        names.append("connector_type")
    if department in ("clothing", "sports"):
        names.append("size")
    if department == "beauty":
        names += ["item_form", "skin_type"]
    attrs: dict[str, Value] = {name: rng.choice(words.TEXT_ATTRIBUTES[name]) for name in names}
    if noun.endswith("charger"):
        attrs["wattage"] = rng.choice((12, 18, 20, 30, 45, 65, 100))
    if noun == "monitor":
        attrs["screen_size_inches"] = rng.choice((22, 24, 27, 32, 34, 38))
    if shelf in ("furniture", "fitness"):
        attrs["weight_lbs"] = round(rng.uniform(2, 80), 1)
    return attrs


def _poisson(mean: float, rng: Random) -> int:
    """Count the arrivals of a unit-rate process; `random` has no Poisson draw."""
    count, elapsed = 0, rng.expovariate(1)
    while elapsed < mean:
        count += 1
        elapsed += rng.expovariate(1)
    return count
