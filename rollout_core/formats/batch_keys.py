"""The keys of a DataProto's episodes. As in `keys`, nothing here may ever change its result."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise, repeat, starmap
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_128_hexdigest

from rollout_core.dataproto import Batch
from rollout_core.formats.keys import ValueHasher, ids_key

_TEXT_COLUMNS = ("messages_list", "messages")  # they hold what the model wrote, so no token need be read
_RETOLD_COLUMNS = ("history", "metrics")  # long, and the messages and the score say the same
_LONGEST_PLAIN_CHAT = 2**28  # characters


class PlainChats(NamedTuple):
    """Chats whose messages have a role and a text and nothing else, laid end to end."""

    roles: list[str]
    texts: list[str]
    spans: list[slice]  # of each chat


def plain_chats(chats: Sequence[Any], most_characters: int) -> PlainChats | None:
    """None unless all are plain, and within that size."""
    if set(map(type, chats)) != {list} or sum(map(len, chats)) > most_characters:
        return None
    messages = list(chain.from_iterable(chats))
    if set(map(type, messages)) != {dict} or set(map(len, messages)) != {2}:
        return None
    try:
        roles, texts = (list(map(itemgetter(name), messages)) for name in ("role", "content"))
    except KeyError:
        return None
    if {*map(type, roles), *map(type, texts)} != {str}:
        return None
    found = PlainChats(roles, texts, list(starmap(slice, pairwise([0, *accumulate(map(len, chats))]))))
    return found if _size(found) <= most_characters else None


def _size(chats: PlainChats) -> int:
    return len(chats.roles) + sum(map(len, chats.roles)) + sum(map(len, chats.texts))


def _spelled(chats: PlainChats) -> list[str]:
    """A chat's own hash, which stands for it in the key."""
    try:
        texts = list(map(str.encode, chats.texts))
    except UnicodeEncodeError:
        texts = [text.encode("utf-8", "surrogatepass") for text in chats.texts]
    return [" ".join(chats.roles[span]) + xxh3_128_hexdigest(b"\0".join(texts[span])) for span in chats.spans]


class BatchKeys:
    """A key covers the step, the rows' values and score, and their tokens only where they have no text."""

    def __init__(self, batch: Batch, hasher: ValueHasher, score_tensors: Sequence[str]) -> None:
        self._hasher = hasher
        self._spellings: dict[int, Any] = {}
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
        chats = [self._chat(column[row]) for row in rows for column in self._chats]
        return self._hasher.key(step, *values, *chats)

    def keys_of_rows(self, rows: range, chats: PlainChats) -> list[str] | None:
        """`key` of each row alone, given their `chats`. None where that takes more than those."""
        if len(self._chats) != 1 or len(self._steps) != 1 or _size(chats) > _LONGEST_PLAIN_CHAT:
            return None
        cells = [column[rows.start : rows.stop] for column in self._columns]
        return list(map(self._hasher.key, repeat(self._steps[0]), *cells, _spelled(chats)))

    def _chat(self, chat: Any) -> Any:
        if id(chat) not in self._spellings:  # rows may share one
            plain = plain_chats([chat], _LONGEST_PLAIN_CHAT)
            self._spellings[id(chat)] = chat if plain is None else _spelled(plain)[0]
            self._hasher.spend(_size(plain) if plain else 0)
        return self._spellings[id(chat)]
