"""Runs of 20 checkpoints of 32 problems by 8 rollouts, whose text is real and whose course we choose."""

import functools

import numpy as np
import orjson

CHECKPOINTS, PROBLEMS, ROLLOUTS = 20, 32, 8
STEP = 10  # between checkpoints


@functools.cache
def real_responses(corpus):
    """For each of GSM8K's test problems, its question and what a model answered at three checkpoints."""
    answers = {}
    for step in (20, 40, 60):
        for line in (corpus / "public" / "verl-gsm8k" / f"{step}.jsonl").read_bytes().splitlines():
            row = orjson.loads(line)
            answers.setdefault(row["input"].rpartition("\nuser\n")[2], []).append(row["output"])
    return [(f"user\n{question}", texts) for question, texts in answers.items()]


def write_simulated_run(folder, pool, random, *, paired, success=lambda at: 0.5, alter=lambda at, row: row):
    """`success` gives each checkpoint's mean rate, and `alter` changes a row. Both take its number, from 0.

    Problems differ widely in difficulty and, unless `paired`, are drawn afresh at every checkpoint.
    Half of the responses are the problem's own, so that its rollouts share their wording.
    """
    folder.mkdir(parents=True)
    hardness = random.normal(0, 2, len(pool))
    skills = np.linspace(-12, 12, 241)
    mean_rates = (1 / (1 + np.exp(hardness - skills[:, None]))).mean(axis=1)
    problems = random.choice(len(pool), PROBLEMS, replace=False)
    for at in range(CHECKPOINTS):
        problems = problems if paired else random.choice(len(pool), PROBLEMS, replace=False)
        asked = np.repeat(problems, ROLLOUTS)
        chance = 1 / (1 + np.exp(hardness[asked] - np.interp(success(at), mean_rates, skills)))
        source = np.where(random.random(len(asked)) < 0.5, asked, random.integers(len(pool), size=len(asked)))
        draws = zip(
            asked,
            source,
            random.integers(6, size=len(asked)),
            random.random(len(asked)) < chance,
            strict=True,
        )
        rows = (
            {
                "input": pool[problem][0],
                "output": pool[other][1][pick % len(pool[other][1])],
                "score": float(won),
                "step": at * STEP,
            }
            for problem, other, pick, won in draws
        )
        lines = (orjson.dumps(alter(at, row), option=orjson.OPT_APPEND_NEWLINE) for row in rows)
        (folder / f"{at * STEP}.jsonl").write_bytes(b"".join(lines))
    return folder
