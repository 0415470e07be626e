"""A made-up dump with the columns, nesting and amount of text of one that RAGEN saves."""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from benchmarks.prose import prose
from tests.support.dataproto_files import write_dataproto

_TAG = "GridWalk"
_GROUP_SIZE = 16
_MOST_TURNS = 5
_MOVES = ("North", "South", "West", "East")
_VOCABULARY = 49_152


class Size(NamedTuple):
    episodes: int
    tokens: int
    thought: int  # characters of reasoning in each turn
    extra_tensors: tuple[str, ...] = ()


DEFAULT = Size(512, 1244, 55)
HUGE = Size(4096, 6000, 1300, ("old_log_probs",))


def write_ragen_dump(path: Path, size: Size) -> None:
    random = Random(0)
    system, reminder = prose(random, 820), prose(random, 190)
    played = [
        _play(random, row // _GROUP_SIZE, system, reminder, size.thought) for row in range(size.episodes)
    ]
    messages, histories, metrics = (list(column) for column in zip(*played, strict=True))
    for start in range(0, size.episodes, _GROUP_SIZE):
        group = metrics[start : start + _GROUP_SIZE]
        for member in group:
            member[f"{_TAG}/pass@{_GROUP_SIZE}"] = max(other[f"{_TAG}/success"] for other in group)
    columns = {
        "env_ids": np.arange(size.episodes),
        "group_ids": np.arange(size.episodes) // _GROUP_SIZE,
        "messages_list": messages,
        "history": histories,
        "metrics": metrics,
    }
    means = {name: fmean(episode[name] for episode in metrics) for name in metrics[0]}
    scores = [sum(turn.get("reward", 0) for turn in history) for history in histories]
    meta = {"metrics": means | {"response_length": size.tokens / 10}}
    write_dataproto(path, _tensors(size, scores), columns, meta)


def _play(
    random: Random, problem: int, system: str, reminder: str, thought: int
) -> tuple[list[dict[str, str]], list[dict[str, Any]], dict[str, Any]]:
    """One episode's messages, history and metrics. The moves are chance, and so is success."""
    messages, history = [{"role": "system", "content": system}], list[dict[str, Any]]()
    state, preface, solved = _state(Random(problem)), "", False
    while not solved and len(history) < _MOST_TURNS:
        moves = random.choices(range(len(_MOVES)), k=random.randint(1, 2))
        solved = random.random() < 0.23
        reward = round(10.0 * solved - 0.1 * len(moves), 1)
        answer = " || ".join(_MOVES[move] for move in moves)
        parts = ["<think>", prose(random, thought), "</think><answer>", answer, "</answer>"]
        turn = len(history) + 1
        messages.append(
            {"role": "user", "content": f"{preface}\nTurn {turn}:\nState:\n{state}\n{reminder}\n"}
        )
        messages.append({"role": "assistant", "content": "".join(parts)})
        info = {"action_is_effective": random.random() < 0.8, "action_is_valid": True, "success": solved}
        history.append(
            {
                "state": state,
                "actions_left": 12 - 2 * turn,
                "actions": moves,
                "reward": reward,
                "info": info | {"raw_reward": 0.0},
                "llm_response": messages[-1]["content"],
                "llm_raw_response": "".join(parts),  # an equal text that the pickle stores again
            }
        )
        state, preface = _state(random), f"Reward:\n{reward}\n"
    metrics = {
        "success": float(solved),
        "num_actions": sum(len(turn["actions"]) for turn in history),
        "episodic_return": 0.0,
        "raw_reward": 0.0,
        "action_is_effective": fmean(turn["info"]["action_is_effective"] for turn in history),
        "action_is_valid": 1.0,
    }
    history.append({"state": state, "actions_left": 0})
    return messages, history, {f"{_TAG}/{name}": value for name, value in metrics.items()}


def _state(random: Random) -> str:
    grid = "\n".join("".join(random.choices("#_", k=6)) for _ in range(6))
    return f"{prose(random, 110)}\n{grid}"


def _tensors(size: Size, scores: Sequence[float]) -> dict[str, np.ndarray]:
    generator, shape = np.random.default_rng(0), (size.episodes, size.tokens)
    padding = generator.integers(0, size.tokens // 2, (size.episodes, 1))
    attended = (np.arange(size.tokens) >= padding).astype(np.int64)
    ids = generator.integers(1, _VOCABULARY, shape) * attended
    rewards = np.zeros_like(ids[:, 1:], np.float32)
    rewards[:, -1] = scores
    return {
        "input_ids": ids,
        "attention_mask": attended,
        "position_ids": attended.cumsum(axis=1),
        "responses": ids[:, 1:],
        "loss_mask": attended[:, 1:].astype(np.float32),
        "rm_scores": rewards,
        "original_rm_scores": rewards,
    } | {name: -generator.random(rewards.shape, np.float32) for name in size.extra_tensors}
