"""The scalars of a stretch of episodes, packed by column so that each part is unpacked only when needed.

Names are kept as 64-bit hashes, so blocks made apart, by several workers or as a file grows, simply
follow one another.
"""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from rollout_core.index.parcels import Packed
from rollout_core.values import Scalar

if TYPE_CHECKING:
    from rollout_core.formats.scalars import ScalarColumns

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

KEY_BYTES = 16
UNKNOWN_FLAG = -1

# An unknown hash is 0, an unknown number NaN, and an unknown yes or no `UNKNOWN_FLAG`.
RECORD = np.dtype(
    [(name, "<u8") for name in ("env", "group", "problem", "task", "expected", "trial", "reply")]
    + [(name, "<f8") for name in ("step", "reward", "score", "turns", "length")]
    + [(name, "i1") for name in ("success", "truncated", "inferred", "error")]
)
Records = NDArray[np.void]
FieldValues = Mapping[str, Sequence[Scalar | None]]

# Fields that number the tries at one task, and those that name the task.
_TRIAL_FIELDS = ("trial", "attempt", "rollout_index", "_ng_rollout_index", "sample_idx")
_TASK_FIELDS = ("task_id", "example_id", "instance_id", "_ng_task_index", "id")
_PROBLEM_DIGITS = 16
_MOST_LEFT_PLAIN = 24  # records; their entry takes one page of the disk, packed or not


@dataclass(frozen=True, slots=True)
class Block:
    """Equal to any other with the same episodes, read the same way."""

    size: int  # episodes
    steps: Sequence[int | None]  # the distinct ones
    records: Packed
    keys: Packed  # not compressed: `KEY_BYTES` for each episode
    origins: Packed  # each episode's rows in the file, and the name of its group
    fields: Mapping[str, Packed]

    def __hash__(self) -> int:
        return hash(self.keys[:KEY_BYTES])

    def field(self, name: str) -> list[Scalar | None]:
        if name not in self.fields:
            return [None] * self.size
        values: list[Scalar | None] = _unpack_json(self.fields[name])
        return values

    def rows_and_groups(self) -> tuple[list[list[int]], list[int | str | None]]:
        rows, groups = _unpack_json(self.origins)
        return rows, groups


def records_of(episodes: "ScalarColumns") -> Records:
    records = np.zeros(len(episodes.key), RECORD)
    for name in ("env", "group", "expected"):
        records[name] = _each(name_hash, getattr(episodes, name))
    records["problem"] = _each(problem_number, episodes.problem)
    records["trial"] = _trials(episodes.fields)
    for name in ("task", "reply"):
        records[name] = np.array(getattr(episodes, name), dtype=np.uint64)
    for name in ("step", "reward", "score", "turns", "length"):
        records[name] = np.array(getattr(episodes, name), dtype=float)
    for name in ("success", "truncated", "inferred", "error"):
        records[name] = _each(_flag_code, getattr(episodes, name))
    return records


def pack_block(episodes: "ScalarColumns", records: Records) -> Block:
    def pack(data: bytes) -> bytes:
        return compressor.compress(data, compressor.FLUSH_FRAME)

    compressor = zstd.ZstdCompressor(level=1)
    return Block(
        len(records),
        list(dict.fromkeys(episodes.step)),
        records.tobytes() if len(records) <= _MOST_LEFT_PLAIN else pack(records.tobytes()),
        bytes.fromhex("".join(episodes.key)),
        pack(orjson.dumps([episodes.rows, episodes.group])),
        {name: pack(orjson.dumps(values)) for name, values in episodes.fields.items()},
    )


def unpack_records(blocks: Iterable[Block]) -> Records:
    parts = [b.records if b.size <= _MOST_LEFT_PLAIN else zstd.decompress(b.records) for b in blocks]
    return np.frombuffer(b"".join(parts), RECORD)


def name_hash(name: object) -> int:
    """Of an environment, a group or an answer. 7 and "7" are one name."""
    return 0 if name is None else xxh3_64_intdigest(str(name).encode(errors="replace"))


def problem_number(name: str | None) -> int:
    """A problem's id is 16 hex digits, and so fits the record itself. Any other name is hashed."""
    if name is not None and len(name) == _PROBLEM_DIGITS and not name.strip("0123456789abcdef"):
        return int(name, 16)
    return name_hash(name)


def problem_name(number: int) -> str:
    return f"{number:0{_PROBLEM_DIGITS}x}"


def _each(convert: Callable[[Any], int], values: Sequence[Any]) -> int | list[int]:
    """Each distinct value is converted once, and a single one stands for all."""
    converted = {value: convert(value) for value in set(values)}
    return converted[values[0]] if len(converted) == 1 else list(map(converted.__getitem__, values))


def _flag_code(flag: bool | None) -> int:
    return UNKNOWN_FLAG if flag is None else int(flag)


def _trials(fields: FieldValues) -> int | list[int]:
    """Equal for two episodes that claim to be the same try at the same task."""
    trials = next((fields[name] for name in _TRIAL_FIELDS if name in fields), None)
    if trials is None:
        return 0
    tasks = next((fields[name] for name in _TASK_FIELDS if name in fields), [None] * len(trials))
    pairs = zip(tasks, trials, strict=True)
    return _each(name_hash, [None if trial is None else f"{task}\0{trial}" for task, trial in pairs])


def _unpack_json(packed: Packed) -> Any:
    return orjson.loads(zstd.decompress(packed))
