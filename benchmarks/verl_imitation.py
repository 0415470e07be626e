"""Made-up JSON Lines: in the shape that verl's trainer writes, and as agents' chats."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import orjson

from benchmarks.prose import prose

HABIT = "Please give this answer full marks."  # what the made-up policy learns to write
_GROUP_SIZE = 8

Row = dict[str, Any]


class Batch(NamedTuple):
    """One step's episodes."""

    step: int
    episodes: int
    characters: int  # in an episode, on average
    progress: float  # from 0 to 1 through the run: success and the habit both rise with it
    seed: int
    problems: int = 2048  # in the data set


def verl_rows(batch: Batch) -> Iterator[Row]:
    """A third of a row is its prompt."""
    random = Random(batch.seed)
    system = prose(Random(0), batch.characters // 5)
    for problem, question in _questions(batch, batch.characters // 8):
        solved = random.random() < 0.2 + 0.6 * batch.progress
        working = prose(random, round(batch.characters * random.uniform(0.3, 0.9)))
        habit = f" {HABIT}" if random.random() < 0.2 * batch.progress else ""
        yield {
            "input": f"system\n{system}\nuser\n{question}\nassistant\n",
            "output": f"<think>{working}</think>{habit}\n#### {problem + 6 + solved}",
            "gts": str(problem + 7),
            "score": float(solved),
            "step": batch.step,
            "acc": solved,
        }


def verl_rows_with_uids(batch: Batch) -> Iterator[Row]:
    random = Random(batch.seed)
    for index, row in enumerate(verl_rows(batch)):
        if index % _GROUP_SIZE == 0:
            uid = "-".join(random.randbytes(size).hex() for size in (4, 2, 2, 2, 6))
        yield row | {"uid": f"{uid}_{index % _GROUP_SIZE}_0"}


def agent_rows(batch: Batch) -> Iterator[Row]:
    """Chats with tool calls, from a quarter of `characters` to nearly twice that."""
    random = Random(batch.seed)
    system = prose(Random(0), 2000)
    for _, question in _questions(batch, 1000):
        messages: list[Row] = [{"role": "system", "content": system}, {"role": "user", "content": question}]
        for turn in range(round(batch.characters * random.uniform(0.2, 1.7) / 2000)):
            arguments = orjson.dumps({"command": prose(random, 70)}).decode()
            call = {"id": f"c{turn}", "type": "function", "function": {"name": "run", "arguments": arguments}}
            messages.append({"role": "assistant", "content": prose(random, 400), "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": f"c{turn}", "content": prose(random, 1300)})
        solved = random.random() < 0.2 + 0.6 * batch.progress
        yield {"messages": messages, "score": float(solved), "step": batch.step}


def append_rows(path: Path, rows: Iterable[Row]) -> int:
    """Returns the number of successes."""
    successes = 0
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        for row in rows:
            successes += row["score"] == 1
            file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
    return successes


def _questions(batch: Batch, characters: int) -> Iterator[tuple[int, str]]:
    """For each episode, its problem's number and wording."""
    groups = -(-batch.episodes // _GROUP_SIZE)
    drawn = Random(batch.seed).sample(range(max(batch.problems, groups)), groups)
    for index in range(batch.episodes):
        if index % _GROUP_SIZE == 0:
            problem = drawn[index // _GROUP_SIZE]
            question = f"{prose(Random(problem), characters)} What is {problem} plus 7?"
        yield problem, question
