"""What to say of a file that no format claims: its keys, and whether episodes may be lost with it."""

import re
from collections.abc import Sequence
from typing import Any

from rollout_core.containers.container import Row
from rollout_core.containers.errors import MayHoldEpisodesError
from rollout_core.containers.opening import ARCHIVE_ADVICE
from rollout_core.errors import NotADumpError, ReadError
from rollout_core.formats.source import Source, error_for
from rollout_core.text import one_line, shorten
from rollout_core.values import as_list, as_number, is_chat, lower_keys

_KEYS_NAMED = 12
_ITEMS_SEARCHED = 30
_DEPTH_SEARCHED = 8
_HOLDERS = {"json": "JSON", "table": "a table", "pickle": "a pickle", "folder": "a folder of files"}
_NO_OUTCOME = re.compile(r"(^|[^a-z])(id|ids|idx|index|step|epoch|time|timestamp|ts|level|seed|line|pid)$")
_OUTCOME = re.compile(r"(total_|final_|episode_)?(reward|score)s?|success|acc|is_correct|correct")
_MODEL_ROLES = ("assistant", "gpt", "model", "agent", "ai")


def refusal(source: Source) -> ReadError:
    if source.archive:
        return MayHoldEpisodesError(f"it is a zip archive, {ARCHIVE_ADVICE}")
    if source.sample_faults and source.name.lower().endswith(".json"):
        return error_for(source.sample_faults[0])
    holder = _HOLDERS[source.container.kind]
    if not source.sample:
        return NotADumpError(f"it is {holder} without rows")
    keys = list(dict.fromkeys(key for row in source.sample for key in row))
    named = ", ".join(one_line(shorten(key, 40)) for key in keys[:_KEYS_NAMED])
    more = f" and {len(keys) - _KEYS_NAMED:,} more" if len(keys) > _KEYS_NAMED else ""
    cause = (
        f"it is {holder}, but holds no chat messages and no prompt with a response. "
        f"Its keys are: {named or 'none'}{more}. To read it, see “Adding a format” in docs/formats.md"
    )
    return (MayHoldEpisodesError if _may_hold_episodes(source.sample) else NotADumpError)(cause)


def _may_hold_episodes(rows: Sequence[Row]) -> bool:
    """Settings, metrics and data sets of prompts do not. Graded text does, as does a model's turn."""
    return (len(rows) > 1 and any(map(_is_graded_text, rows))) or any(
        _holds_an_episode(row, _DEPTH_SEARCHED, set()) for row in rows
    )


def _is_graded_text(row: Row) -> bool:
    texts = [value for value in row.values() if isinstance(value, str) and as_number(value) is None]
    numbers = [
        key
        for key, value in lower_keys(row).items()
        if as_number(value) is not None and not _NO_OUTCOME.search(key) and key != "answer"
    ]
    return bool(numbers) and len(texts) > 1 and any(map(_is_prose, texts))


def _holds_an_episode(value: Any, depth: int, seen: set[int]) -> bool:
    if not depth or id(value) in seen or not isinstance(value, dict | list | tuple):
        return False
    seen.add(id(value))
    if is_chat(value):
        turns = [turn for turn in value[:_ITEMS_SEARCHED] if isinstance(turn, dict)]
        return any(isinstance(said, str) and said in _MODEL_ROLES for turn in turns for said in turn.values())
    if isinstance(value, dict):
        graded = any(_OUTCOME.fullmatch(key) for key in lower_keys(value))
        if graded and any(_is_prose(next(iter(as_list(item)), item)) for item in value.values()):
            return True
    items = list(value.values()) if isinstance(value, dict) else value
    return any(_holds_an_episode(item, depth - 1, seen) for item in items[:_ITEMS_SEARCHED])


def _is_prose(value: Any) -> bool:
    return isinstance(value, str) and " " in value[:200].strip() and any(map(str.isalpha, value[:200]))
