"""The scalars of RAGEN's usual pickle, without building messages. A test holds both ways equal."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

from rollout_core.dataproto import Batch
from rollout_core.episode import Message
from rollout_core.formats import endings, ragen_inference, tensors
from rollout_core.formats.batch_keys import BatchKeys, roles_and_texts
from rollout_core.formats.dialects.chat import problem_of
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


class _Played(NamedTuple):
    problem: str | None
    task: int
    reward: float | None
    turns: int
    length: int
    reply: int


def scalars(source: Source, score_tensors: Sequence[str]) -> Iterator[ScalarColumns]:
    """Raises `WholeFileNeededError` unless each row is an episode, with metrics and a whole chat."""
    batch, notes = source.batch, source.notes
    if batch is None or not _is_usual(batch):
        raise WholeFileNeededError
    columns = {name: column for name, column in batch.columns.items() if len(column) == batch.rows}
    chats, histories, metrics = (columns.pop(name) for name in _NO_FIELDS)
    keys = BatchKeys(batch, source.hasher, score_tensors)
    scores, step = tensors.row_scores(batch, *score_tensors), as_step(batch.meta.get("global_steps"))
    reader = _ChatReader(_GREATEST_UNFOLDING * source.container.bytes_held)
    for start in range(0, batch.rows, EPISODES_AT_ONCE):
        rows = range(batch.rows)[start : start + EPISODES_AT_ONCE]
        tags, measured = zip(*[untagged(metrics[row]) for row in rows], strict=True)
        labels = {tag: as_label(tag) for tag in set(tags)}
        if None in labels.values():
            raise WholeFileNeededError
        envs = [labels[tag] for tag in tags]
        own = [{name: column[row] for name, column in columns.items()} for row in rows]
        fields = RowColumns([first | second for first, second in zip(own, measured, strict=True)])
        played = [reader.played(env, chats[row], histories[row]) for row, env in zip(rows, envs, strict=True)]
        yield ScalarColumns(
            key=[keys.key([row]) for row in rows],
            step=[step] * len(rows),
            env=envs,
            group=[as_id(row.get("group_ids")) for row in own],
            problem=[each.problem for each in played],
            task=[each.task for each in played],
            expected=[None] * len(rows),
            success=fields.each(lambda row: notes.success(row, ("success",)), ["success"]),
            inferred=[False] * len(rows),
            reward=[
                scores[row] if each.reward is None else each.reward
                for row, each in zip(rows, played, strict=True)
            ],
            score=scores[rows.start : rows.stop],
            error=[error is not None for error in fields.each(endings.error_in, endings.ABOUT_ERRORS)],
            truncated=fields.each(endings.truncated_in, endings.ABOUT_LIMITS),
            turns=[each.turns for each in played],
            length=[each.length for each in played],
            reply=[each.reply for each in played],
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


class _ChatReader:
    def __init__(self, most_characters: int) -> None:
        self._left = most_characters
        self._last_opening: tuple[str | None, list[str]] | None = None
        self._names: tuple[str | None, int] = None, 0

    def played(self, env: str | None, chat: Any, history: Any) -> _Played:
        parts = roles_and_texts(chat)
        if parts is None or type(history) is not list or set(map(type, history)) != {dict}:
            raise WholeFileNeededError
        roles, turns = parts[::2], _turns(history)
        replies = list(compress(parts[1::2], map("assistant".__eq__, roles)))
        self._left -= sum(map(len, parts))
        if not replies or len(replies) != len(turns) or not _ROLES.issuperset(roles) or self._left < 0:
            raise WholeFileNeededError
        rewards = [reward for turn in turns if (reward := as_number(turn.get("reward"))) is not None]
        return _Played(
            *self._problem_and_task(env, parts[: 2 * roles.index("assistant")]),
            reward=round(math.fsum(rewards), 12) if len(rewards) == len(turns) else None,
            turns=len(turns),
            length=sum(map(len, replies)),
            reply=hash_of_text(encodable("\0".join(replies))) if any(replies) else 0,
        )

    def _problem_and_task(self, env: str | None, opening: list[str]) -> tuple[str | None, int]:
        """A group's rollouts are neighbours, so its prompt is hashed once."""
        if (env, opening) != self._last_opening:
            messages = list(map(Message, opening[::2], map(encodable, opening[1::2])))
            self._last_opening = env, opening
            self._names = problem_of(env, messages), task_hash(env, messages)
        return self._names


def _turns(history: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    turns = [entry for entry in history if "llm_response" in entry or "llm_raw_response" in entry]
    if any("images" in turn for turn in turns):
        raise WholeFileNeededError
    return turns
