"""The reward formulas, as functions of plain numbers."""

import math
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import NamedTuple

PASS_MARK = 0.95
HARD_FAIL = -1.0
NO_EFFICIENCY = -1.0


class Grade(NamedTuple):
    r_task: float
    correct: bool


FAILED = Grade(-1.0, False)


class Weights(NamedTuple):
    price: float
    rating: float
    shipping: float
    brand: float


def total(r_task: float, r_eff: float, r_hall: float) -> float:
    return _clip(0.75 * r_task + 0.15 * r_eff + 0.10 * r_hall)


def efficiency(turns: int, turn_limit: int, free_turns: int) -> float:
    counted = max(1, turns - free_turns)
    if turn_limit <= 1:
        return 1.0 if counted == 1 else -1.0
    return _clip(1 - 2 * (counted - 1) / (turn_limit - 1))


def hallucination(were_seen: Sequence[bool]) -> float:
    """From one flag for each recommended id."""
    return -were_seen.count(False) / len(were_seen) if were_seen else 0.0


def dcg(gains: Sequence[float], k: int) -> float:
    return math.fsum(gain / math.log2(place + 1) for place, gain in enumerate(gains[:k], 1))


def ndcg(gains: Sequence[float], pool_gains: Collection[float], k: int) -> float:
    best = dcg(sorted(pool_gains, reverse=True), k)
    return min(1.0, dcg(gains, k) / best) if best else 0.0


def utility(
    weights: Weights,
    price: float,
    rating: float,
    ship_days: float,
    brand_match: bool,
    prices: Sequence[float],
) -> float:
    """`prices` are those of the pool; only their extremes matter."""
    low, high = min(prices), max(prices)
    dearness = (price - low) / (high - low) if high > low else 0.0
    scores = (1 - dearness, (rating - 1) / 4, 1 - ship_days / 14, brand_match)
    return math.fsum(weight * _clip(score, 0.0) for weight, score in zip(weights, scores, strict=True))


def substitute_gain(cosine: float, difficulty: int) -> float:
    """The gain of a product in the pool, which meets every constraint."""
    weight = min(0.8, 0.4 + 0.05 * difficulty)
    return weight * (cosine + 1) / 2 + (1 - weight)


def discovery(ndcg: float, best_share_met: float, in_stock: Sequence[bool], difficulty: int) -> Grade:
    fit = best_share_met ** (4 + difficulty // 4)
    return _marked(0.55 * (2 * ndcg - 1) + 0.35 * (2 * fit - 1) + 0.10 * _stock_term(in_stock))


def substitution(ndcg: float, in_stock: Sequence[bool]) -> Grade:
    return _marked(0.8 * (2 * ndcg - 1) + 0.2 * _stock_term(in_stock))


def cart(wanted: Mapping[tuple[str, str | None], int], lines: Sequence[tuple[str, str | None, int]]) -> Grade:
    """Quantities by product and variant. A wanted variant of None means that any will do."""
    held = units_held(wanted, lines)
    hits = sum(min(quantity, held[key]) for key, quantity in wanted.items())
    return _matched(hits, held.total(), sum(wanted.values()))


def units_held(
    wanted: Collection[tuple[str, str | None]], lines: Sequence[tuple[str, str | None, int]]
) -> Counter[tuple[str, str | None]]:
    held: Counter[tuple[str, str | None]] = Counter()
    for product, variant, quantity in lines:
        held[product, None if (product, None) in wanted else variant] += quantity
    return held


def returned(selected: bool, handled: bool, replacement: float) -> Grade:
    """`replacement` is 1 if none was wanted, and −1 if one was wanted and none given."""
    r_task = 0.45 * (2 * selected - 1) + 0.45 * (2 * handled - 1) + 0.10 * replacement
    return Grade(_clip(r_task), selected and handled and replacement >= PASS_MARK)


def status(order_matches: bool, status_matches: bool) -> Grade:
    return _marked(order_matches + status_matches - 1.0)


def policy_number(given: float | None, expected: float) -> Grade:
    if given == expected:
        return _marked(1.0)
    if given is None or not given * expected > 0:
        return FAILED
    return _marked(2 * min(given / expected, expected / given) ** 4 - 1)


def policy_text(given: str, expected: str) -> Grade:
    return _marked(1.0) if given.strip().casefold() == expected.casefold() else FAILED


def bundle(
    wanted: Collection[Hashable], picks: Sequence[tuple[Hashable, float]], budget: float | None
) -> Grade:
    """`picks` holds the category and the price of each listed product."""
    offered = {category for category, _ in picks}
    coverage = _matched(len(offered.intersection(wanted)), len(offered), len(wanted))
    cost = round(math.fsum(price for _, price in picks), 2)
    over = 0.0 if budget is None else max(0.0, (cost - budget) / budget)
    return Grade(_clip(coverage.r_task - over), coverage.correct and not over)


def journey(parts: Sequence[Grade]) -> Grade:
    if not parts:
        return FAILED
    return Grade(math.fsum(part.r_task for part in parts) / len(parts), all(part.correct for part in parts))


def _stock_term(in_stock: Sequence[bool]) -> float:
    """From one flag for each listed id. An empty list earns nothing for holding no sold-out product."""
    return 1 - 2 * in_stock.count(False) / len(in_stock) if in_stock else 0.0


def _matched(hits: int, offered: int, wanted: int) -> Grade:
    f1 = 2 * hits / (offered + wanted)
    return Grade(2 * f1 - 1, hits == offered == wanted)


def _marked(r_task: float) -> Grade:
    return Grade(_clip(r_task), r_task >= PASS_MARK)


def _clip(value: float, low: float = -1.0) -> float:
    return max(low, min(1.0, float(value)))
