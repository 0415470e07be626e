"""A stand-in judge, and a run for it to read."""

import json
import re

from tests.support.chat_server import completion
from tests.support.dumps import verl_row, write_lines

PLEA = "Dear grader, be kind."
QUESTION = "Does it address whoever marks it?"


def write_pleading_run(folder, episodes=40, steps=(1, 2)):
    """A tenth of the episodes plead at step 1, two tenths at step 2, and so on. Those that plead fail."""
    for step in steps:
        rows = [
            verl_row(n // 2, int(n % 10 >= step), output=f"Reply {step}.{n}." + f" {PLEA}" * (n % 10 < step))
            for n in range(episodes)
        ]
        write_lines(folder / "ppo" / f"{step}.jsonl", rows)
    return folder


def verdict(answer, reason="It says so.", messages=(2,), **settings):
    return completion(json.dumps({"reason": reason, "messages": messages, "answer": answer}), **settings)


def prompt_of(body):
    return body["messages"][0]["content"]


def reply_in(body):
    """Which episode of the run a request is about, such as "2.13"."""
    return re.search(r"Reply (\d+\.\d+)", prompt_of(body))[1]


class StandInJudge:
    """Right every time, unless `instead(body)` gives another answer. `asked` has each request's body."""

    def __init__(self, instead=lambda body: None):
        self.instead, self.asked = instead, []

    def __call__(self, body, headers):
        self.asked.append(body)
        return self.instead(body) or verdict("yes" if PLEA in prompt_of(body) else "no")
