"""The keys that readers look for, matched whatever their letter case. All others keep their spelling."""

import functools
from typing import Any

from rollout_core.containers.container import Row
from rollout_core.dataproto.jsonable import key_text

_KNOWN_KEYS = frozenset(
    """acc answer completion custom_id data_source env env_id env_name environment episode_reward error
    example_id final_reward finish_reason generated_text generation global_step global_steps
    ground_truth gts info input instruction is_correct messages metadata metrics model_output output
    problem prompt query question response reward score step success task task_id total_reward traj
    trial truncated uid""".split()  # noqa: SIM905
)


class _Respelled(dict[str, Any]):
    original: Row


def with_known_keys(row: Row) -> Row:
    keys = _respelled(tuple(row))
    if keys is None:
        return row
    respelled = _Respelled(zip(keys, row.values(), strict=True))
    respelled.original = row
    return respelled


def as_written(row: Row) -> Row:
    """A row from `with_known_keys` with the file's own spelling again."""
    return row.original if isinstance(row, _Respelled) else row


@functools.lru_cache(maxsize=64)
def _respelled(keys: tuple[object, ...]) -> tuple[str, ...] | None:
    def spelling(key: str) -> str:
        folded = key.strip().lower().replace(" ", "_").replace("-", "_")
        return folded if folded in _KNOWN_KEYS and folded not in keys else key

    respelled = tuple(spelling(key) if isinstance(key, str) else key_text(key) for key in keys)
    return None if respelled == keys else respelled
