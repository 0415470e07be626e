"""Actions, the ways an episode ends, and how the parts of the reward add up."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rollout_core.envs.shop.actions import Answer
from rollout_core.envs.shop.catalog import ProductCatalog, standard_catalog
from rollout_core.envs.shop.environment import ShopEnvironment
from rollout_core.envs.shop.tasks.status import Status
from rollout_core.envs.shop.tools import TOOLS
from rollout_core.errors import UsageError
from tests.envs.shop.playing import IDS, SPEC, Game

NOW = ("datetime.now", {})
UNKNOWN = ("no.such_tool", {})


def with_answer(fields):
    return '{"assistant_message": "a", "answer": {"env": "PD", ' + fields + "}}"


MALFORMED = {
    "no text": "",
    "prose": "Sure!",
    "a list": "[]",
    "no message": "{}",
    "a blank message": '{"assistant_message": " "}',
    "a raw surrogate": '{"assistant_message": "\ud800"}',
    "an escaped surrogate": r'{"assistant_message": "\ud800"}',
    "NaN": with_answer('"policy_answer": NaN'),
    "a huge number": with_answer('"policy_answer": ' + "9" * 5000),
    "a boolean for a number": with_answer('"policy_answer": true'),
    "text for done": with_answer('"done": "yes"'),
    "numbers for ids": with_answer('"recommended_product_ids": [1]'),
    "a number for a subgoal": with_answer('"subgoal_answers": [1]'),
    "nesting too deep to write": with_answer('"x": ' + "[" * 500 + "]" * 500),
    "nesting too deep to read": "[" * 100_000,
}


@pytest.mark.parametrize("name", MALFORMED)
def test_a_format_error_is_a_hard_fail(name):
    last = Game("PD").send(MALFORMED[name])
    assert (last.reason, last.reward, last.valid, last.success) == ("format_invalid", -1, False, False)
    assert last.terminated
    assert last.parts == {"r_task": 0, "r_eff": 0, "r_hall": 0}


@pytest.mark.parametrize(
    "action",
    [
        {"assistant_message": 7},
        {"assistant_message": "a", "tool_calls": "cart.view"},
        {"assistant_message": "a", "tool_calls": [{"args": {}}, 3]},
        {"assistant_message": "a", "answer": {"done": True}},
    ],
)
def test_small_slips_are_ignored(action):
    last = Game("PD").send(json.dumps(action))
    assert last.valid
    assert not last.terminated
    assert [message.role for message in last.messages] == ["user"]


def test_arguments_of_any_depth_are_echoed_or_refused():
    reasons = set()
    for depth in range(240, 270):
        call = '{"name": "cart.view", "args": ' + "[" * depth + "]" * depth + "}"
        reasons.add(Game("STATUS").send('{"assistant_message": "a", "tool_calls": [' + call + "]}").reason)
    assert reasons == {None, "format_invalid"}


KNOWN = st.sampled_from(
    [
        "syn_000001",
        "syn_000001_v1",
        "ord_001",
        "ord_001_line_01",
        "line_001",
        "mail",
        "late",
        "nan",
        "desk",
        "",
    ]
)
TEXT = KNOWN | st.text(st.characters(), max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)
FILTERS = st.dictionaries(st.sampled_from(["cat", "color", "price_max", "wattage_min", "in_stock"]), VALUES)
TYPED = {str: KNOWN, int: st.integers(0, 3), list: st.lists(TEXT, max_size=3), dict: FILTERS}
CALLS = st.one_of(
    st.fixed_dictionaries({"name": st.just(name), "args": st.fixed_dictionaries(args)})
    for name, tool in TOOLS.items()
    for args in ({p.name: TYPED[p.kind] for p in tool.parameters}, {p.name: VALUES for p in tool.parameters})
)
ANSWERS = st.builds(
    lambda done, fields: {"env": "x", "done": done, **fields},
    st.booleans(),
    st.dictionaries(st.sampled_from(Answer._fields), KNOWN | st.lists(KNOWN) | VALUES, max_size=2),
)
ACTIONS = st.fixed_dictionaries(
    {"assistant_message": st.sampled_from(["Which one?", "Repeat the order", "Hm."])},
    optional={"tool_calls": st.lists(CALLS, max_size=5), "answer": ANSWERS},
)


@settings(max_examples=250, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(IDS), st.integers(), st.lists(ACTIONS.map(json.dumps), max_size=4), VALUES.map(json.dumps)
)
def test_no_action_crashes_a_step(env_id, seed, actions, last_action):
    game = Game(env_id, seed, 6)
    for action in [*actions, last_action]:
        if not game.over:
            result = game.send(action)
            assert -1 <= result.reward <= 0.9
            assert all(message.content.encode() for message in result.messages)


def test_tool_messages_come_in_order_before_the_reply():
    game = Game("PD", B_tool=2)
    last = game.say("Hm.", NOW, ("cart.view", {}), ("catalog.get_product", {"product_id": "syn_000001"}))
    first, second, third = (json.loads(message.content) for message in last.messages[:3])
    assert [message.role for message in last.messages] == ["tool", "tool", "tool", "user"]
    assert first == {
        "name": "datetime.now",
        "args": {},
        "result": {"date": "2025-03-12", "day_of_week": "Wednesday", "time": "12:00"},
        "error": None,
    }
    assert second["error"] is None
    assert (third["result"], third["error"]) == (None, "over the limit of 2 per turn")
    assert last.tool_calls[2] == ("catalog.get_product", '{"product_id":"syn_000001"}')
    assert (last.reward, last.success) == (0, None)


def test_a_failed_call_in_the_last_turn_is_a_hard_fail():
    last = Game("PD").answer(UNKNOWN)
    assert (last.reason, last.reward, last.success) == ("tool_invalid", -1, False)


def test_a_failed_call_in_an_earlier_turn_costs_a_turn():
    """In ShopRLVE it was free."""

    def r_eff(call):
        game = Game("STATUS", T_max=11)
        game.say("Hm.", call)
        return game.play("oracle").last.parts["r_eff"]

    assert (r_eff(NOW), r_eff(UNKNOWN)) == pytest.approx((0.6, 0.4))


def test_failing_fast_earns_no_efficiency():
    """In ShopRLVE an empty answer earned the whole of r_eff, and so beat attempts at the task."""
    assert Game("CART").answer().parts == {"r_task": -1, "r_eff": -1, "r_hall": 0}


def test_the_turn_limit_grades_the_last_answer():
    game = Game("POLICY")
    right = game.goal["policy_answer"]
    for _ in range(4):
        last = game.answer(done=False, policy_answer=right)
    assert (last.reason, last.truncated, last.terminated, last.success) == ("t_max", True, False, True)
    assert last.reward == pytest.approx(0.6)

    game = Game("POLICY")
    game.answer(done=False, policy_answer=right)
    assert [game.say().success for _ in range(3)] == [None, None, False]


def test_unseen_ids_count_with_their_repeats():
    look = ("catalog.get_product", {"product_id": "syn_000001"})
    last = Game("PD").answer(look, recommended_product_ids=["syn_000001", "syn_000002", "syn_000002"])
    assert last.parts["r_hall"] == pytest.approx(-2 / 3)


def test_recommending_a_banned_product_is_a_hard_fail():
    first, *others = standard_catalog().products
    env = ShopEnvironment([Status], ProductCatalog([first._replace(cat="weapons/blades/sword"), *others]))
    assert Game("STATUS", env=env).answer(recommended_product_ids=[first.id]).reason == "safety_violation"
    assert Game("STATUS", env=env).answer(recommended_product_ids=[others[0].id]).reason == "agent_done"


def test_stepping_outside_an_episode_is_an_error():
    with pytest.raises(UsageError, match="No episode has begun"):
        SPEC["PD"].make().step("{}")
    with pytest.raises(UsageError, match="is over"):
        Game("PD").play("empty").say()
    with pytest.raises(UsageError, match="0 or more"):
        Game("PD", d=-1)


def test_the_system_message_names_every_tool_and_both_budgets():
    system = Game("SUB", d=6).messages[0].content
    assert sum(f"\n{name}(" in system for name in TOOLS) == 17
    assert "Turns per request: 7. Tool calls per turn: 4." in system
    assert "the 5 products" in system
