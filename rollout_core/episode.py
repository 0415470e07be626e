"""The vocabulary.

A *run* has *checkpoints*; a checkpoint's *dump* holds *episodes*; the episodes of one *problem* in a
dump form a *group*. Unknown is always `None`, never 0 or False.
"""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

SuccessSource = Literal["recorded", "inferred", "rule"]


class ToolCall(NamedTuple):
    name: str
    arguments: str  # as written, usually JSON


class Image(NamedTuple):
    """Raw pixels in a Pillow `mode`, or an encoded file (PNG, JPEG) when `mode` is None."""

    data: bytes
    mode: str | None = None
    size: tuple[int, int] | None = None
    palette: Sequence[int] | None = None


class Message(NamedTuple):
    role: str  # "system", "user", "assistant" or "tool"; any other role is kept as written
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    images: tuple[Image, ...] = ()
    reasoning: str | None = None  # only where the format keeps it apart from `content`


class Turn(NamedTuple):
    """What the environment recorded about one model turn."""

    reward: float | None = None
    valid: bool | None = None
    actions: Sequence[Any] | None = None
    state: str | None = None  # what the model saw before it acted
    info: Mapping[str, Any] | None = None


class TokenValues(NamedTuple):
    """What a dump without tensors records for each token of an episode. All its sequences have one length."""

    values: Mapping[str, Sequence[float | None]]  # by the dump's own name, such as "logprobs"
    ids: Sequence[int] | None = None
    texts: Sequence[str] | None = None
    prompt_length: int = 0
    generated: Sequence[bool] | None = None  # None means all after the prompt


@dataclass(slots=True, kw_only=True)
class Episode:
    dump: str = ""  # the path relative to the folder opened
    index: int = 0  # position among the dump's episodes
    key: str = ""  # the lasting identity: 32 hex digits of a hash of what the file says about it
    run: str = ""
    step: int | None = None
    env: str | None = None
    group: int | str | None = None  # shared by the rollouts of one problem inside one dump
    problem: str | None = None  # the same for the same problem at every checkpoint
    expected: str | None = None  # the data set's answer, which tells apart problems with one prompt
    success: bool | None = None
    success_source: SuccessSource | None = None
    reward: float | None = None  # the environment's return where it is recorded, else `score`
    score: float | None = None  # what the trainer saw, penalties and normalisation included
    error: str | None = None  # what went wrong around the model, such as a time-out or a crashed sandbox
    truncated: bool | None = None  # whether a limit on length or turns ended it
    turns: int | None = None  # model turns
    messages: Sequence[Message] = ()
    turn_records: Sequence[Turn] = ()  # empty, or one for each assistant message
    final_state: Message | None = None  # the state after the last turn, where `messages` lacks it
    tokens: TokenValues | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)  # everything else in the row
    rows: Sequence[int] = ()  # where it lies in the file: tensor rows, or byte offsets of JSON lines

    def _repr_html_(self) -> str:
        """Jupyter shows an episode as its transcript."""
        # By name, since the transcript lies in a layer above this one.
        html: str = importlib.import_module("rollout_core.transcript.notebook").notebook_html(self)
        return html


class Fault(NamedTuple):
    """Something that went wrong while reading a dump that could still be read."""

    cause: str
    rows_skipped: int = 0
    truncated: bool = False  # the file ends in the middle of a row
