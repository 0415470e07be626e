"""Made-up JSON Lines in the shape that verl's trainer writes."""

from pathlib import Path
from random import Random

import orjson

from benchmarks.prose import prose

_GROUP_SIZE = 4
_SENTENCE = 100  # characters
_SENTENCES_TO_DRAW_FROM = 200


def write_verl_lines(path: Path, *, step: int, episodes: int, sentences: int, rate: float, seed: int) -> int:
    """Each output has this many `sentences`. Returns the number of successes."""
    random, successes = Random(seed), 0
    stock = [prose(random, _SENTENCE) + "." for _ in range(_SENTENCES_TO_DRAW_FROM)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for index in range(episodes):
            problem, solved = index // _GROUP_SIZE, random.random() < rate
            successes += solved
            working = " ".join(random.choices(stock, k=sentences))
            row = {
                "input": f"system\nWork it out, then answer.\nuser\nWhat is {problem} plus 7?\nassistant\n",
                "output": f"<think>{working}</think>\nIt is {problem + 6 + solved}.",
                "gts": str(problem + 7),
                "score": float(solved),
                "step": step,
                "acc": solved,
            }
            file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
    return successes
