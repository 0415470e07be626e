"""Episodes that a link opens as they were played, since their seeds alone would not give them again."""

import re
from contextlib import suppress
from pathlib import Path

from rollout_core.errors import ReadError
from rollout_core.paths import cache_folder
from rollout_core.probe.journal import records_in
from rollout_core.probe.record import Record
from rollout_core.probe.rows import to_line, to_row
from rollout_core.probe.saved import draft_beside
from rollout_core.values import digest

_MOST_KEPT = 500


def keep(record: Record) -> str:
    """Returns its name."""
    line = to_line(to_row(record))
    path = _folder() / f"{digest(line)}.jsonl"
    with draft_beside(path) as draft:
        draft.write_bytes(line)
        draft.replace(path)
    with suppress(OSError):
        for old in sorted(_folder().glob("*.jsonl"), key=lambda file: file.stat().st_mtime)[:-_MOST_KEPT]:
            old.unlink()
    return path.stem


def kept(name: str) -> Record | None:
    with suppress(ReadError):
        for record, _ in (
            records_in(_folder() / f"{name}.jsonl") if re.fullmatch(r"[0-9a-f]{1,64}", name) else ()
        ):
            return record
    return None


def _folder() -> Path:
    return cache_folder() / "played"
