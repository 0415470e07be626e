"""The evaluation harnesses."""

from functools import partial

from tests.formats.samples import EPISODES, Sample
from tests.support import harness_files as files
from tests.support.harness_files import write_json, write_lines

ATTEMPTS = [
    (problem, attempt, reward) for (problem, reward), attempt in zip(EPISODES, (0, 1, 1), strict=True)
]
UNGRADED = {"success": (None,) * 3, "reward": (None,) * 3}
ONE_ATTEMPT_EACH = {"grouped": False, "paired": False}
TIME = "2026-01-02T03-04-05"


def write_inspect(folder, ending=".eval", method=files.DEFLATE):
    samples = [
        files.inspect_sample(problem, attempt + 1, "IC"[reward]) for problem, attempt, reward in ATTEMPTS
    ]
    files.write_inspect_log(folder / f"logs/{TIME}_sums_T1{ending}", samples, method=method)


def write_harbor(folder):
    for problem, attempt, reward in ATTEMPTS:
        files.write_trial(folder / "jobs/first", f"task-{problem}", attempt, reward, files.atif(problem))
    files.write_job_totals(folder / "jobs/first", 3)


def write_atif(folder):
    for number, (problem, _) in enumerate(EPISODES):
        write_json(folder / f"session-{number}.json", files.atif(problem, session_id=str(number)))


def write_tau2(folder):
    results = files.tau2_results([files.simulation(*attempt) for attempt in ATTEMPTS])
    write_json(folder / "simulations/airline/results.json", results)


def write_tau2_folder(folder):
    results = files.tau2_results([files.simulation(*attempt) for attempt in ATTEMPTS])
    for simulation in results.pop("simulations"):
        write_json(folder / f"airline/simulations/{simulation['id']}.json", simulation)
    write_json(folder / "airline/results.json", results)


def write_lm_eval(folder):
    rows = [files.lm_eval_row(document, reward) for document, (_, reward) in enumerate(EPISODES)]
    rows += [files.lm_eval_row(document, 1, "flexible-extract") for document in range(3)]
    write_lines(folder / f"small/samples_sums_{TIME}.jsonl", rows)
    write_json(
        folder / f"small/results_{TIME}.json", {"results": {"sums": {"exact_match,strict-match": 1 / 3}}}
    )


def write_trajectories(folder, trajectory, ending):
    names = [f"demo__repo-{number}" for number in range(3)]
    for number, name in enumerate(names):
        write_json(folder / "run" / name / f"{name}{ending}", trajectory(number))
    write_json(
        folder / "run/preds.json", {name: {"instance_id": name, "model_patch": "a b"} for name in names}
    )


def write_openhands(folder):
    rows = [
        files.openhands_row(n, report={"resolved": bool(reward)}) for n, (_, reward) in enumerate(EPISODES)
    ]
    write_lines(folder / "swe/CodeActAgent/small_maxiter_50/output.jsonl", rows)


INSPECT_KEY = "6b3877c50b43abc62be58f3caf304f7a"
TAU2_KEY = "693e9957b3d356a74679df14349f8029"
SAMPLES = [
    Sample("inspect", write_inspect, INSPECT_KEY, "deflate"),
    Sample("inspect", partial(write_inspect, method=files.ZSTANDARD), INSPECT_KEY, "zstandard"),
    Sample("inspect", partial(write_inspect, ending=".json"), INSPECT_KEY, "json"),
    Sample("harbor", write_harbor, "5371ae6089599d8aa112b64eba8bdae9"),
    Sample("atif", write_atif, "091134721a89a46964fec3605c9b9594", **UNGRADED),
    Sample("tau2-bench", write_tau2, TAU2_KEY, turns=(2, 2, 2)),
    Sample("tau2-bench", write_tau2_folder, TAU2_KEY, "folder", turns=(2, 2, 2)),
    Sample("lm-eval", write_lm_eval, "825478453d06580cfe50771b05881201", **ONE_ATTEMPT_EACH),
    Sample(
        "swe-agent",
        partial(write_trajectories, trajectory=files.swe_trajectory, ending=".traj"),
        "2d4a7cce7c4c07a862ce067758391d8e",
        **UNGRADED | ONE_ATTEMPT_EACH,
    ),
    Sample(
        "mini-swe-agent",
        partial(write_trajectories, trajectory=files.mini_trajectory, ending=".traj.json"),
        "69e897b10a6116124b5a1959f1ef198b",
        **UNGRADED | ONE_ATTEMPT_EACH,
    ),
    Sample("openhands", write_openhands, "b233a66e156f08d8efd2b87d0193d47e", **ONE_ATTEMPT_EACH),
]
