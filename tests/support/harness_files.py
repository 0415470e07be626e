"""Files as evaluation harnesses write them, with invented content and the same bytes each time."""

import json
import struct
import zlib

import zstandard

from tests.formats.samples import SECRET

DEFLATE, ZSTANDARD = 8, 93
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2))
    return path


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def write_zip(path, members, method):
    """Python's zipfile cannot write Zstandard. Each such member is two frames, as a large one is."""
    body = contents = b""
    for name, value in members.items():
        data, label = json.dumps(value).encode(), name.encode()
        halves = data[: len(data) // 2], data[len(data) // 2 :]
        packed = (
            zlib.compress(data, wbits=-15) if method == DEFLATE else b"".join(map(zstandard.compress, halves))
        )
        sizes = zlib.crc32(data), len(packed), len(data), len(label), 0
        shared = struct.pack("<5H3I2H", 63, 0, method, 0, 33, *sizes)
        contents += b"PK\1\2\x3f\0" + shared + struct.pack("<3H2I", 0, 0, 0, 0, len(body)) + label
        body += b"PK\3\4" + shared + label + packed
    end = struct.pack("<4H2IH", 0, 0, len(members), len(members), len(contents), len(body), 0)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(body + contents + b"PK\5\6" + end)
    return path


def chat(problem, reply="Done."):
    return [{"role": "user", "content": f"Question {problem}?"}, {"role": "assistant", "content": reply}]


def inspect_sample(problem, epoch=1, value="C", **more):
    return {
        "id": problem,
        "epoch": epoch,
        "input": f"Question {problem}?",
        "target": "4",
        "messages": chat(problem),
        "output": {"choices": [{"message": chat(problem)[1], "stop_reason": "stop"}]},
        "scores": {"match": {"value": value, "explanation": "As expected."}},
        "events": [{"event": "model", "input": chat("for the grader", "GRADE: C")}],
        "uuid": f"uuid-{problem}-{epoch}",
    } | more


def inspect_header(samples, task="sums", model="lab/small", **more):
    ids = list(dict.fromkeys(sample["id"] for sample in samples))
    spec = {
        "task": task,
        "task_id": "T1",
        "dataset": {"sample_ids": ids},
        "model": model,
        "model_args": {"api_key": SECRET},
        "config": {"epochs": max([sample["epoch"] for sample in samples], default=1)},
    }
    return {"version": 2, "status": "success", "eval": spec, "plan": {"name": "plan"}} | more


def write_inspect_log(path, samples, header=None, method=DEFLATE):
    """A header whose status is "started" gives a log that is still being written."""
    header = header or inspect_header(samples)
    if path.suffix == ".json":
        return write_json(path, header | {"samples": samples, "reductions": [{"samples": [{"value": 1}]}]})
    members = {"_journal/start.json": {key: header[key] for key in ("version", "eval", "plan")}}
    members |= {f"samples/{sample['id']}_epoch_{sample['epoch']}.json": sample for sample in samples}
    members["_journal/summaries/1.json"] = [
        {"id": sample["id"], "epoch": sample["epoch"]} for sample in samples
    ]
    if header["status"] != "started":
        members |= {"summaries.json": members["_journal/summaries/1.json"], "header.json": header}
    return write_zip(path, members, method)


def atif(problem, reply="Done.", **more):
    steps = [{"source": "user", "message": f"Question {problem}?"}, {"source": "agent", "message": reply}]
    return {"schema_version": "ATIF-v1.7", "agent": {"name": "terminus-2"}, "steps": steps} | more


def write_trial(job, task, attempt, reward, trajectory=None, model="lab/small", **more):
    name = f"{task[:8]}__try{attempt:04}"
    settings = {"agent": {"name": "terminus-2", "model_name": model, "env": {"OPENAI_API_KEY": SECRET}}}
    result = {
        "id": f"id-{task}-{attempt}",
        "task_name": task,
        "trial_name": name,
        "source": "shell-tasks",
        "config": settings,
        "agent_info": {"name": "terminus-2"},
        "verifier_result": None if reward is None else {"rewards": {"reward": reward}},
        "exception_info": None,
    }
    write_json(job / name / "config.json", settings)
    write_json(job / name / "result.json", result | more)
    if trajectory:
        write_json(job / name / "agent/trajectory.json", trajectory)
        write_lines(job / name / "agent/sessions/projects/app/1.jsonl", [{"messages": chat(task)}])
    return job / name


def write_job_totals(job, trials, finished_at="2026-01-02T03:04:05"):
    totals = {"id": "job", "finished_at": finished_at, "n_total_trials": trials, "stats": {}}
    write_json(job / "result.json", totals | {"trial_results": [{"task_name": "a", "trial_name": "a__1"}]})


def simulation(task, trial=0, reward=1, end="user_stop", **more):
    greeting = {"role": "assistant", "content": "Hi! How can I help you today?"}
    return {
        "id": f"sim-{task}-{trial}",
        "task_id": str(task),
        "start_time": "2026-01-02T03:04:05",
        "termination_reason": end,
        "reward_info": None if reward is None else {"reward": reward, "reward_breakdown": {"DB": reward}},
        "messages": [greeting, *chat(f"{task}, in the words of trial {trial}")],
        "trial": trial,
    } | more


def tau2_results(simulations, domain="airline", model="small"):
    info = {
        "agent_info": {"llm": model, "llm_args": {"api_key": SECRET}},
        "environment_info": {"domain_name": domain, "policy": f"The {domain} policy."},
    }
    history = {"message_history": chat("before")}
    tasks = [
        {"id": task, "initial_state": history} for task in sorted({row["task_id"] for row in simulations})
    ]
    return {"timestamp": "2026-01-02T03:04:05", "info": info, "tasks": tasks, "simulations": simulations}


def lm_eval_row(document, score, filter="strict-match", **more):
    return {
        "doc_id": document,
        "doc": {"question": f"Question {document}?"},
        "target": "4",
        "arguments": {"gen_args_0": {"arg_0": f"Question {document}?", "arg_1": {"until": ["\n"]}}},
        "resps": [[" It is 4."]],
        "filtered_resps": ["4" if score else "[invalid]"],
        "filter": filter,
        "metrics": ["exact_match"],
        "doc_hash": f"hash{document}",
        "exact_match": score,
    } | more


def swe_trajectory(problem, status="submitted", **more):
    turn = {"response": "Done.", "action": "submit", "observation": "Sent."}
    return {
        "trajectory": [turn | {"messages": chat(problem)}],
        "history": chat(problem),
        "info": {"exit_status": status, "submission": "diff"},
        "replay_config": json.dumps({"agent": {"model": {"api_key": SECRET}}}),
        "environment": "main",
    } | more


def mini_trajectory(problem, status="Submitted", **more):
    end = {"role": "exit", "content": "diff", "extra": {"exit_status": status, "submission": "diff"}}
    settings = {"model": {"model_kwargs": {"api_key": SECRET}}}
    return {
        "info": {"config": settings, **end["extra"]},
        "messages": [*chat(problem), end],
        "trajectory_format": "mini-swe-agent-1.1",
    } | more


def openhands_row(problem, history=None, **more):
    said = [
        {"id": 0, "source": "user", "action": "message", "args": {"content": f"Question {problem}?"}},
        {"id": 1, "source": "agent", "action": "message", "args": {"content": "Done."}},
    ]
    return {
        "instance_id": f"demo__repo-{problem}",
        "test_result": {"git_patch": "diff"},
        "instruction": f"Question {problem}?",
        "metadata": {"llm_config": {"api_key": SECRET, "aws_secret_access_key": SECRET}, "dataset": "swe"},
        "history": history or said,
        "error": None,
    } | more
