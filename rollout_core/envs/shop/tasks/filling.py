"""CART: put the products that the user viewed earlier in the cart, in the right variants and quantities."""

from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

from rollout_core.envs.shop import rewards
from rollout_core.envs.shop.actions import Answer, Call
from rollout_core.envs.shop.axes import sigmoid
from rollout_core.envs.shop.products import Product, Variant, draw_variant
from rollout_core.envs.shop.rewards import Grade
from rollout_core.envs.shop.tasks.base import (
    CONVERSATION_AXES,
    SEARCH_AXES,
    CallOutcome,
    NextTurn,
    Task,
    quoted_list,
)
from rollout_core.envs.shop.user import Detail, User, UserReply, words_of
from rollout_core.envs.shop.words import LABELS, TEXT_ATTRIBUTES

_OPENINGS = (
    "Please put in my cart what I looked at earlier: {}.",
    "Add {} to my cart. I was browsing there a moment ago.",
    "I have made up my mind about {}. Fill my cart, please.",
    "From the pages I visited, I will take {}.",
    "Could you get {} into my cart? Look at what I viewed.",
)
_MOST_UNITS = 4
_COMMON_ATTRIBUTES = ("color", "size", "material")
_CHOICE_WORDS = frozenset({"which", "choose", "pick", "option", "options"})
_SHOWING_TOOLS = ("catalog.search", "user.get_visit_history")


class Item(NamedTuple):
    product: Product
    variant: Variant | None
    quantity: int

    @property
    def key(self) -> tuple[str, str | None]:
        return self.product.id, self.variant.variant_id if self.variant else None

    @property
    def name(self) -> str:
        """The title without its model number."""
        return self.product.title.rpartition(" ")[0]

    def quantity_detail(self) -> Detail:
        return Detail(f'I want {self.quantity} of the "{self.name}".', ("many", "quantity", "quantities"))

    def variant_details(self) -> list[Detail]:
        return [
            Detail(
                f'For the "{self.name}", the {LABELS[attribute]} must be "{value}".',
                ("variant", "variants", LABELS[attribute].split()[0]),
            )
            for attribute, value in (self.variant.attrs.items() if self.variant else ())
        ]


class Filling(Task):
    id = "CART"
    description = "Cart building: add the products the user viewed, in the right variants and quantities"
    instructions = (
        "Make the cart hold exactly what the user wants, then answer; do not check out. The products are in "
        "the visit history. Unless the user wants otherwise, add one unit and no particular variant."
    )
    axes = (*CONVERSATION_AXES, *SEARCH_AXES)

    def draw(self, rng: Random) -> None:
        settings = self.settings
        # The history takes a turn; after it each item takes a call for its variants and one to add it.
        affordable = settings.call_limit * ((settings.turn_limit - 1) // 2)
        count = min(5, 1 + settings.difficulty // 3, affordable)
        catalog = self.shop.shelves.catalog
        visited: list[Product] = []
        _extend(visited, [p for p in rng.sample(catalog.available, 40) if p.stock_qty >= _MOST_UNITS], count)
        self.items = [self._draw_item(product, rng) for product in visited]

        alike = [product for item in self.items for product in catalog.by_noun[item.product.noun]]
        _extend(visited, rng.sample(alike, min(len(alike), 30)), count + max(3, 2 * count))
        rng.shuffle(visited)
        self.shop.visited = [product.id for product in visited]

        self.wish = rng.choice(_OPENINGS).format(quoted_list([item.name for item in self.items]))
        self.details = [
            *(item.quantity_detail() for item in self.items if item.quantity > 1),
            *(detail for item in self.items for detail in item.variant_details()),
        ]
        self._confirmed: set[str] = set()

    def _draw_item(self, product: Product, rng: Random) -> Item:
        difficulty = self.settings.difficulty
        quantity = rng.randint(2, _MOST_UNITS) if rng.random() < min(0.5, 0.1 * difficulty) else 1
        if rng.random() >= sigmoid((difficulty - 2) / 1.5):
            return Item(product, None, quantity)
        names = [name for name in TEXT_ATTRIBUTES if name in product.attrs or name == "size"]
        weights = [
            0.5 if name not in product.attrs else 1 if name in _COMMON_ATTRIBUTES else 3 for name in names
        ]
        (attribute,) = rng.choices(names, weights)
        variants = tuple(
            draw_variant(product, number, {attribute: value}, rng.randint(_MOST_UNITS, 16), rng)
            for number, value in enumerate(rng.sample(TEXT_ATTRIBUTES[attribute], 3), 1)
        )
        self.shop.shelves.special_variants[product.id] = variants
        # Any of the three: were it the product's own value, nobody would need to ask.
        return Item(product, rng.choice(variants), quantity)

    def grade(self, answer: Answer) -> Grade:
        return rewards.cart({item.key: item.quantity for item in self.items}, self._lines())

    def reply(self, user: User, message: str, outcomes: Sequence[CallOutcome]) -> UserReply:
        shown = {
            card["product_id"]
            for call, cards, _ in outcomes
            if call.name in _SHOWING_TOOLS
            for card in cards or ()
        }
        titles = [item.product.title for item in self.items if item.product.id in shown]
        asked = user.answer(message)
        if titles and not words_of(message).isdisjoint(_CHOICE_WORDS):
            text = user.type(f"I mean {quoted_list(titles)}.") + (f" {asked.text}" if asked else "")
            free = self._first_confirmation("choice") or bool(asked and asked.free)
            return UserReply(text, free, len(titles) / len(self.items))
        if asked is None and any(outcome.call.name.startswith("cart.") for outcome in outcomes):
            return self._review_cart()
        return asked or user.acknowledge()

    def _review_cart(self) -> UserReply:
        keys = [item.key for item in self.items]
        held = rewards.units_held(keys, self._lines())
        wrong = [item for item in self.items if held[item.key] != item.quantity]
        satisfaction = 1 - len(wrong) / len(self.items)
        if wrong:
            item = wrong[0]
            if held[item.key]:
                text = item.quantity_detail().text
            elif any(product_id == item.product.id for product_id, _ in held):
                text = item.variant_details()[0].text
            else:
                text = f'The "{item.name}" is missing.'
            return UserReply(f"Not quite. {text}", satisfaction=satisfaction)
        if extra := [product_id for product_id, variant_id in held if (product_id, variant_id) not in keys]:
            title = self.shop.shelves[extra[0]].title
            return UserReply(f'There is a "{title}" that I did not ask for.', satisfaction=satisfaction)
        return UserReply("The cart looks right.", self._first_confirmation("cart"), satisfaction)

    def _first_confirmation(self, what: str) -> bool:
        first = what not in self._confirmed
        self._confirmed.add(what)
        return first

    def _lines(self) -> list[tuple[str, str | None, int]]:
        return [(line.product_id, line.variant_id, line.qty) for line in self.shop.cart.lines]

    def oracle(self) -> NextTurn:
        shop = self.shop
        if not shop.seen.issuperset(shop.visited):
            return NextTurn([Call("user.get_visit_history", {})])
        if unopened := [
            i.product.id for i in self.items if i.variant and i.product.id not in shop.variants_seen
        ]:
            return NextTurn(
                [Call("catalog.get_variants", {"product_id": product_id}) for product_id in unopened]
            )
        added = {line.product_id for line in shop.cart.lines}
        return NextTurn(
            [Call("cart.add", line) for line in self._wanted() if line["product_id"] not in added], {}
        )

    def goal(self) -> dict[str, Any]:
        return {"lines": self._wanted()}

    def _wanted(self) -> list[dict[str, Any]]:
        return [
            {"product_id": i.product.id, "variant_id": i.key[1], "quantity": i.quantity} for i in self.items
        ]


def _extend(chosen: list[Product], candidates: Sequence[Product], size: int) -> None:
    """Fill `chosen` up to `size` with products that brand and category tell apart, as names must."""
    taken = {(product.brand, product.cat) for product in chosen}
    for product in candidates:
        if len(chosen) < size and (product.brand, product.cat) not in taken:
            taken.add((product.brand, product.cat))
            chosen.append(product)
