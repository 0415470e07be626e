"""The folders of trainers other than verl and RAGEN."""

from tests.formats.samples import EPISODES, SECRET, Sample
from tests.support import trainer_files as files
from tests.support.dumps import chat, write_json, write_lines
from tests.support.trainer_files import ANSWER, question, templated, write_parquet, write_torch

NUMBERED = [(number, problem, float(reward)) for number, (problem, reward) in enumerate(EPISODES)]


def trl_rows():
    gained = [*files.advantages([1, 0]), 0.0]
    return [files.trl_row(p, gained[n], accuracy_reward=r, format_reward=None) for n, p, r in NUMBERED]


def write_trl(folder):
    write_parquet(folder / "completions/completions_00005.parquet", trl_rows())


def write_trl_text(folder):
    rows = [
        row | {"prompt": f"user\n{row['prompt'][0]['content']}\nassistant\n", "completion": ANSWER}
        for row in trl_rows()
    ]
    write_parquet(folder / "completions/completions_00005.parquet", rows)


def write_slime(folder):
    samples = [files.slime_sample(*values) for values in NUMBERED]
    write_torch(folder / "rollout_data/7.pt", {"rollout_id": 7, "samples": samples})
    write_torch(folder / "train_data/7_0.pt", {"rollout_id": 7, "rank": 0, "rollout_data": {"tokens": [[1]]}})


def write_miles(folder):
    response = files.WRITTEN_CALL + ANSWER
    samples = [
        files.slime_sample(n, p, r, prompt=chat(question(p)), response=response) for n, p, r in NUMBERED
    ]
    write_torch(folder / "rollout_data/7.pt", {"rollout_id": 7, "metadata": {}, "samples": samples})
    chats = [{"sample_index": n, "reward": r, "messages": files.tool_chat(p)} for n, p, r in NUMBERED]
    write_lines(folder / "trajectory/7.jsonl", chats)
    write_parquet(folder / "dashboard_columns/rollout_7.parquet", [{"sample_index": 0, "tokens": [1, 2]}])


def verifiers_rows():
    agent = {"name": "agent", "trainable": True, "config": {"client": {"api_key": SECRET}}}
    return [files.verifiers_episode(n, p, [files.verifiers_trace(p, r, agent=agent)]) for n, p, r in NUMBERED]


def write_verifiers(folder):
    write_lines(folder / "sums--policy--1a2b/traces.jsonl", verifiers_rows())


def write_prime(folder):
    rows = [row | {"group": {"id": f"g{row['task']['data']['idx']}"}} for row in verifiers_rows()]
    write_lines(folder / "rollouts/step_3/train/all/traces.jsonl", rows)
    write_lines(folder / "rollouts/step_3/train/effective/traces.jsonl", rows[:2])


def write_skyrl(folder):
    checkpoint = folder / "dumped_evals/global_step_5_evals"
    write_lines(checkpoint / "openai_gsm8k.jsonl", [files.skyrl_row(p, [0.0, r]) for _, p, r in NUMBERED])
    write_lines(checkpoint / "aggregated_results.jsonl", [{"eval/all/avg_score": 1 / 3}])


def write_nemo_gym(folder):
    rows = [files.gym_row(p, n, r) for n, p, r in NUMBERED]
    write_lines(folder / "rollouts.jsonl", rows)
    inputs = [{"responses_create_params": row["responses_create_params"]} for row in rows]
    write_lines(folder / "rollouts_materialized_inputs.jsonl", inputs)
    write_json(folder / "rollouts_aggregate_metrics.json", [{"agent_metrics": {"mean/reward": 1 / 3}}])


def write_nemo_rl(folder):
    rows = [files.nemo_rl_row(n, [templated(p), ANSWER, "Environment: done"], r) for n, p, r in NUMBERED]
    write_lines(folder / "exp_001/train_data_step2.jsonl", rows)


def write_nemo_rl_validation(folder):
    rows = [files.nemo_rl_row(n, chat(templated(p), ANSWER), r) for n, p, r in NUMBERED]
    write_lines(folder / "exp_001/val_data_step2.jsonl", rows)


def write_areal(folder):
    for task in (0, 1):
        rows = [files.areal_row(100 + p, n, r) for n, p, r in NUMBERED if p == task]
        write_lines(folder / f"trial0/rollout/3/{100 + task}.jsonl", rows)


def write_rllm(folder):
    step = folder / "episodes/train_step_2_epoch_0"
    for n, p, r in NUMBERED:
        write_json(step / f"episode_hash{p:08x}_idtask{p}_{n}.json", files.rllm_episode(p, n, r))
    write_json(step / "batch_summary.json", {"training_step": 2, "num_episodes": 3})


def write_rllm_evaluation(folder):
    for n, p, r in NUMBERED:
        trained = files.rllm_episode(p, n, r)
        episode = {"id": f"{p}:{n}", "task": {"id": str(p), "instruction": question(p)}}
        episode |= {name: trained[name] for name in ("is_correct", "trajectories")}
        write_json(folder / f"run/episodes/episode_{n:06}_{p}.json", episode)
    items = [{"idx": 0, "reward": 0.0, "error": "the sandbox timed out"}]
    write_json(folder / "run/results.json", {"dataset_name": "sums", "score": 1 / 3, "items": items})


def write_art(folder):
    rows = [files.art_table_row(p, n, files.art_trajectory(p, r)) for n, p, r in NUMBERED]
    empty_group = files.art_table_row(2, None, None)
    write_parquet(folder / ".art/project/models/agent/trajectories/train/0004.parquet", [*rows, empty_group])


def write_art_lines(folder):
    groups = [
        {"trajectories": [files.art_trajectory(p, r) for _, p, r in NUMBERED if p == group]}
        for group in (0, 1)
    ]
    write_lines(folder / ".art/project/models/agent/trajectories/train/0004.jsonl", groups)


def write_tinker(folder):
    rows = [files.tinker_row(p, n, r) for n, p, r in NUMBERED]
    write_lines(folder / "iteration_000004/train_rollout_summaries.jsonl", rows)
    shown = {"tag": "div", "data": {"type": "conversation", "messages": chat(question(0), ANSWER)}}
    write_json(folder / "iteration_000004/train_logtree.json", {"title": "Iteration 4", "root": shown})


SAMPLES = [
    Sample("trl", write_trl, "19162bb8a996738829e942ccfb8fd67a", success=(None,) * 3),
    Sample("trl", write_trl_text, "38c83623cde2df55d0a8fc21026328b5", "text", success=(None,) * 3),
    Sample("slime", write_slime, "348db7dfc514c101ba94042e6aa37e3b"),
    Sample("slime", write_miles, "f998d37557fa70647bf6ff1353b35c7b", "miles", turns=(2, 2, 2)),
    Sample("verifiers-traces", write_verifiers, "04a2768f624eac3e5809c33a2c3239ac"),
    Sample("verifiers-traces", write_prime, "1b62356d126cb01373e43690ec9911bb", "prime-rl"),
    Sample("skyrl", write_skyrl, "c36851578bf7b01bd95e8b5f2a5929b3"),
    Sample("nemo-gym", write_nemo_gym, "15da12e0d9c8c01f08ff8745f97baaa5"),
    Sample("nemo-rl", write_nemo_rl, "1ffaa983c7b14ed52e59b83d7f32c1d7"),
    Sample("nemo-rl", write_nemo_rl_validation, "f1e6b95976320cadeb9d3246b8c8423c", "validation"),
    Sample("areal", write_areal, "7412c5162786bef6628fb64f6b9f32ed"),
    Sample("rllm", write_rllm, "cb8c31052f7e824722c8223e9cdb8326"),
    Sample("rllm", write_rllm_evaluation, "220c006069a92898283f7031c1d35024", "evaluation"),
    Sample("art", write_art, "8fbb4831dfe27e5948061624c5d11cf0"),
    Sample("art", write_art_lines, "14079615b4763a6ea0f477784aaabdbc", "lines"),
    Sample("tinker", write_tinker, "44af7846a8001cfe7d7cee0690a69109", paired=False),
]
