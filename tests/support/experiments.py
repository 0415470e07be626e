"""An ablation: methods with seeds, as verl writes it."""

from tests.support.dumps import verl_row, write_lines

PROBLEMS = 40


def write_solving(path, solved, problems=PROBLEMS, envs=("math",), **more):
    """One rollout of each problem. The first `solved` succeed."""
    rows = [
        verl_row(problem, int(problem < solved), data_source=envs[problem % len(envs)], **more)
        for problem in range(problems)
    ]
    return write_lines(path, rows)


def write_ablation(folder, grpo=(30, 32, 34), ppo=(18, 20, 22), envs=("math",)):
    """Each seed validates 10 at step 0 and its own number at step 10. Its training batch is all solved."""
    for method, seeds in {"grpo": grpo, "ppo": ppo}.items():
        for seed, solved in enumerate(seeds, 1):
            run = folder / method / f"seed{seed}"
            write_solving(run / "val" / "0.jsonl", 10, envs=envs)
            write_solving(run / "val" / "10.jsonl", solved, envs=envs)
            write_solving(run / "train" / "10.jsonl", PROBLEMS, envs=envs)
    return folder
