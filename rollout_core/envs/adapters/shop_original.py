"""An installed copy of ShopRLVE, or of EcomRLVE as it was later named. It has no oracle."""

import importlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any

from rollout_core.envs import shop
from rollout_core.envs.checked import plain
from rollout_core.envs.protocol import Axis, EnvSpec, StepResult
from rollout_core.envs.shop.actions import action_with_calls
from rollout_core.episode import Message, ToolCall

CLASSES = {"shop_rlve": "ShopRLVEEnv", "ecom_rlve": "EcomRLVEEnv"}
_CATALOG_SEED = 42
_FIRST_PRODUCTS = tuple(f"syn_{number:06d}" for number in range(20))
_REWARD_PARTS = ("r_task", "r_eff", "r_hall")
_GOAL_FIELDS = ("target_product_ids", "constraints", "persona_weights", "extra")
# The original leaves the prompt to the trainer.
_INSTRUCTION = (
    'You are a shop assistant. Reply with one JSON object: {"assistant_message": text, "tool_calls": '
    '[{"name": ..., "args": {...}}], "answer": {"env": ..., "done": true}}. Leave out "answer" until you '
    "finish. It may hold recommended_product_ids, selected_order_id, selected_line_id and policy_answer.\n"
    "Tools: catalog.search(query, filters, top_k), catalog.rerank(query, candidate_product_ids), "
    "catalog.get_product(product_id), catalog.get_variants(product_id), cart.view(), "
    "cart.add(product_id, variant_id, quantity), cart.remove(line_id), cart.set_quantity(line_id, quantity), "
    "order.list(days), order.get_status(order_id), order.checkout(shipping_address_id, payment_method_id), "
    "return.check_eligibility(order_id, line_id), return.initiate(order_id, line_id, reason_code, method), "
    "return.exchange(order_id, line_id, new_product_id), policy.search(query)."
)
# The older package lacks these.
_LATER_TOOLS = (
    " Also user.get_visit_history(), which lists the products that the user has viewed, and datetime.now()."
)


def load_specs(package: str) -> list[EnvSpec]:
    env_class = getattr(importlib.import_module(f"{package}.server.openenv"), CLASSES[package])
    if package == "ecom_rlve":
        # Otherwise each user reply waits up to 30 s for a local Ollama server.
        backend = importlib.import_module(f"{package}.simulator.llm_backend")
        vars(backend)["_ollama_generate"] = lambda *args, **kwargs: None
    map_difficulty = importlib.import_module(f"{package}.difficulty.mapping").map_difficulty
    # No bounds: its episodes cannot take overrides. No formulas: they differ between its versions.
    axes = [
        Axis(name=axis.name, at=partial(_axis_value, map_difficulty, axis.name), governs=axis.governs)
        for axis in shop.AXES
    ]
    instruction = _INSTRUCTION + _LATER_TOOLS * (package == "ecom_rlve")
    specs = []
    for env_id in importlib.import_module(f"{package}.training.collections").COLLECTIONS["C8"]:
        first = EnvSpec(
            id=f"{package}/{env_id}",
            make=partial(OriginalShop, env_class, env_id, _INSTRUCTION),
            description=f"{env_id} as the installed {package} plays it.",
            axes=axes,
            policies={"empty": partial(_finish, env_id), "random": partial(_guess, env_id)},
            action_with_calls=action_with_calls,
        )
        make = partial(OriginalShop, env_class, env_id, instruction)
        specs.append(replace(first, make=make, version=2, earlier=[first]))
    return specs


class OriginalShop:
    def __init__(self, env_class: Any, env_id: str, instruction: str) -> None:
        # The key keeps it from loading an embedding model from a hub.
        self._env = env_class(collection="C8", config={"embedding_debug": True}, seed=_CATALOG_SEED)
        # Otherwise every episode writes a file under debug_dumps/.
        self._env.dump_dir = ""
        self._env_id = env_id
        self._instruction = Message("system", instruction)

    def reset(self, *, seed: int, difficulty: int, axes: Mapping[str, float]) -> Sequence[Message]:
        observation = self._env.reset(env_id=self._env_id, difficulty=difficulty, seed=seed)
        self._shown = self._calls_shown = 0
        return self._instruction, *self._user_messages(observation)

    def step(self, action: str) -> StepResult:
        observation, reward, done, info = self._env.step(action)
        # The last observation holds no tool results, but the trace does.
        calls = (
            self._env.get_episode_trace()["tool_results_history"][self._calls_shown :]
            if done
            else observation.tool_results
        )
        self._calls_shown += len(calls)
        # Leaving out each call's duration keeps equal episodes equal.
        results = [
            Message("tool", _json({key: call.get(key) for key in ("name", "result", "error")}))
            for call in calls
        ]
        reason, breakdown = info.get("termination_reason"), info.get("reward_breakdown") or {}
        return StepResult(
            messages=(*results, *self._user_messages(observation)),
            reward=reward,
            terminated=done and reason != "t_max",
            truncated=done and reason == "t_max",
            success=info.get("is_correct") if done else None,
            valid=reason != "format_invalid",
            tool_calls=[ToolCall(str(call["name"]), _json(call["args"])) for call in calls],
            reason=reason,
            parts={name: breakdown[name] for name in _REWARD_PARTS if name in breakdown},
        )

    def goal(self) -> Mapping[str, Any]:
        goal = self._env.get_episode_state().hidden_goal
        return {name: getattr(goal, name) for name in _GOAL_FIELDS if hasattr(goal, name)}

    def close(self) -> None:
        self._env.close()

    def _user_messages(self, observation: Any) -> list[Message]:
        fresh, self._shown = observation.conversation[self._shown :], len(observation.conversation)
        return [Message("user", entry["content"]) for entry in fresh if entry["role"] == "user"]


def _json(value: Any) -> str:
    """Its product cards are built from sets, so the order of their keys differs between processes."""
    return json.dumps(plain(value), sort_keys=True)


def _axis_value(map_difficulty: Any, name: str, difficulty: int) -> float:
    value: float = map_difficulty(difficulty).as_dict()[name]
    return value


def _finish(env_id: str, messages: Sequence[Message], rng: Random, **answer: object) -> str:
    return json.dumps({"assistant_message": "Done.", "answer": {"env": env_id, "done": True, **answer}})


def _guess(env_id: str, messages: Sequence[Message], rng: Random) -> str:
    """The original's dummy agent: a search, one look-up, then a guess."""
    calls = [
        {"name": "catalog.search", "args": {"query": messages[1].content[:50]}},
        {"name": "catalog.get_product", "args": {"product_id": rng.choice(_FIRST_PRODUCTS)}},
    ]
    turn = sum(message.role == "assistant" for message in messages)
    if turn < len(calls):
        return json.dumps({"assistant_message": "One moment.", "tool_calls": [calls[turn]]})
    return _finish(
        env_id,
        messages,
        rng,
        recommended_product_ids=rng.sample(_FIRST_PRODUCTS, 5),
        selected_order_id="ord_001",
        selected_line_id="ord_001_line_01",
        policy_answer=30,
    )
