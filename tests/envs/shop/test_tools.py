from collections import Counter
from statistics import fmean, median

import pytest

from rollout_core.envs.shop import words
from rollout_core.envs.shop.catalog import standard_catalog
from tests.envs.shop.playing import Game, first_game


@pytest.fixture
def shop():
    """An episode that leaves the catalog as it is, with turns to spare."""
    return Game("POLICY", T_max=1000)


@pytest.fixture
def product():
    return next(product for product in standard_catalog().products if product.stock_qty == 20)


def ids(cards):
    return [card["product_id"] for card in cards]


def test_the_catalog_has_its_stated_shape():
    catalog = standard_catalog()
    departments = Counter(cat.split("/")[0] for cat in {product.cat for product in catalog.products})
    assert departments == {"electronics": 16, "home": 8, "clothing": 6, "sports": 4, "beauty": 4, "toys": 2}
    assert len(catalog.by_noun) == 40
    assert len({product.title for product in catalog.products}) == 1000
    assert 870 < len(catalog.available) < 930
    assert 17 < median(product.price for product in catalog.products) < 23
    assert fmean(product.ship_days for product in catalog.products) == pytest.approx(1 / 0.3, abs=0.3)
    assert fmean(product.rating_count for product in catalog.products) == pytest.approx(150, abs=2)


def test_every_project_category_is_in_the_catalog():
    """None of ShopRLVE's was."""
    assert [len(set(nouns) & set(standard_catalog().by_noun)) for _, nouns in words.PROJECTS] == [12] * 5


def test_a_title_finds_its_product_first(shop):
    """ShopRLVE's search ranked by random vectors, and raised for a large top_k."""
    for product in standard_catalog().products[::5]:
        assert shop.result("catalog.search", query=product.title)[0]["product_id"] == product.id
    assert len(shop.result("catalog.search", query="electronics", top_k=500)) == 200


def test_search_reads_plurals_and_finds_nothing_for_nonsense(shop):
    cards = shop.result("catalog.search", query="Any KETTLES?", top_k=10)
    assert [card["key_attrs"]["cat"] for card in cards] == ["home/kitchen/kettle"] * 10
    assert shop.result("catalog.search", query="zzyzx") == []


@pytest.mark.parametrize("cat", ["Power", "electronics/power"])
def test_filters_find_all_that_fit_and_nothing_else(shop, cat):
    filters = {"cat": cat, "wattage_min": 30, "price_max": 25, "in_stock": True, "mood": "ignored"}
    fitting = [
        p.id for p in standard_catalog().available if p.attrs.get("wattage", 0) >= 30 and p.price <= 25
    ]
    assert len(fitting) > 5
    assert sorted(ids(shop.result("catalog.search", query="", filters=filters, top_k=100))) == fitting


def test_a_second_search_shows_what_the_first_one_hid():
    def searches(eps_rank):
        game = Game("BUNDLE", eps_rank=eps_rank)
        return [ids(game.result("catalog.search", query="black")) for _ in range(2)]

    (clean, _), (first, second) = searches(0), searches(1)
    assert first[0] == clean[0]
    assert len(set(first) & set(clean)) < 10
    assert second == clean


def test_p_oos_is_the_share_that_sells_out():
    cards = Game("BUNDLE", p_oos=0.5, top_k=500).result("catalog.search", query="electronics", top_k=500)
    assert fmean(card["stock_qty"] == 0 for card in cards) == pytest.approx(0.55, abs=0.07)


def test_rerank_orders_known_ids_by_similarity(shop):
    kettle, rug = (standard_catalog().by_noun[noun][0].id for noun in ("kettle", "rug"))
    candidates = [kettle, "nothing", rug]
    assert shop.result("catalog.rerank", query="rug", candidate_product_ids=candidates) == [rug, kettle]
    assert shop.result("catalog.rerank", query=kettle, candidate_product_ids=candidates, top_k=1) == [kettle]


def test_products_and_variants(shop, product):
    assert shop.result("catalog.get_product", product_id=product.id)["title"] == product.title
    assert shop.result("catalog.get_product", product_id="nothing") is None
    assert shop.result("catalog.get_variants", product_id="nothing") == []
    variants = shop.result("catalog.get_variants", product_id=product.id)
    assert 2 <= len({variant["color"] for variant in variants}) == len(variants) <= 4


def test_the_cart_merges_changes_and_checks_out(shop, product):
    variant = shop.result("catalog.get_variants", product_id=product.id)[0]
    shop.result("cart.add", product_id=product.id)
    shop.result("cart.add", product_id=product.id, variant_id=variant["variant_id"])
    cart = shop.result("cart.add", product_id=product.id, quantity=2)
    assert [line["qty"] for line in cart["lines"]] == [3, 1]
    assert cart["total_price"] == pytest.approx(4 * product.price + variant["price_delta"])
    assert "only 20" in shop.call("cart.set_quantity", line_id="line_001", quantity=20)["error"]
    assert "no such variant" in shop.call("cart.add", product_id=product.id, variant_id="other")["error"]
    assert shop.result("cart.set_quantity", line_id="line_002", quantity=0)["total_items"] == 3

    order = shop.result("order.checkout", shipping_address_id="here", payment_method_id="cash")
    assert (order["status"], order["lines"][0]["qty"], order["shipping_address_id"]) == (
        "CONFIRMED",
        3,
        "here",
    )
    assert shop.result("cart.view")["lines"] == []
    assert [listed["order_id"] for listed in shop.result("order.list")] == [order["order_id"]]


def test_orders_are_listed_from_the_newest_within_the_days_asked():
    game = Game("STATUS", H_orders=30)
    everything = game.result("order.list", days=365)
    dates = [order["order_date"] for order in everything]
    assert [order["order_id"] for order in everything] == [f"ord_{n:03d}" for n in range(1, 31)]
    assert dates == sorted(dates, reverse=True)
    assert game.result("order.list") == [order for order in everything if order["order_date"] >= "2025-02-10"]


def test_a_line_goes_back_once():
    game = first_game("RETURN", lambda goal: goal["eligible"], T_max=10)
    line = {"order_id": game.goal["selected_order_id"], "line_id": game.goal["selected_line_id"]}
    assert "reason_code" in game.call("return.initiate", **line, reason_code="x", method="mail")["error"]
    assert "method" in game.call("return.initiate", **line, reason_code="late", method="x")["error"]
    started = game.result("return.initiate", **line, reason_code="late", method="mail")
    assert (started["fee"], bool(started["label_url"])) == (5.99, True)
    assert "already" in game.result("return.check_eligibility", **line)["ineligible_reason"]


def test_policy_search_scores_whole_words_above_parts_of_words(shop):
    rules = shop.result("policy.search", query="restocking zzyzx", top_k=20)
    assert [rule["score"] for rule in rules] == [0.5] * 8
    assert [rule["score"] for rule in shop.result("policy.search", query="restock", top_k=20)] == [0.8] * 8
    assert shop.result("policy.search", query="zzyzx") == []


@pytest.mark.parametrize(
    ("name", "args", "error"),
    [
        ("catalog.search", {}, "query is missing"),
        ("catalog.search", {"query": 3}, "query must be text"),
        ("catalog.search", {"query": "", "top_k": 501}, "top_k must lie between 1 and 500"),
        ("catalog.search", {"query": "", "top_k": True}, "top_k must be a whole number"),
        ("catalog.search", {"query": "", "filters": {"price_max": "9"}}, "price_max must be a number"),
        ("catalog.rerank", {"query": "", "candidate_product_ids": []}, "one product id or more"),
        ("cart.view", {"all": True}, "has no argument all"),
        ("cart.add", {"product_id": "nothing"}, "no such product"),
        ("cart.remove", {"line_id": "line_001"}, "no such line"),
        ("order.get_status", {"order_id": "ord_001"}, "no such order"),
        ("order.checkout", {"shipping_address_id": "a", "payment_method_id": "b"}, "cart is empty"),
        ("cart.empty", {}, "no such tool"),
    ],
)
def test_refusals_say_why(shop, name, args, error):
    outcome = shop.call(name, **args)
    assert outcome["result"] is None
    assert error in outcome["error"]
