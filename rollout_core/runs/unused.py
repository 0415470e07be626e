"""The files that give no episodes, or whose episodes must not count, and why."""

import contextlib
import filecmp
import re
import time
from collections.abc import Mapping
from typing import Literal, NamedTuple

from rollout_core.index.discovery import DumpFile
from rollout_core.index.dump_info import DumpInfo
from rollout_core.index.library import RECENTLY

Status = Literal["being written", "unreadable", "skipped", "empty", "backup", "not a dump"]
_Files = Mapping[str, tuple[DumpFile, DumpInfo]]  # by name

_PICKLE_ENDINGS = (".pkl", ".pickle", ".dp")
_EXPORT_ENDING = re.compile(r"\.jsonl(\.gz)?$")
_BACKUP_ENDING = re.compile(r"(\.(bak|backup|old|orig)|~)$", re.IGNORECASE)
_COPY_MARK = re.compile(r"( \(\d+\)|(?: - |[ _-])copy(?: ?\d+)?)(?=\.\w+$)", re.IGNORECASE)


class UnusedFile(NamedTuple):
    """A file that gives no episodes, and why."""

    name: str
    status: Status
    cause: str
    harmless: bool  # nothing is missing from the numbers because of it
    file: DumpFile | None = None


def reason_unused(file: DumpFile, info: DumpInfo, by_name: _Files) -> UnusedFile | None:
    if info.failure == "not a dump":
        expected = file.path == file.root.path or file.name.lower().endswith(_PICKLE_ENDINGS)
        return UnusedFile(file.name, "not a dump", info.cause, not expected, file)
    if info.failure == "truncated":
        # Trainers leave empty marker files, such as `done`, beside their dumps.
        marker = not file.size and file.path != file.root.path and file.path.suffix in ("", ".txt")
        growing = time.time() - file.modified < RECENTLY and not marker
        cause = f"{info.cause} (it may still be being written)" if growing else info.cause
        status: Status = "being written" if growing else "not a dump" if marker else "unreadable"
        return UnusedFile(file.name, status, cause, marker, file)
    if info.failure:
        return UnusedFile(file.name, "unreadable", info.cause, False, file)
    # Opened by itself, a sound dump without rows is an answer. Among others it is a gap in the curve.
    if not info.episodes and (info.faults or file.path != file.root.path):
        cause = "; ".join(["it holds no episodes", *(fault.cause for fault in info.faults)])
        return UnusedFile(file.name, "empty", cause, False, file)
    if original := _original_of(file, info, by_name):
        return UnusedFile(file.name, "backup", f"a copy of {original}, whose episodes count once", True, file)
    return None


def _original_of(file: DumpFile, info: DumpInfo, by_name: _Files) -> str | None:
    """The dump beside this one that it repeats. Equal content is not enough: two evaluations may agree."""

    def readable(name: str) -> bool:
        return name != file.name and name in by_name and by_name[name][1].episodes > 0

    if readable(name := _BACKUP_ENDING.sub("", file.name)):
        return name
    if readable(name := _COPY_MARK.sub("", file.name)):
        with contextlib.suppress(OSError):
            if filecmp.cmp(by_name[name][0].path, file.path, shallow=False):
                return name
    for name in (_EXPORT_ENDING.sub(".pkl", file.name), file.name.removesuffix(".gz")):
        if readable(name) and (by_name[name][1].episodes == info.episodes or info.format == "ragen-jsonl"):
            return name
    return None
