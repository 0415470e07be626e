import json

import pytest

from rollout_core.envs.shop import rewards
from rollout_core.envs.shop.rewards import Grade, Weights

# The cases whose value a fix changes, as docs/shop.md lists them, worked out from the formulas there.
CHANGED = {
    "ndcg-6": {"dcg": 0.5, "ndcg": 0.0, "r_rank": -1.0},
    "discovery-1": {"r_task": 1.0, "correct": True},
    "discovery-2": {"r_task": -0.55 + 0.35 * (2 * (2 / 3) ** 6 - 1) + 0.1 / 3, "correct": False},
    "discovery-4": {"r_task": -0.55 + 0.35 * (2 / 81 - 1) - 0.1, "correct": False},
    "substitution-1": {"r_task": 1.0, "correct": True},
    "substitution-2": {"r_task": 0.8 * (2 * 0.6309297536 - 1), "correct": False},
    "substitution-3": {"r_task": -0.8, "correct": False},
    "cart-2": {"r_task": 1.0, "correct": True},
    "cart-3": {"r_task": 1.0, "correct": True},
    "policy_number-8": {"r_task": -1.0, "correct": False},
}


def ndcg(gains, ideal, k):
    value = rewards.ndcg(gains, ideal, k)
    return {"dcg": rewards.dcg(gains, k), "ndcg": value, "r_rank": 2 * value - 1}


def hallucination(listed, seen):
    return {"r_hall": rewards.hallucination([item in seen for item in listed])}


def compose(r_task, task_correct, listed, seen, format_ok, tools_ok, safety_ok, **turns):
    if not (format_ok and tools_ok and safety_ok):
        return {"r_eff": 0.0, "r_hall": 0.0, "total": rewards.HARD_FAIL, "correct": False}
    parts = {"r_eff": rewards.efficiency(**turns), **hallucination(listed, seen)}
    return {**parts, "total": rewards.total(r_task, **parts), "correct": task_correct}


def utility(weights, price, rating, ship_days, brand_match, price_low, price_high, **_):
    return rewards.utility(
        Weights(*weights[:4]), price, rating, ship_days, brand_match, [price_low, price_high]
    )


def ranking(case, gain):
    items, listed = dict(enumerate(case["items"])), case["listed"]
    pool = [n for n in case["pool"] if items[n]["stock"] and items[n]["met"] == case["n_constraints"]]
    gains = {n: gain(items[n]) for n in pool}
    in_stock = [n in items and items[n]["stock"] > 0 for n in listed]
    return rewards.ndcg([gains.get(n, 0) for n in listed], gains.values(), case["k"]), in_stock


def discovery(**case):
    value, in_stock = ranking(case, lambda item: utility(**case, **item))
    best = max((case["items"][n]["met"] for n in case["listed"]), default=0) / case["n_constraints"]
    return rewards.discovery(value, best, in_stock, case["d"])


def cart(wanted, cart):
    quantities = {(line["item"], line["variant"]): line["qty"] for line in wanted}
    return rewards.cart(quantities, [(line["item"], line["variant"], line["qty"]) for line in cart])


def returned(order_match, line_match, return_started, replacement_needed, replacement_score):
    replacement = (replacement_score or -1) if replacement_needed else 1
    return rewards.returned(order_match and line_match, return_started, replacement)


FUNCTIONS = {
    "ndcg": ndcg,
    "efficiency": lambda **case: {"r_eff": rewards.efficiency(**case)},
    "hallucination": hallucination,
    "compose": compose,
    "utility": lambda **case: {"utility": utility(**case)},
    "discovery": discovery,
    "substitution": lambda **case: rewards.substitution(
        *ranking(case, lambda item: rewards.substitute_gain(item["cosine"], case["d"]))
    ),
    "cart": cart,
    "return": returned,
    "status": lambda order_match, status_match: rewards.status(order_match, status_match),
    "policy_number": rewards.policy_number,
    "policy_text": lambda text_match: rewards.policy_text(" PLAN n " if text_match else "plan P", "plan N"),
    "bundle": lambda wanted_groups, picks, budget: rewards.bundle(
        wanted_groups, [(pick["group"], pick["price"]) for pick in picks], budget
    ),
    "journey": lambda parts: rewards.journey([Grade(part, part >= 0.95) for part in parts]),
}


@pytest.mark.parametrize("function", FUNCTIONS)
def test_rewards_match_the_original_except_where_fixed(corpus, function):
    recorded = json.loads((corpus / "shop" / "reward-cases.json").read_text())
    assert {case["function"] for case in recorded["cases"]} == set(FUNCTIONS)
    for case in (case for case in recorded["cases"] if case["function"] == function):
        output = FUNCTIONS[function](**case["input"])
        output = output._asdict() if isinstance(output, Grade) else output
        original = pytest.approx(case["output"], abs=recorded["tolerance"])
        if case["id"] in CHANGED:
            assert output == pytest.approx(CHANGED[case["id"]]), case["id"]
            assert output != original, case["id"]
        else:
            assert output == original, case["id"]
            assert "fault" not in case


def test_utility_by_hand():
    weights = Weights(price=0.5, rating=0.2, shipping=0.1, brand=0.05)
    assert rewards.utility(weights, 20, 4, 7, True, [50, 10]) == pytest.approx(0.375 + 0.15 + 0.05 + 0.05)
    assert rewards.utility(weights, 20, 1, 30, False, [20]) == 0.5


def test_a_bundle_that_costs_exactly_its_budget_is_correct():
    assert rewards.bundle(["a", "b"], [("a", 0.1), ("b", 0.2)], 0.3) == (1, True)
