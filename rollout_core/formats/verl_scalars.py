"""The scalars of verl's JSON Lines, without building messages. A test holds them equal to `verl_jsonl`'s."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import Any

from rollout_core.containers.container import Row
from rollout_core.formats import endings, verl_uids
from rollout_core.formats.dialects.chat import problem_of, response_length
from rollout_core.formats.dialects.stripped_chat import may_hold_turns, split_prompt, split_reply
from rollout_core.formats.format import WholeFileNeededError
from rollout_core.formats.notes import SUCCESS_FIELDS, ReaderNotes
from rollout_core.formats.row_columns import RowColumns, are_plain_numbers
from rollout_core.formats.scalars import ScalarColumns, hash_of_messages, hash_of_text, task_hash
from rollout_core.formats.source import Source
from rollout_core.text import encodable
from rollout_core.values import as_id, as_label, as_step


def scalars(source: Source, is_episode: Callable[[Row], bool]) -> Iterator[ScalarColumns]:
    """Raises `WholeFileNeededError` unless each row is one episode, with text as its input and output."""
    seen: set[tuple[int | None, str]] = set()
    for places, rows, keys in source.row_batches(is_episode):
        table = RowColumns(rows)
        if "uid" in table.names and not all(real := verl_uids.are_real(table.column("uid"))):
            places, rows, keys = (list(compress(items, real)) for items in (places, rows, keys))
            table = RowColumns(rows)
        if not rows:
            continue
        steps = table.each(lambda row: as_step(row.get("step")), ["step"])
        envs = table.each(lambda row: as_label(row.get("data_source")), ["data_source"])
        problems, tasks, turns, lengths, replies = map(list, zip(*_chats(table, envs), strict=True))
        scores = _scores(table, source.notes)
        errors = table.each(endings.error_in, endings.ABOUT_ERRORS)
        yield ScalarColumns(
            key=keys,
            step=steps,
            env=envs,
            group=_groups(table, steps, seen),
            problem=problems,
            task=tasks,
            expected=table.each(endings.expected_in, endings.ABOUT_ANSWERS),
            success=table.each(source.notes.success, SUCCESS_FIELDS),
            inferred=[False] * len(rows),
            reward=scores,
            score=scores,
            error=[error is not None for error in errors],
            truncated=table.each(endings.truncated_in, endings.ABOUT_LIMITS),
            turns=turns,
            length=lengths,
            reply=replies,
            rows=list(zip(places, strict=True)),
            fields=table.fields(omit=("input", "output")),
        )


def _groups(
    table: RowColumns, steps: Sequence[int | None], seen: set[tuple[int | None, str]]
) -> list[int | str | None]:
    """`seen` has the uids of the file so far. One that comes twice is a second row of its episode."""
    if "uid" not in table.names:
        return [None] * len(steps)
    uids = table.column("uid")
    prompts = verl_uids.prompts_of_first_outputs(uids)
    expected = len(seen) + len(prompts) - prompts.count(None)
    seen.update(compress(zip(steps, uids, strict=True), prompts))
    groups = [prompt or as_id(uid) for prompt, uid in zip(prompts, uids, strict=True)]
    others = [group for group, prompt in zip(groups, prompts, strict=True) if prompt is None]
    if len(seen) < expected or any(map(verl_uids.parts_of, others)):
        raise WholeFileNeededError
    return groups


def _scores(table: RowColumns, notes: ReaderNotes) -> list[float | None]:
    scores = table.column("score")
    if are_plain_numbers(scores, set(map(type, scores))):
        return list(map(float, scores))
    return [notes.number(row, "score", "reward") for row in table.rows]


def _chats(table: RowColumns, envs: Sequence[str | None]) -> list[tuple[Any, ...]]:
    """For each row: the problem, the task's hash, the turns, the length and the reply's hash."""
    inputs, outputs = table.column("input"), table.column("output")
    if not {*map(type, inputs), *map(type, outputs)} == {str}:
        raise WholeFileNeededError
    prompts, found = {}, []
    for env, text, output in zip(envs, inputs, outputs, strict=True):
        if (known := prompts.get((env, text))) is None:
            prompt = split_prompt(encodable(text))
            examples = [message for message in prompt.messages if message.role == "assistant"]
            known = prompt, examples, problem_of(env, prompt.messages), task_hash(env, prompt.messages)
            prompts[env, text] = known
        prompt, examples, problem, task = known
        if examples or may_hold_turns(output):
            replied = [message for message in split_reply(prompt, output) if message.role == "assistant"]
            said = examples + replied
            found.append((problem, task, len(replied), response_length(said), hash_of_messages(said)))
        else:
            reply = prompt.started + output
            found.append((problem, task, 1, len(reply), hash_of_text(reply) if reply else 0))
    return found
