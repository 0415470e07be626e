"""A scripted assistant that plays fairly: it asks once, reads what it can, and uses the tools.

It never asks a second time or repeats a search, so it loses to typos in held-back details and to swapped
search hits. Both grow with difficulty.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from random import Random
from types import MappingProxyType
from typing import Any

from rollout_core.envs.shop import rewards
from rollout_core.envs.shop.actions import Call, write_action
from rollout_core.envs.shop.constraints import Constraint
from rollout_core.envs.shop.policies.reading import (
    QUESTION,
    Situation,
    Thread,
    closest,
    constraints_in,
    first,
    read,
)
from rollout_core.envs.shop.rulebook import FIELDS
from rollout_core.envs.shop.tasks.base import NextTurn, search_for
from rollout_core.envs.shop.tasks.status import PLACES
from rollout_core.envs.shop.words import LABELS
from rollout_core.episode import Message

Row = dict[str, Any]


def heuristic(messages: Sequence[Message], rng: Random) -> str:
    view = read(messages)
    thread = view.thread
    solve, topics = _SOLVERS[thread.kind]
    calls, answer = solve(view)
    if not thread.asked:
        return write_action(f"{QUESTION} {topics}.", calls[: view.call_limit])
    out_of_turns = thread.turns + 1 == view.turn_limit
    if out_of_turns or (answer is not None and len(calls) <= view.call_limit):
        final = {"env": thread.kind, "done": view.is_last, **(answer or {})}
        return write_action("Here you are.", calls[: view.call_limit], final)
    return write_action("One moment.", calls[: view.call_limit])


def _discover(view: Situation) -> NextTurn:
    call, cards = _search(view.thread, view.thread.heard)
    if cards is None:
        return NextTurn([call] if view.thread.asked else [])
    stated = [int(percent) / 100 for percent in re.findall(r"(\d+)%", view.thread.heard)]
    price, rating, shipping, *_ = [*stated, 1, 1, 1]
    weights, prices = rewards.Weights(price, rating, shipping, 0), [card["price"] for card in cards]
    cards.sort(
        key=lambda c: -rewards.utility(weights, c["price"], c["rating"], c["ship_days"], False, prices)
    )
    return NextTurn(answer=_listing(cards[: view.list_length]))


def _substitute(view: Situation) -> NextTurn:
    thread = view.thread
    original = first(r"(syn_\d+)", thread.heard)
    call, cards = _search(thread, thread.heard, original)
    if not cards:
        return NextTurn([call] if thread.asked else []) if cards is None else NextTurn(answer={})
    if ranked := thread.results("catalog.rerank"):
        return NextTurn(answer={"recommended_product_ids": ranked[-1]})
    candidates = [card["product_id"] for card in cards]
    args = {"query": original, "candidate_product_ids": candidates, "top_k": view.list_length}
    return NextTurn([Call("catalog.rerank", args)])


def _fill_cart(view: Situation) -> NextTurn:
    thread = view.thread
    history = thread.rows("user.get_visit_history")
    if not history:
        return NextTurn([Call("user.get_visit_history", {})])

    def product_named(name: str) -> str:
        card = closest(name, history, lambda card: card["title"].rpartition(" ")[0]) or history[0]
        return str(card["product_id"])

    wish = re.split(r"I want \d|For the", thread.heard)[0]
    lines: dict[str, Row] = {product_named(name): {} for name in re.findall('"([^"]* [^"]* [^"]*)"', wish)}
    for quantity, name in re.findall(r'(\d) of the "([^"]*)"', thread.heard):
        lines.setdefault(product_named(name), {})["quantity"] = int(quantity)
    unopened = []
    for name, value in re.findall(r'For the "([^"]*)",[^"]*"([^"]*)"', thread.heard):
        product_id = product_named(name)
        variant = closest(value, thread.rows("catalog.get_variants", product_id=product_id), _variant_name)
        if variant:
            lines.setdefault(product_id, {})["variant_id"] = variant["variant_id"]
        else:
            unopened.append(Call("catalog.get_variants", {"product_id": product_id}))
    if unopened:
        return NextTurn(unopened)
    tried = [outcome["args"]["product_id"] for outcome in thread.outcomes if outcome["name"] == "cart.add"]
    return NextTurn(
        [Call("cart.add", {"product_id": p, **line}) for p, line in lines.items() if p not in tried], {}
    )


def _send_back(view: Situation) -> NextTurn:
    thread = view.thread
    order_id = first(r"(ord_\d+)", thread.heard)
    orders = thread.results("order.get_status")
    if not orders:
        return NextTurn([Call("order.get_status", {"order_id": order_id})] if order_id else [])
    order = orders[-1]
    line = closest(thread.quoted[0], order["lines"], lambda line: line["product_title"]) or order["lines"][0]
    answer = {"selected_order_id": order["order_id"], "selected_line_id": line["line_id"]}
    if wanted := first(r'(another ".*)', thread.heard):
        call, cards = _search(thread, wanted)
        if cards is None:
            return NextTurn([call])
        answer |= _listing(cards[:1])
    args = {"order_id": order["order_id"], "line_id": line["line_id"]}
    if order["days_since_purchase"] > line["window_days"]:
        return NextTurn([Call("return.check_eligibility", args)], answer)
    return NextTurn(
        [Call("return.initiate", {**args, "reason_code": "unwanted", "method": "pickup"})], answer
    )


def _track(view: Situation) -> NextTurn:
    thread = view.thread
    if order_id := first(r"(ord_\d+)", thread.heard):
        orders = thread.results("order.get_status")
        if not orders:
            return NextTurn([Call("order.get_status", {"order_id": order_id})])
        order = orders[-1]
    elif listed := thread.rows("order.list"):
        order = _order_described(thread, listed)
    else:
        return NextTurn([Call("order.list", {"days": 365})])
    return NextTurn(answer={"selected_order_id": order["order_id"], "order_status": order["status"]})


def _order_described(thread: Thread, newest_first: Sequence[Row]) -> Row:
    titles = [item["product_title"] for order in newest_first for item in order["items"]]
    title = closest(first('"([^"]*)"', thread.heard), titles, str)
    quantity = first(r" (\d) ", thread.heard)
    fitting = [
        order
        for order in newest_first
        for item in order["items"]
        if item["product_title"] == title and quantity in ("", str(item["qty"]))
    ] or list(newest_first)
    if "oldest" in thread.heard:
        fitting.reverse()
    place = max(position for position, word in enumerate(PLACES) if word in thread.heard)
    return fitting[min(place, len(fitting) - 1)]


def _look_up_rule(view: Situation) -> NextTurn:
    thread = view.thread
    subject = first('"([^"]*)"', thread.heard)
    if not thread.results("policy.search", query=subject):
        return NextTurn([Call("policy.search", {"query": subject, "top_k": 20})])
    texts = [rule["text"] for rule in thread.rows("policy.search", query=subject) if rule["title"] == subject]
    best = max(texts, key=lambda text: _conditions_met(text, thread.heard), default="")
    return NextTurn(answer={"policy_answer": first(r".* is (.*)\.$", best)})


def _assemble(view: Situation) -> NextTurn:
    """The cheapest product that was shown and fits, from each category."""
    thread = view.thread
    wish, *demands = re.split('"([^"]*)": ', thread.heard)
    wanted: dict[str, list[Constraint]] = {noun: [] for noun in re.findall('"([^"]*)"', wish)}
    for name, words in zip(demands[::2], demands[1::2], strict=True):
        if noun := closest(name, wanted, str):
            wanted[noun] += constraints_in(words)
    calls = [search_for(noun, constraints) for noun, constraints in wanted.items()]
    calls = [call for call in calls if not thread.results(call.name, **call.args)]
    if calls and thread.turns + 1 < view.turn_limit:
        return NextTurn(calls)
    cards, picks = thread.rows("catalog.search"), []
    for noun, constraints in wanted.items():
        if fitting := [card for card in cards if _fits(card, [Constraint("cat", "eq", noun), *constraints])]:
            picks.append(min(fitting, key=lambda card: card["price"]))
    return NextTurn(answer=_listing(picks))


def _search(thread: Thread, wish: str, query: str | None = None) -> tuple[Call, list[Row] | None]:
    """The search for `wish`, and those of its hits that fit, or None if it has not been made."""
    noun, constraints = first('"([^"]*)"', wish), constraints_in(wish)
    call = search_for(noun, constraints, query)
    if not thread.results(call.name, **call.args):
        return call, None
    hits = {card["product_id"]: card for card in thread.rows(call.name, **call.args)}
    return call, [card for card in hits.values() if _fits(card, constraints)]


def _fits(card: Row, constraints: Sequence[Constraint]) -> bool:
    values = {**card, **card["key_attrs"]}
    return card["stock_qty"] > 0 and all(wanted.allows(values.get(wanted.attr)) for wanted in constraints)


def _listing(cards: Sequence[Row]) -> Row:
    return {"recommended_product_ids": [card["product_id"] for card in cards]}


def _variant_name(variant: Row) -> str:
    return " ".join(filter(None, [variant["color"], variant["size"], *variant["attrs"].values()]))


def _conditions_met(rule: str, heard: str) -> int:
    met = 0
    for label, test in re.findall(r"(?:^If|, and) ([\w ]+?) is ([\w ]+)", rule):
        fact = first(rf'{label} is "?(\w+)', heard)
        if bracket := re.fullmatch(r"from (\d+) to (\d+)", test):
            met += fact.isdigit() and int(bracket[1]) <= int(fact) <= int(bracket[2])
        elif bound := first(r"(\d+)", test):
            met += fact.isdigit() and (int(fact) < int(bound)) == test.startswith("under")
        else:
            met += fact in test.split(" or ")
    return met


_PRODUCT_TOPICS = ", ".join(LABELS.values())
_SOLVERS: Mapping[str, tuple[Callable[[Situation], NextTurn], str]] = MappingProxyType(
    {
        "PD": (_discover, f"{_PRODUCT_TOPICS}, priorities"),
        "SUB": (_substitute, _PRODUCT_TOPICS),
        "CART": (_fill_cart, "quantities, variants"),
        "RETURN": (_send_back, "order number, replacement"),
        "STATUS": (_track, "order number"),
        "POLICY": (_look_up_rule, ", ".join(field.label for field in FIELDS)),
        "BUNDLE": (_assemble, f"{_PRODUCT_TOPICS}, budget"),
    }
)
