"""The scalars of RAGEN's usual pickle, without building messages. A test holds both ways equal."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, compress, groupby
from typing import Any

from rollout_core.dataproto import Batch
from rollout_core.episode import Message
from rollout_core.formats import endings, ragen_inference, tensors
from rollout_core.formats.batch_keys import BatchKeys, PlainChats, plain_chats
from rollout_core.formats.dialects.chat import problem_of
from rollout_core.formats.dialects.spliced import own_text
from rollout_core.formats.format import WholeFileNeededError
from rollout_core.formats.ragen_metrics import untagged
from rollout_core.formats.row_columns import RowColumns
from rollout_core.formats.scalars import EPISODES_AT_ONCE, ScalarColumns, hash_of_text, task_hash
from rollout_core.formats.source import Source
from rollout_core.text import encodable
from rollout_core.values import as_id, as_label, as_mapping, as_number, as_step, numbers_in

_NO_FIELDS = ("messages_list", "history", "metrics")
_ROLES = frozenset({"system", "user", "assistant", "tool"})
_GREATEST_UNFOLDING = 20  # characters for each byte of the file
_MOST_METRICS = 200


def scalars(source: Source, score_tensors: Sequence[str]) -> Iterator[ScalarColumns]:
    """Raises `WholeFileNeededError` unless each row is an episode, with metrics and a whole chat."""
    batch, notes = source.batch, source.notes
    if batch is None or not _is_usual(batch):
        raise WholeFileNeededError
    columns = {name: column for name, column in batch.columns.items() if len(column) == batch.rows}
    chats, histories, metrics = (columns.pop(name) for name in _NO_FIELDS)
    keys = BatchKeys(batch, source.hasher, score_tensors)
    scores, step = tensors.row_scores(batch, *score_tensors), as_step(batch.meta.get("global_steps"))
    room = _GREATEST_UNFOLDING * source.container.bytes_held
    for start in range(0, batch.rows, EPISODES_AT_ONCE):
        span = slice(start, start + EPISODES_AT_ONCE)
        rows, plain = range(batch.rows)[span], plain_chats(chats[span], room)
        if plain is None or not _ROLES.issuperset(plain.roles):
            raise WholeFileNeededError
        room -= sum(map(len, plain.texts))
        tags, measured = zip(*map(untagged, metrics[span]), strict=True)
        labels = {tag: as_label(tag) for tag in set(tags)}
        replies, rewards, row_keys = (
            _replies(plain),
            _rewards(histories[span]),
            keys.keys_of_rows(rows, plain),
        )
        turns = list(map(len, replies))
        if None in labels.values() or 0 in turns or turns != list(map(len, rewards)) or row_keys is None:
            raise WholeFileNeededError
        envs = [labels[tag] for tag in tags]
        own = [{name: column[row] for name, column in columns.items()} for row in rows]
        fields = RowColumns([first | second for first, second in zip(own, measured, strict=True)])
        problems, tasks = zip(*_problems_and_tasks(plain, envs), strict=True)
        yield ScalarColumns(
            key=row_keys,
            step=[step] * len(rows),
            env=envs,
            group=[as_id(row.get("group_ids")) for row in own],
            problem=list(problems),
            task=list(tasks),
            expected=[None] * len(rows),
            success=fields.each(lambda row: notes.success(row, ("success",)), ["success"]),
            inferred=[False] * len(rows),
            reward=list(map(_total, rewards, scores[span])),
            score=scores[span],
            error=[error is not None for error in fields.each(endings.error_in, endings.ABOUT_ERRORS)],
            truncated=fields.each(endings.truncated_in, endings.ABOUT_LIMITS),
            turns=list(turns),
            length=[sum(map(len, map(own_text, texts))) for texts in replies],
            reply=[hash_of_text(encodable("\0".join(texts))) if any(texts) else 0 for texts in replies],
            rows=[[row] for row in rows],
            fields=fields.fields(),
        )
    notes.scores_may_judge = not ragen_inference.recorded_rates(numbers_in(batch.meta.get("metrics")))


def _is_usual(batch: Batch) -> bool:
    """Values that rows share are left to the reader, which counts what they unfold to."""
    columns = [batch.columns.get(name, ()) for name in _NO_FIELDS]
    return (
        len(batch.parts) == 1
        and "episode_ids" not in batch.columns
        and batch.rows > 0
        and all(len(set(map(id, column))) == len(column) == batch.rows for column in columns)
        and all(0 < len(as_mapping(metrics)) <= _MOST_METRICS for metrics in batch.columns["metrics"])
    )


def _rewards(histories: Sequence[Any]) -> list[list[float | None]]:
    """Of each turn of each episode."""
    if set(map(type, histories)) != {list} or set(map(type, chain.from_iterable(histories))) != {dict}:
        raise WholeFileNeededError
    if any("images" in entry for entry in chain.from_iterable(histories)):
        raise WholeFileNeededError
    return [
        [
            as_number(turn.get("reward"))
            for turn in history
            if "llm_response" in turn or "llm_raw_response" in turn
        ]
        for history in histories
    ]


def _total(rewards: Sequence[float | None], score: float | None) -> float | None:
    return score if None in rewards else round(math.fsum(filter(None, rewards)), 12)


def _replies(chats: PlainChats) -> list[list[str]]:
    is_reply = list(map("assistant".__eq__, chats.roles))
    return [list(compress(chats.texts[span], is_reply[span])) for span in chats.spans]


def _problems_and_tasks(chats: PlainChats, envs: Sequence[str | None]) -> Iterator[tuple[str | None, int]]:
    """A group's rollouts are neighbours, so its prompt is hashed once."""
    openings = [slice(span.start, chats.roles.index("assistant", span.start)) for span in chats.spans]
    prompts = [(env, chats.roles[span], chats.texts[span]) for env, span in zip(envs, openings, strict=True)]
    for (env, roles, texts), alike in groupby(prompts):
        messages = list(map(Message, roles, map(encodable, texts)))
        names = problem_of(env, messages), task_hash(env, messages)
        yield from (names for _ in alike)
