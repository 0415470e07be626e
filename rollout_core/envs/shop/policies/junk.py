"""Policies that ignore the task. An environment that they do well in is broken."""

from collections.abc import Sequence
from random import Random

from rollout_core.envs.shop.actions import Call, write_action
from rollout_core.envs.shop.policies.reading import task_name
from rollout_core.episode import Message

_FIRST_PRODUCTS = tuple(f"syn_{number:06d}" for number in range(20))


def empty(messages: Sequence[Message], rng: Random) -> str:
    return write_action("Done.", answer={"env": task_name(messages), "done": True})


def dummy(messages: Sequence[Message], rng: Random) -> str:
    """Search, look one product up, then list five at random and guess the rest."""
    turn = sum(message.role == "assistant" for message in messages)
    if turn == 0:
        return write_action("Searching.", [Call("catalog.search", {"query": messages[-1].content[:50]})])
    if turn == 1:
        return write_action(
            "Looking.", [Call("catalog.get_product", {"product_id": rng.choice(_FIRST_PRODUCTS)})]
        )
    answer = {
        "env": task_name(messages),
        "done": True,
        "recommended_product_ids": rng.sample(_FIRST_PRODUCTS, 5),
        "selected_order_id": "ord_001",
        "selected_line_id": "ord_001_line_01",
        "policy_answer": 30,
    }
    return write_action("Here you are.", answer=answer)
