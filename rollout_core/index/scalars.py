"""An episode without its text: all that the index keeps of it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from xxhash import xxh3_64_intdigest

from rollout_core.episode import Episode, Message
from rollout_core.formats.dialects.chat import opening, response_length


class EpisodeScalars(NamedTuple):
    key: str
    step: int | None
    env: str | None
    group: int | str | None
    problem: str | None
    task: int  # a hash of the environment and the opening without its system messages; 0 where unknown
    expected: str | None
    success: bool | None
    inferred: bool  # the reader worked the success out, and the file does not record it
    reward: float | None
    score: float | None
    error: bool
    truncated: bool | None
    turns: int | None
    length: int | None  # characters that the model wrote
    reply: int  # a hash of what the model wrote; 0 where it wrote nothing
    rows: Sequence[int]
    fields: Mapping[str, Any]


def scalars_of(episode: Episode) -> EpisodeScalars:
    asked = [message for message in opening(episode.messages) if message.role != "system"]
    replies = [message for message in episode.messages if message.role == "assistant"]
    return EpisodeScalars(
        episode.key,
        episode.step,
        episode.env,
        episode.group,
        episode.problem,
        hash_of_messages(asked, episode.env or ""),
        episode.expected,
        episode.success,
        episode.success_source == "inferred",
        episode.reward,
        episode.score,
        episode.error is not None,
        episode.truncated,
        episode.turns,
        response_length(replies),
        hash_of_messages(replies),
        episode.rows,
        episode.fields,
    )


def hash_of_text(text: str) -> int:
    return xxh3_64_intdigest(text.encode(errors="replace"))


def hash_of_messages(messages: Iterable[Message], heading: str = "") -> int:
    """0 where the messages hold nothing."""
    texts: list[str] = []
    for message in messages:
        texts.append(message.content)
        if message.reasoning:
            texts.append(message.reasoning)
        texts += [part for call in message.tool_calls for part in call]
        texts += [str(xxh3_64_intdigest(image.data)) for image in message.images]
    return hash_of_text("\0".join([heading, *texts])) if any(texts) else 0
