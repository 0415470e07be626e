"""The keys of a DataProto's episodes. As in `keys`, nothing here may ever change its result."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from rollout_core.dataproto import Batch
from rollout_core.formats.keys import ValueHasher, ids_key

_TEXT_COLUMNS = ("messages_list", "messages")  # they hold what the model wrote, so no token need be read
_RETOLD_COLUMNS = ("history",)  # long, and the messages say the same


class BatchKeys:
    """A key covers the step, the rows' values and score, and their tokens only where they have no text."""

    def __init__(self, batch: Batch, hasher: ValueHasher, score_tensors: Sequence[str]) -> None:
        self._hasher = hasher
        self._part_ends = list(accumulate(rows for rows, _ in batch.parts))
        self._steps = [meta.get("global_steps") for _, meta in batch.parts]
        columns = {name: column for name, column in batch.columns.items() if len(column) == batch.rows}
        has_text = any(name in columns for name in _TEXT_COLUMNS)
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
        return self._hasher.key(step, *[column[row] for row in rows for column in self._columns])
