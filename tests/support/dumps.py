"""Small dumps in each format, written by our own code."""

import json

import numpy as np

from tests.support.dataproto_files import write_dataproto


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=1))
    return path


def verl_row(problem, score, **more):
    return {
        "input": f"user\nQuestion {problem}?\nassistant\n",
        "output": "An answer.",
        "score": score,
        **more,
    }


def write_scores(path, scores, **more):
    """A verl dump. `scores` has, for each problem, a score or a list with one for each rollout."""
    groups = [group if isinstance(group, list) else [group] for group in scores]
    return write_lines(
        path, [verl_row(p, score, **more) for p, group in enumerate(groups) for score in group]
    )


def chat(*texts):
    """Messages that alternate, beginning with the user's."""
    return [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(texts)]


def ragen_messages(problem, rewards, instruction="Push the box."):
    messages = [{"role": "system", "content": instruction}]
    for turn in range(len(rewards)):
        earned = f"Reward:\n{rewards[turn - 1]}\n" if turn else ""
        messages += chat(
            f"{earned}\nTurn {turn + 1}:\nState:\nboard {problem}.{turn}\n", f"<answer>{turn}</answer>"
        )
    return messages


def ragen_history(problem, rewards):
    played = [
        {
            "state": f"board {problem}.{turn}",
            "llm_response": f"<answer>{turn}</answer>",
            "actions": [turn],
            "reward": reward,
            "info": {"action_is_valid": True},
        }
        for turn, reward in enumerate(rewards)
    ]
    return [*played, {"state": f"board {problem}.end"}]


def write_ragen(path, columns, scores, metrics=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    rm_scores = np.array([[0, score] for score in scores], dtype=np.float32)
    write_dataproto(path, {"rm_scores": rm_scores}, columns, {"metrics": metrics or {}})
    return path


def write_old_ragen(path, scores, metrics, instructions=None, group_size=2):
    """A dump from before `history` and `metrics` were saved."""
    groups = [row // group_size for row in range(len(scores))]
    instructions = instructions or ["Push the box."] * len(scores)
    messages = [ragen_messages(group, [0], text) for group, text in zip(groups, instructions, strict=True)]
    return write_ragen(path, {"group_ids": groups, "messages_list": messages}, scores, metrics)


def sample_dumps(folder):
    """One dump for each format. In each, one problem is solved and then failed, and another is failed."""
    problems, wins = [0, 0, 1], [1, 0, 0]
    rows = list(enumerate(zip(problems, wins, strict=True)))
    exchange = [chat(f"Question {problem}?", "An answer.") for problem in problems]
    write_ragen(
        folder / "ragen.pkl",
        {
            "group_ids": problems,
            "messages_list": [ragen_messages(problem, [win]) for _, (problem, win) in rows],
            "history": [ragen_history(problem, [win]) for _, (problem, win) in rows],
            "metrics": [{"Box/success": float(win)} for win in wins],
        },
        wins,
    )
    write_dataproto(
        folder / "verl.dp",
        {
            "token_level_scores": np.array(wins, np.float32)[:, None],
            "response_mask": np.ones((3, 1), np.int64),
        },
        {"uid": [f"u{p}" for p in problems], "acc": wins, "raw_prompt": [turns[:1] for turns in exchange]},
        {},
    )
    for i, (problem, win) in rows:
        trace = {"env_id": "CART", "seed": problem, "done": True, "reward": win, "conversation": exchange[i]}
        write_json(
            folder / "traces" / f"episode_{i:06}_CART_d0_s{problem}.json",
            trace | {"reward_breakdown": {"is_correct": bool(win)}},
        )
    lines = {
        "ragen-jsonl": [
            {
                "custom_id": i,
                "messages": exchange[i],
                "metadata": {"group_id": p, "success": False, "total_reward": w, "Box/success": w},
            }
            for i, (p, w) in rows
        ],
        "verl-jsonl": [verl_row(p, w) for _, (p, w) in rows],
        "verifiers": [
            {"example_id": p, "prompt": exchange[i][:1], "completion": exchange[i][1:], "reward": w}
            for i, (p, w) in rows
        ],
        "rlloggingboard": [
            {"prompt": f"Question {p}?", "response": "An answer.", "reward": w, "step": 3}
            for _, (p, w) in rows
        ],
        "json": [{"id": i, "dialogue": exchange[i], "reward": w} for i, (_, w) in rows],
    }
    trials = [{"task_id": p, "trial": i, "reward": w, "traj": chat(f"Hello {i}", "Hi")} for i, (p, w) in rows]
    return {
        "ragen-pickle": folder / "ragen.pkl",
        "verl-pickle": folder / "verl.dp",
        "shoprlve-trace": folder / "traces",
        "tau-bench": write_json(folder / "tau.json", trials),
        **{name: write_lines(folder / f"{name}.jsonl", content) for name, content in lines.items()},
    }
