"""Questions about a file that take a look inside it."""

import os
import re
from pathlib import Path

from rollout_core.containers.compression import unpacked_name
from rollout_core.containers.errors import MayHoldEpisodesError
from rollout_core.errors import NotADumpError, ReadError
from rollout_core.formats.file_rules import file_rules, is_never_a_dump
from rollout_core.formats.reading import DumpReader
from rollout_core.storage import LOCAL, StoredPath, StoreError

_DUMP_NAME = re.compile(r"\.(jsonl?|ndjson|pkl|pickle|pt|dp|parquet|arrow|eval|traj)$", re.IGNORECASE)


def is_dump(path: Path) -> bool:
    """Whether replacing this local file would lose episodes: a dump, whole or damaged, or a part of one.

    Our own exports, empty files and files of other things are not.
    """
    file = StoredPath(LOCAL, Path(os.path.realpath(path)))
    if not file.is_file() or not (status := file.status()).size:
        return False
    if file_rules().for_path(file.path.as_posix()).episode_rule(file, status.stamp):
        return True
    try:
        reader = DumpReader(file)
    except MayHoldEpisodesError:
        return True
    except NotADumpError:
        return False
    except ReadError:
        return bool(_DUMP_NAME.search(unpacked_name(file.name))) or not is_never_a_dump(file.name)
    return not reader.format.is_derived


def holds_one_episode(file: StoredPath) -> bool:
    try:
        reader = DumpReader(file)
        return (
            len(reader.source.sample) == 1
            and not reader.source.header
            and sum(1 for _ in reader.episodes(detailed=False)) == 1
        )
    except StoreError:
        raise
    except Exception:  # indexing reports whatever is wrong with it
        return False
