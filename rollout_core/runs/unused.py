"""The files that give no episodes, and why."""

import time
from typing import Literal, NamedTuple

from rollout_core.containers.compression import unpacked_name
from rollout_core.index.discovery import DumpFile
from rollout_core.index.dump_info import DumpInfo
from rollout_core.index.library import RECENTLY

Status = Literal["being written", "unreadable", "skipped", "empty", "backup", "not a dump"]

_PICKLE_ENDINGS = (".pkl", ".pickle", ".dp")


class UnusedFile(NamedTuple):
    """A file that gives no episodes, and why."""

    name: str
    status: Status
    cause: str
    harmless: bool  # nothing is missing from the numbers because of it
    file: DumpFile | None = None


def reason_unused(file: DumpFile, info: DumpInfo) -> UnusedFile | None:
    if info.failure == "not a dump":
        expected = file.path == file.root.path or unpacked_name(file.name).lower().endswith(_PICKLE_ENDINGS)
        return UnusedFile(file.name, "not a dump", info.cause, not expected, file)
    if info.failure == "unrecognised":
        return UnusedFile(file.name, "not a dump", info.cause, False, file)
    if info.failure == "truncated":
        # Trainers leave empty marker files, such as `done`, beside their dumps.
        marker = not file.size and file.path != file.root.path and file.path.suffix in ("", ".txt")
        growing = time.time() - file.modified < RECENTLY and not marker and not file.root.finished
        cause = f"{info.cause} (it may still be being written)" if growing else info.cause
        status: Status = "being written" if growing else "not a dump" if marker else "unreadable"
        return UnusedFile(file.name, status, cause, marker, file)
    if info.failure:
        return UnusedFile(file.name, "unreadable", info.cause, False, file)
    # Opened by itself, a sound dump without rows is an answer. Among others it is a gap in the curve.
    if not info.episodes and (info.faults or file.path != file.root.path):
        cause = "; ".join(["it holds no episodes", *(fault.cause for fault in info.faults)])
        return UnusedFile(file.name, "empty", cause, False, file)
    return None
