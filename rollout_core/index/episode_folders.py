"""Telling a folder of one-episode JSON files, in whatever format, from a look at a few of them."""

import functools
import re
from collections import defaultdict

from rollout_core.containers.compression import unpacked_name
from rollout_core.formats.file_rules import file_rules
from rollout_core.storage import FileStatus, StoredPath, kept_in_cache

_NAMES_A_STEP = re.compile(r"(step|checkpoint|ckpt)s?[_=-]?\d", re.IGNORECASE)
_NUMBER_OR_ID = re.compile(r"[0-9a-f-]*\d[0-9a-f-]*")
_LARGEST_FILE = 2**24
_FILES_TRIED = 5
_MOST_PATTERNS = 20


def episode_files(folder: StoredPath, files: dict[str, FileStatus]) -> list[str]:
    """The names of those that form one dump. A few files stand for all that are named like them."""
    names = [name for name, status in files.items() if _may_be_one(name, status)]
    if len(names) < 2:
        return []
    by_pattern: dict[str, list[str]] = defaultdict(list)
    for name in names:
        by_pattern[_NUMBER_OR_ID.sub("0", name)].append(name)
    formats, found = file_rules().signature, []
    for alike in by_pattern.values() if len(by_pattern) <= _MOST_PATTERNS else [names]:
        tried = alike[:: max(len(alike) // _FILES_TRIED, 1)][:_FILES_TRIED]
        single = [
            _holds_one(StoredPath(folder.store, folder.path / name), files[name].stamp, formats)
            for name in tried
        ]
        if 2 * sum(single) >= len(tried):
            found += alike
    return found if len(found) > 1 else []


def _may_be_one(name: str, status: FileStatus) -> bool:
    is_json = (
        not name.endswith(".jsonl")
        and status.kind == "file"
        and unpacked_name(name).lower().endswith(".json")
    )
    return is_json and status.size < _LARGEST_FILE and not _NAMES_A_STEP.search(name)


@functools.lru_cache(maxsize=2**14)
@kept_in_cache
def _holds_one(file: StoredPath, stamp: str, formats: str) -> bool:
    """Every scan asks, so the answer is kept until the file or the formats change."""
    from rollout_core.formats.recognition import holds_one_episode

    return holds_one_episode(file)
