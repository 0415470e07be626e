"""The scalars of verl's JSON Lines, without building messages. A test holds them equal to `verl_jsonl`'s."""

import functools
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Message
from rollout_core.formats import endings, verl_uids
from rollout_core.formats.dialects.chat import model_turns, problem_of, response_length
from rollout_core.formats.dialects.spliced import own_text
from rollout_core.formats.dialects.stripped_chat import StrippedPrompt, find_role, split_prompt, split_reply
from rollout_core.formats.format import WholeFileNeededError
from rollout_core.formats.keys import line_keys
from rollout_core.formats.notes import SUCCESS_FIELDS, ReaderNotes
from rollout_core.formats.row_columns import RowColumns, are_plain_numbers
from rollout_core.formats.scalars import ScalarColumns, hash_of_messages, hashes_of_replies, task_hash
from rollout_core.formats.source import Source
from rollout_core.values import as_id, as_label, as_step

_LONGEST_KEPT = 2**12  # characters of a prompt


class _Prompt(NamedTuple):
    stripped: StrippedPrompt
    examples: list[Message]  # the worked answers in it
    problem: str | None
    task: int


class _Chats(NamedTuple):
    problems: list[str | None]
    tasks: list[int]
    turns: list[int | None]
    lengths: list[int | None]
    replies: list[int]


class _Rows(NamedTuple):
    places: list[int]
    lines: list[bytes]
    table: RowColumns
    steps: list[int | None]
    envs: list[str | None]
    groups: list[int | str | None]


def _batches(source: Source, is_episode: Callable[[Row], bool]) -> Iterator[_Rows]:
    """Raises `WholeFileNeededError` unless each row is one episode, with text as its input and output."""
    seen: set[tuple[int | None, str]] = set()
    for places, rows, lines in source.row_batches(is_episode):
        table = RowColumns(rows)
        if "uid" in table.names and not all(real := verl_uids.are_real(table.column("uid"))):
            places, lines = list(compress(places, real)), list(compress(lines, real))
            table = RowColumns(list(compress(rows, real)))
        if not places:
            continue
        if {*map(type, table.column("input")), *map(type, table.column("output"))} != {str}:
            raise WholeFileNeededError
        steps = table.each(lambda row: as_step(row.get("step")), ["step"])
        envs = table.each(lambda row: as_label(row.get("data_source")), ["data_source"])
        yield _Rows(places, lines, table, steps, envs, _groups(table, steps, seen))


def chats(source: Source, is_episode: Callable[[Row], bool]) -> Iterator[Episode]:
    for _, _, table, steps, envs, groups in _batches(source, is_episode):
        limits = table.each(endings.truncated_in, endings.ABOUT_LIMITS)
        known = zip(table.rows, _prompts(table, envs), steps, envs, groups, limits, strict=True)
        for row, prompt, step, env, group, truncated in known:
            replied = split_reply(prompt.stripped, row["output"])
            yield Episode(
                step=step,
                env=env,
                group=group,
                problem=prompt.problem,
                truncated=truncated,
                turns=model_turns(replied),
                messages=prompt.stripped.messages + replied,
                fields=row,
            )


def scalars(source: Source, is_episode: Callable[[Row], bool]) -> Iterator[ScalarColumns]:
    for places, lines, table, steps, envs, groups in _batches(source, is_episode):
        keys, measured = line_keys(lines), _measured(table, envs)
        scores = _scores(table, source.notes)
        errors = table.each(endings.error_in, endings.ABOUT_ERRORS)
        yield ScalarColumns(
            key=keys,
            step=steps,
            env=envs,
            group=groups,
            problem=measured.problems,
            task=measured.tasks,
            expected=table.each(endings.expected_in, endings.ABOUT_ANSWERS),
            success=table.each(source.notes.success, SUCCESS_FIELDS),
            inferred=[False] * len(keys),
            reward=scores,
            score=scores,
            error=[error is not None for error in errors],
            truncated=table.each(endings.truncated_in, endings.ABOUT_LIMITS),
            turns=measured.turns,
            length=measured.lengths,
            reply=measured.replies,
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


def _prompts(table: RowColumns, envs: Sequence[str | None]) -> list[_Prompt]:
    asked = list(zip(envs, table.column("input"), strict=True))
    known = {pair: (_prompt if len(pair[1]) > _LONGEST_KEPT else _kept_prompt)(*pair) for pair in set(asked)}
    return list(map(known.__getitem__, asked))


def _measured(table: RowColumns, envs: Sequence[str | None]) -> _Chats:
    prompts, outputs = _prompts(table, envs), table.column("output")
    replies = outputs
    if any(prompt.stripped.started for prompt in prompts):
        replies = [prompt.stripped.started + output for prompt, output in zip(prompts, outputs, strict=True)]
    measured = _Chats(
        problems=[prompt.problem for prompt in prompts],
        tasks=[prompt.task for prompt in prompts],
        turns=[1] * len(replies),
        lengths=list(map(len, map(own_text, replies))),
        replies=hashes_of_replies(replies),
    )
    # Those are right for a single reply. The rows that have more are measured again.
    for row, (prompt, has_roles) in enumerate(zip(prompts, map(find_role, outputs), strict=True)):
        if prompt.examples or has_roles or prompt.stripped.is_run_on:
            replied = [m for m in split_reply(prompt.stripped, outputs[row]) if m.role == "assistant"]
            said = prompt.examples + replied
            measured.turns[row], measured.lengths[row] = len(replied), response_length(said)
            measured.replies[row] = hash_of_messages(said)
    return measured


def _prompt(env: str | None, text: str) -> _Prompt:
    stripped = split_prompt(text)
    messages = stripped.messages
    examples = [message for message in messages if message.role == "assistant"]
    return _Prompt(stripped, examples, problem_of(env, messages), task_hash(env, messages))


# Every validation dump of a run has the same prompts, and so has every epoch of training.
_kept_prompt = functools.lru_cache(maxsize=2**13)(_prompt)
