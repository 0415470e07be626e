"""Rows and files in the shapes that other trainers write."""

import json
import pickle
import zipfile
from statistics import fmean, stdev

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.dumps import chat

ANSWER = "An answer."
CALL = {"id": "c", "type": "function", "function": {"name": "calc", "arguments": '{"expr": "2*3"}'}}
# The middle of a response in ChatML: a call, its result, and the header of the next turn.
WRITTEN_CALL = (
    'Let me see.\n<tool_call>\n{"name": "calc", "arguments": {"expr": "2*3"}}\n</tool_call><|im_end|>\n'
    "<|im_start|>user\n<tool_response>\n6\n</tool_response><|im_end|>\n<|im_start|>assistant\n"
)


def question(problem):
    return f"Question {problem}?"


def templated(problem):
    return f"<|im_start|>user\n{question(problem)}<|im_end|>\n<|im_start|>assistant\n"


def tool_chat(problem):
    return [
        *chat(question(problem)),
        {"role": "assistant", "content": "Let me see.", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c", "content": "6"},
        {"role": "assistant", "content": ANSWER},
    ]


def write_parquet(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [{name: _sorted_within(value) for name, value in row.items()} for row in rows]
    pq.write_table(pa.Table.from_pylist(rows), path)
    return path


def _sorted_within(value):
    """Older Arrow sorts a struct's fields and newer does not, and a pinned key needs one file from both."""
    if isinstance(value, dict):
        return {key: _sorted_within(value[key]) for key in sorted(value)}
    return list(map(_sorted_within, value)) if isinstance(value, list) else value


def write_torch(path, value):
    """The archive of torch.save, for a value without tensors."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo("archive/data.pkl"), pickle.dumps(value, 2))
        archive.writestr(zipfile.ZipInfo("archive/version"), "3\n")
    return path


def advantages(totals):
    """Of one group, as GRPO scales them."""
    return [(total - fmean(totals)) / (stdev(totals) + 1e-4) for total in totals]


def trl_row(problem, advantage, step=5, **columns):
    reply = [{"role": "assistant", "content": ANSWER}]
    return {
        "step": step,
        "prompt": chat(question(problem)),
        "completion": reply,
        **columns,
        "advantage": advantage,
    }


def slime_sample(index, problem, reward, **more):
    return {
        "group_index": problem,
        "index": index,
        "rollout_id": None,
        "prompt": templated(problem),
        "tokens": [1, 2, 3, 4, 5],
        "response": f"{ANSWER}<|im_end|>",
        "response_length": 3,
        "label": str(problem),
        "reward": reward,
        "loss_mask": None,
        "rollout_log_probs": [-0.5, -0.25, -1.0],
        "status": "completed",
        "metadata": {},
    } | more


def verifiers_nodes(messages):
    """One branch."""
    return [
        {"message": message, "sampled": message["role"] == "assistant"} | ({"parent": at - 1} if at else {})
        for at, message in enumerate(messages)
    ]


def verifiers_trace(problem, reward, **more):
    return {
        "agent": {"name": "agent", "trainable": True},
        "nodes": verifiers_nodes(chat(question(problem), ANSWER)),
        "calls": [{"node": 1, "model": "policy", "finish_reason": "stop"}],
        "rewards": {"correct": {"score": reward, "weight": 1.0}},
        "ok": True,
        "stop_condition": "agent_completed",
        "errors": [],
    } | more


def verifiers_episode(number, problem, traces, **more):
    task = {"type": "Sums", "data": {"idx": problem, "prompt": question(problem)}}
    row = {
        "id": f"e{number}",
        "env": {"id": "sums"},
        "task": task,
        "ok": True,
        "errors": [],
        "traces": traces,
    }
    return row | more


def skyrl_row(problem, score, **more):
    return {
        "input_prompt": templated(problem),
        "output_response": f"{ANSWER}<|im_end|>",
        "score": score,
        "stop_reason": "stop",
        "env_class": "gsm8k",
        "env_extras": {"reward_spec": {"ground_truth": str(problem)}},
        "data_source": "openai/gsm8k",
    } | more


def output_text(text):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


def gym_row(problem, attempt, reward, output=None, **more):
    return {
        "responses_create_params": {"input": chat(question(problem)), "temperature": 1.0},
        "response": {"output": output or [output_text(ANSWER)], "error": None, "incomplete_details": None},
        "reward": reward,
        "_ng_task_index": problem,
        "_ng_rollout_index": attempt,
        "agent_ref": {"name": "sums_agent"},
    } | more


def nemo_rl_row(idx, content, reward, **more):
    values = {"content": content, "rewards": reward, **more}
    return {name: [value] for name, value in values.items()} | {"idx": idx}


def areal_row(task, attempt, reward, version=3, **more):
    return {
        "task_id": task,
        "sample_idx": attempt,
        "head_version": -1,
        "tail_version": version,
        "reward": reward,
        "prompt": templated(task),
        "completion": f"{ANSWER}<|im_end|>",
    } | more


def rllm_step(messages, reward=0.0, **more):
    said = messages[-1]["content"] if messages else ANSWER
    return {"reward": reward, "model_response": said, "chat_completions": messages} | more


def rllm_episode(problem, attempt, reward, step=2, steps=None, **more):
    steps = [rllm_step(chat(question(problem), ANSWER), reward)] if steps is None else steps
    return {
        "training_step": step,
        "episode_id": f"task{problem}:{attempt}",
        "task": {"question": question(problem), "data_source": "sums"},
        "task_hash": f"{problem:08x}",
        "is_correct": reward == 1,
        "termination_reason": "env_done",
        "trajectories": [{"name": "solver", "reward": reward, "steps": steps}],
    } | more


def choice(text, finish_reason="stop", **more):
    return {
        "finish_reason": finish_reason,
        "index": 0,
        "message": {"role": "assistant", "content": text},
    } | more


def art_trajectory(problem, reward, **more):
    said = [*chat(question(problem)), choice(ANSWER)]
    return {"reward": reward, "metrics": {}, "metadata": {}, "messages_and_choices": said} | more


def art_table_row(group, number, trajectory, group_json="{}"):
    """Of format version 2, whose record leaves out a reward of 0."""
    record = trajectory and json.dumps({name: value for name, value in trajectory.items() if value})
    return {
        "format_version": 2,
        "group_index": group,
        "trajectory_index": number,
        "group_json": group_json,
        "trajectory_json": record,
        "reward": trajectory and float(trajectory["reward"]),
        **dict.fromkeys(("metrics", "metadata", "tools", "logs", "messages")),
    }


def tinker_step(metrics, reward=0.0, **logs):
    return {"ob_len": 20, "ac_len": 7, "reward": reward, "metrics": metrics, "logs": logs}


def tinker_row(group, attempt, reward, iteration=4, steps=None, **more):
    return {
        "schema_version": 1,
        "split": "train",
        "iteration": iteration,
        "group_idx": group,
        "traj_idx": attempt,
        "tags": ["math"],
        "total_reward": reward,
        "final_reward": 0.0,
        "steps": steps or [tinker_step({"correct": float(reward == 1)}, reward)],
    } | more
