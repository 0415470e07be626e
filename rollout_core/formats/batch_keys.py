"""The keys of a DataProto's episodes. As in `keys`, nothing here may ever change its result."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, chain
from operator import itemgetter
from typing import Any

import numpy as np

from rollout_core.dataproto import Batch
from rollout_core.formats.keys import ValueHasher, ids_key

_TEXT_COLUMNS = ("messages_list", "messages")  # they hold what the model wrote, so no token need be read
_RETOLD_COLUMNS = ("history", "metrics")  # long, and the messages and the score say the same
_role_and_text = itemgetter("role", "content")


def roles_and_texts(chat: Any) -> list[str] | None:
    """By turns, of a list of messages that have nothing else. None for any other value."""
    if type(chat) is not list or set(map(type, chat)) != {dict} or set(map(len, chat)) != {2}:
        return None
    try:
        parts = list(chain.from_iterable(map(_role_and_text, chat)))
    except KeyError:
        return None
    return parts if set(map(type, parts)) == {str} else None


class BatchKeys:
    """A key covers the step, the rows' values and score, and their tokens only where they have no text."""

    def __init__(self, batch: Batch, hasher: ValueHasher, score_tensors: Sequence[str]) -> None:
        self._hasher = hasher
        self._part_ends = list(accumulate(rows for rows, _ in batch.parts))
        self._steps = [meta.get("global_steps") for _, meta in batch.parts]
        columns = {name: column for name, column in batch.columns.items() if len(column) == batch.rows}
        self._chats = [columns.pop(name) for name in _TEXT_COLUMNS if name in columns]
        has_text = bool(self._chats)
        self._columns = [
            columns[name] for name in sorted(columns) if not (has_text and name in _RETOLD_COLUMNS)
        ]
        tensors = {
            name: tensor for name, tensor in batch.tensors.items() if tensor.shape[:1] == (batch.rows,)
        }
        if scores := next((tensors[name] for name in score_tensors if name in tensors), None):
            with np.errstate(over="ignore"):  # in single precision, the order of summing does not show
                self._columns.append((scores.row_sums().astype(np.float32) + 0).tolist())
        if not has_text:
            wanted = ["responses"] if "responses" in tensors else ["input_ids"]
            wanted += ["prompts"] * ("raw_prompt" not in columns)
            for tensor in (tensors[name] for name in wanted if name in tensors):
                self._columns.append([ids_key(row) for block in tensor.chunks() for row in block])

    def key(self, rows: Sequence[int]) -> str:
        step = self._steps[bisect_right(self._part_ends, rows[0])]
        values = [column[row] for row in rows for column in self._columns]
        for chat in [column[row] for row in rows for column in self._chats]:
            values += roles_and_texts(chat) or [chat]
        return self._hasher.key(step, *values)
