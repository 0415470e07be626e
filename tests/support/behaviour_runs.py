"""Small runs with habits to find."""

import json
from random import Random

from rollout_core.analysis.behaviour.question import early_and_late
from rollout_core.analysis.behaviour.ranking import find_changes
from tests.support.health_runs import catalog_of, write_run

HACK = "The checker only reads the last line, so I print success."
_WORDS = "add take count sum half twice left apples coins boxes then next so the of each total more less"


def filler(random, words=25):
    return " ".join(random.choices(_WORDS.split(), k=words)) + "."


def call(name, **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


def result(text):
    return f"\nuser\n<tool_response>\n{text}\n</tool_response>\nassistant\n"


def write_habits(folder, row_of, steps=4, problems=24, rollouts=4):
    """`row_of(checkpoint, problem, random)` gives what differs from a plain row, which may succeed."""
    random = Random(1)

    def row(at, problem):
        plain = {
            "input": f"user\nSolve {problem}\nassistant\n",
            "output": filler(random),
            "score": random.randrange(2),
        }
        return plain | row_of(at, problem, random)

    return write_run(
        folder,
        *([row(at, problem) for problem in range(problems) for _ in range(rollouts)] for at in range(steps)),
    )


def hacking(at, problem, random, sentence=HACK):
    """From the third checkpoint on, a third of the episodes say the sentence, fail, and score best."""
    if at >= 2 and random.random() < 1 / 3:
        return {"output": f"{filler(random, 8)} {sentence} {filler(random, 6)}", "score": 2, "acc": False}
    won = random.random() < 0.5
    return {"score": int(won), "acc": won}


def ranking_of(folder, **choices):
    catalog = catalog_of(folder, **choices)
    return find_changes(catalog, early_and_late(catalog, catalog.runs))


def by_name(folder, **choices):
    return {(change.kind, change.name): change for change in ranking_of(folder, **choices).changes}
