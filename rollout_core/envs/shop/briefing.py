"""The system message: all that a language model needs to know to play."""

import functools
from collections.abc import Sequence

from rollout_core.envs.shop.axes import ShopSettings
from rollout_core.envs.shop.constraints import NUMBER_FILTERS, TEXT_FILTERS
from rollout_core.envs.shop.tasks.base import Task
from rollout_core.envs.shop.tools import TOOLS

JOURNEY = "JOURNEY"

_FORMAT = """\
Reply with one JSON object and nothing else:
{"assistant_message": "text for the user", "tool_calls": [{"name": "order.list", "args": {"days": 7}}], \
"answer": {"env": "task name", "done": true}}
assistant_message is required. Send tool_calls only if you need any, and answer only to finish. An answer \
may also hold recommended_product_ids (a list), selected_order_id, selected_line_id, order_status and \
policy_answer. Recommend only products that a tool has shown you. Malformed JSON, or a failed call in the \
last turn, fails the episode. Fewer turns score higher.

The user may hold details back. Name topics (price, brand, priorities, quantity, variant, order, \
replacement...) to hear all about them; a general question gets one detail. Ask the user to repeat, and you \
get all that was said without typos."""

_TOOLS = "\n".join(
    [
        "Tools (? marks an optional argument):",
        *(f"{name}({', '.join(map(str, tool.parameters))}): {tool.summary}" for name, tool in TOOLS.items()),
        f"Search filters: {', '.join(TEXT_FILTERS)}; with _min or _max: {', '.join(NUMBER_FILTERS)}; "
        "in_stock (true). A product id as the query ranks by similarity to that product. A search may show a "
        "wrong product in place of a right one; repeating it shows what was hidden.",
    ]
)

_JOURNEY = (
    "The user makes several numbered requests, each with its own stock, cart, orders, rules and turn limit. "
    "Tools and answers apply to the request that the user named last; the user may break one off and come "
    "back to it. An answer with done false closes that request. done true ends the whole conversation, so "
    "keep it for the last. subgoal_answers, a list with an answer or null for each request in order, may "
    "answer several at once. The kinds of request:"
)


def briefing(kinds: Sequence[type[Task]], settings: ShopSettings) -> str:
    """For one kind of request, or for a journey through several."""
    return _briefing(tuple(kinds), settings.list_length, settings.turn_limit, settings.call_limit)


@functools.lru_cache
def _briefing(kinds: tuple[type[Task], ...], list_length: int, turn_limit: int, call_limit: int) -> str:
    kind = kinds[0] if len(kinds) == 1 else None
    lines = [f"You are the assistant of an online shop. Task: {kind.id if kind else JOURNEY}."]
    if kind is None:
        lines.append(_JOURNEY)
    lines += [f"{each.id}: {each.instructions.format(k=list_length)}" for each in kinds]
    lines.append(f"Turns per request: {turn_limit}. Tool calls per turn: {call_limit}.")
    return "\n\n".join(["\n".join(lines), _FORMAT, _TOOLS])
