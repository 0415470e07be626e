"""A random catalog rarely holds a product that meets many constraints, so each request plants its own."""

from collections.abc import Sequence
from random import Random

from rollout_core.envs.shop.constraints import Constraint
from rollout_core.envs.shop.products import CORE_ATTRIBUTES, MODEL_NUMBERS, Product, Value, draw_title
from rollout_core.envs.shop.shelves import Shelves

_SPARES = 2  # qualifying products beyond those needed, so that ranking also means leaving some out
_DONORS = 6  # products from which twins take their flaws
NEAR_MISSES = 4


def plant_alternatives(
    shelves: Shelves,
    model: Product,
    constraints: Sequence[Constraint],
    count: int,
    rng: Random,
    near_misses: int = NEAR_MISSES,
) -> None:
    """Put `count` products like `model` in stock, among spares and near misses that may have sold out.

    A near miss ignores one constraint. Without them, a few of the constraints would single out the answer.
    """
    shelves.reserve([model.id])
    for number in range(count + _SPARES + near_misses):
        ignored = rng.choice(constraints) if number >= count + _SPARES else None
        kept = [constraint for constraint in constraints if constraint is not ignored]
        product = _lookalike(shelves, model, kept, rng)
        shelves.plant(product)
        if number < count:
            shelves.set_stock(product.id, product.stock_qty or rng.randint(10, 30))


def plant_twins(shelves: Shelves, model: Product, constraints: Sequence[Constraint], rng: Random) -> None:
    """Put near copies of `model` in stock, all but one of which break a constraint.

    Otherwise the products most like it would be those that qualify, and nobody would need the constraints.
    """
    shelves.reserve([model.id])
    flaws = [
        (constraint.attr, value)
        for sibling in rng.choices(shelves.catalog.by_noun[model.noun], k=_DONORS)
        for constraint in constraints
        if (value := sibling.value(constraint.attr)) is not None and not constraint.allows(value)
    ]
    name = model.title.rpartition(" ")[0]
    for changes in ([], *([flaw] for flaw in rng.sample(flaws, min(len(flaws), NEAR_MISSES)))):
        fields, attrs = model._asdict(), dict(model.attrs)
        for attribute, value in changes:
            (fields if attribute in CORE_ATTRIBUTES else attrs)[attribute] = value
        title = f"{name.replace(model.brand, fields['brand'])} {rng.choice(MODEL_NUMBERS)}"
        fields.update(id=shelves.free_id(), title=title, attrs=attrs)
        shelves.plant(Product(**fields))
        shelves.set_stock(fields["id"], rng.randint(10, 30))


def _lookalike(shelves: Shelves, model: Product, constraints: Sequence[Constraint], rng: Random) -> Product:
    """A blend of two catalog products, bent towards `model` wherever it breaks a constraint."""
    sibling = rng.choice(shelves.catalog.by_noun[model.noun])
    stranger = rng.choice(shelves.catalog.products)
    fields, attrs = stranger._asdict(), dict(sibling.attrs)
    for constraint in constraints:
        holder = fields if constraint.attr in CORE_ATTRIBUTES else attrs
        if not constraint.allows(holder[constraint.attr]):
            holder[constraint.attr] = _allowed_value(constraint, model, rng)
    title = draw_title(fields["brand"], model.noun, rng)
    fields.update(id=shelves.free_id(), title=title, cat=model.cat, attrs=attrs)
    return Product(**fields)


def _allowed_value(constraint: Constraint, model: Product, rng: Random) -> Value:
    own = model.value(constraint.attr)
    if not isinstance(own, int | float):
        return str(own)
    inwards = rng.uniform(0.7, 1) if constraint.op == "lte" else rng.uniform(1, 1.2)
    if isinstance(own, int):
        return max(1, round(own * inwards))
    value = round(own * inwards, 2)
    return min(5.0, max(1.0, value)) if constraint.attr == "rating" else value
