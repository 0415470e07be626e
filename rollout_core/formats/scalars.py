"""Episodes without their text, by column: all that the index keeps of them."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from rollout_core.episode import Episode, Message
from rollout_core.formats.dialects.chat import opening, response_length
from rollout_core.formats.row_columns import FieldColumns, RowColumns

EPISODES_AT_ONCE = 2048


class ScalarColumns(NamedTuple):
    """Each list has an item for each episode. `Episode` explains those that have no comment."""

    key: list[str]
    step: list[int | None]
    env: list[str | None]
    group: list[int | str | None]
    problem: list[str | None]
    task: list[int]  # a hash of the environment and the opening without its system messages; 0 where unknown
    expected: list[str | None]
    success: list[bool | None]
    inferred: list[bool]  # the reader worked the success out, and the file does not record it
    reward: list[float | None]
    score: list[float | None]
    error: list[bool]
    truncated: list[bool | None]
    turns: list[int | None]
    length: list[int | None]  # characters that the model wrote
    reply: list[int]  # a hash of what the model wrote; 0 where it wrote nothing
    rows: list[Sequence[int]]
    fields: FieldColumns  # by dotted name


_COPIED = ("key", "step", "env", "group", "problem", "expected", "success", "reward", "score", "truncated")
_COPIED_NAMES = (*_COPIED, "turns", "rows")
_copied_from = attrgetter(*_COPIED_NAMES)
_DERIVED_NAMES = ("task", "inferred", "error", "length", "reply")


def scalar_columns_of(episodes: Iterable[Episode]) -> ScalarColumns:
    """No episode's text is held longer than it takes to measure it."""
    rows, fields = [], []
    for episode in episodes:
        replies = [message for message in episode.messages if message.role == "assistant"]
        derived = (
            task_hash(episode.env, episode.messages),
            episode.success_source == "inferred",
            episode.error is not None,
            response_length(replies),
            hash_of_messages(replies),
        )
        rows.append(_copied_from(episode) + derived)
        fields.append(episode.fields)
    names = (*_COPIED_NAMES, *_DERIVED_NAMES)
    columns = {name: [row[position] for row in rows] for position, name in enumerate(names)}
    return ScalarColumns(**columns, fields=RowColumns(fields).fields())


def task_hash(env: str | None, messages: Sequence[Message]) -> int:
    return hash_of_messages([message for message in opening(messages) if message.role != "system"], env)


def hash_of_text(text: str) -> int:
    return xxh3_64_intdigest(text.encode("utf-8", "replace"))


def hashes_of_replies(texts: Sequence[str]) -> list[int]:
    """`hash_of_messages` of each as one plain message. They must be encodable."""
    return [xxh3_64_intdigest(text.encode()) if text else 0 for text in texts]


def hash_of_messages(messages: Iterable[Message], heading: str | None = None) -> int:
    """0 where the messages hold nothing. That of one plain message is the hash of its text."""
    texts: list[str] = []
    for _, content, tool_calls, images, reasoning in messages:
        texts.append(content)
        if reasoning or tool_calls or images:
            texts += [reasoning or "", *(part for call in tool_calls for part in call)]
            texts += [str(xxh3_64_intdigest(image.data)) for image in images]
    return hash_of_text("\0".join([heading, *texts] if heading else texts)) if any(texts) else 0
