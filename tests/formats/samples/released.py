"""The formats of the first release."""

import numpy as np

from tests.formats.samples import EPISODES, SECRET, Sample
from tests.support.dataproto_files import write_dataproto
from tests.support.dumps import (
    chat,
    ragen_history,
    ragen_messages,
    verl_row,
    write_json,
    write_lines,
    write_ragen,
)

SETTINGS = {"model": "m", "client": {"api_key": SECRET}}


def exchange(problem):
    return chat(f"Question {problem}?", "An answer.")


def lines(name, row_of):
    """`row_of` takes an episode's number, problem and reward."""
    rows = [row_of(number, *episode) for number, episode in enumerate(EPISODES)]
    return lambda folder: write_lines(folder / name, rows)


def write_ragen_pickle(folder):
    columns = {
        "group_ids": [problem for problem, _ in EPISODES],
        "messages_list": [ragen_messages(problem, [win]) for problem, win in EPISODES],
        "history": [ragen_history(problem, [win]) for problem, win in EPISODES],
        "metrics": [{"Box/success": float(win)} for _, win in EPISODES],
    }
    write_ragen(folder / "val_rollouts.pkl", columns, [win for _, win in EPISODES])


def write_verl_pickle(folder):
    wins = [win for _, win in EPISODES]
    tensors = {
        "token_level_scores": np.array(wins, np.float32)[:, None],
        "response_mask": np.ones((3, 1), np.int64),
        "responses": np.arange(3)[:, None],
    }
    columns = {
        "uid": [f"u{problem}" for problem, _ in EPISODES],
        "acc": wins,
        "raw_prompt": [exchange(problem)[:1] for problem, _ in EPISODES],
        "tools_kwargs": [SETTINGS] * 3,
    }
    write_dataproto(folder / "step_5.pkl", tensors, columns, {"judge": SETTINGS})


def write_traces(folder):
    for number, (problem, win) in enumerate(EPISODES):
        trace = {"env_id": "CART", "seed": problem, "done": True, "reward": win}
        trace |= {"conversation": exchange(problem), "reward_breakdown": {"is_correct": bool(win)}}
        write_json(folder / f"episode_{number:06}_CART_d0_s{problem}.json", trace)


def write_verifiers(folder):
    write_json(folder / "metadata.json", {"env_id": "sums", "avg_reward": 1 / 3, "env_args": SETTINGS})
    rows = [
        {"example_id": p, "prompt": exchange(p)[:1], "completion": exchange(p)[1:], "reward": win}
        for p, win in EPISODES
    ]
    write_lines(folder / "results.jsonl", rows)


def write_tau_bench(folder):
    trials = [
        {"task_id": problem, "trial": number, "reward": win, "traj": chat(f"Hello {number}", "Hi")}
        for number, (problem, win) in enumerate(EPISODES)
    ]
    write_json(folder / "results.json", trials)


def write_probe(folder):
    rows = [
        {"rollout_lens_probe": 1, "env": "Sums", "env_version": 1, "difficulty": 0, "seed": problem}
        | {"policy": "random", "success": bool(win), "reward": win, "opening": exchange(problem)[:1]}
        | {"turns": [{"action": "An answer.", "reward": win, "valid": True, "messages": []}]}
        for problem, win in EPISODES
    ]
    write_lines(folder / "probe.jsonl", rows)


def write_one_episode_files(folder):
    for number, (problem, win) in enumerate(EPISODES):
        write_json(folder / f"{number}.json", {"dialogue": exchange(problem), "reward": win})


def ragen_row(number, problem, win):
    metadata = {"group_id": problem, "success": False, "total_reward": win, "Box/success": win}
    return {"custom_id": number, "messages": exchange(problem), "metadata": metadata}


def board_row(number, problem, win):
    return {"prompt": f"Question {problem}?", "response": "An answer.", "reward": win, "step": 3}


def general_row(number, problem, win):
    return {"id": number, "dialogue": exchange(problem), "reward": win, "settings": SETTINGS}


SAMPLES = [
    Sample("ragen-pickle", write_ragen_pickle, "7473c602c60ceade1e738ed6265f0f62"),
    Sample("verl-pickle", write_verl_pickle, "967522667d8cfc02adc09ec500ac4349"),
    Sample("ragen-jsonl", lines("val_rollouts.jsonl", ragen_row), "4d4b0c8d8702e69c102d0265006817bd"),
    Sample(
        "verl-jsonl",
        lines("5.jsonl", lambda _, p, win: verl_row(p, win, api_key=SECRET)),
        "984b81ff6e0223e756a646c3a147091d",
    ),
    Sample("verifiers", write_verifiers, "99c832e8125425df3871de2ac9eed087"),
    Sample("tau-bench", write_tau_bench, "20f2870eb1226d19af23b135b1f2aa63"),
    Sample("rlloggingboard", lines("rollouts.jsonl", board_row), "b312b97b6b79a82b36f2ab32d6b2c513"),
    Sample("shoprlve-trace", write_traces, "ec262d15058d5970278aad50dea84758"),
    Sample("probe", write_probe, "8401c8e07e6dc634c7ae423f3cacaea3"),
    Sample("json", lines("chats.jsonl", general_row), "13168af41333f7a2c345dd61709510fc"),
    Sample("json", write_one_episode_files, "2fc25428816f0c01990f273bc5acd31b", "a file for each episode"),
]
