"""What the coding agents share: SWE-bench's instances, its separate report, and how an agent's run ended."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rollout_core.episode import Episode
from rollout_core.formats.dialects.chat import as_text
from rollout_core.formats.endings import error_text
from rollout_core.formats.format import EpisodeFiles, SideFile
from rollout_core.formats.source import Source
from rollout_core.storage import StoredPath
from rollout_core.values import as_list, digest

REPORT_NAMES = ("results.json", "report.json")
_GRADED_LISTS = ("submitted_ids", "completed_ids", "unresolved_ids", "empty_patch_ids", "error_ids")
_LIMIT = re.compile(r"cost|context|limitsexceeded|timeexceeded|execution_time|command_timeout", re.IGNORECASE)
_OWN_DOING = re.compile(r"submitted|skipped|exit_(forfeit|command|format)|repeatedformaterror", re.IGNORECASE)


def instance_problem(instance: str) -> str:
    """The same whichever agent worked on it, so that their runs pair."""
    return digest("instance", instance)


class Report:
    """SWE-bench's verdicts, if its report lies in a run's folder. To submit a patch is not to solve."""

    def __init__(self, source: Source, folder: StoredPath, names: Sequence[str] = REPORT_NAMES) -> None:
        self._notes = source.notes
        files = [StoredPath(folder.store, folder.path / name) for name in names]
        found = ((file.name, source.side_object(file, source.notes.faults)) for file in files)
        self._name, lists = next((pair for pair in found if "resolved_ids" in pair[1]), ("", {}))
        self._ids = {key: set(map(as_text, as_list(lists[key]))) for key in lists if key.endswith("_ids")}

    def explain_absence(self) -> None:
        if not self._name:
            self._notes.remark(
                "The agent's files hold no verdict: a submitted patch may be wrong. "
                f"To get verdicts, copy SWE-bench's report into the run's folder as {REPORT_NAMES[0]}."
            )

    def grade(self, episode: Episode, instance: str) -> None:
        if not self._name:
            return
        self._notes.remark(f"Success is whether {self._name} lists the instance under resolved_ids.")
        graded = [self._ids[key] for key in _GRADED_LISTS if key in self._ids]
        resolved = instance in self._ids["resolved_ids"]
        if resolved or not graded or any(instance in ids for ids in graded):
            self._notes.success_fields.add("resolved")
            episode.success, episode.score = resolved, float(resolved)
            episode.fields = {**episode.fields, "resolved": resolved}
        if instance in self._ids.get("error_ids", ()):
            episode.error = episode.error or "SWE-bench could not grade the patch"


class Ending(NamedTuple):
    error: str | None
    truncated: bool | None


def ending_of(info: Mapping[str, Any]) -> Ending:
    """From `exit_status`, which is a word of the agent's own or the name of an exception."""
    status = as_text(info.get("exit_status")).strip()
    # SWE-agent submits what it has when it is stopped, and then writes "submitted (exit_cost)".
    cause = status.removeprefix("submitted (").removesuffix(")")
    if not status:
        return Ending(None, None)
    if _OWN_DOING.fullmatch(cause):
        return Ending(None, False)
    if _LIMIT.search(cause):
        return Ending(None, True)
    return Ending(error_text(": ".join(filter(None, [cause, as_text(info.get("exception_str"))]))), None)


def trajectory_files(ending: str) -> tuple[EpisodeFiles, ...]:
    """Each in a folder named like it, or all in one folder. `ending` is a regular expression."""
    return EpisodeFiles(_in_own_folder(ending), in_subfolders=True), EpisodeFiles(f"{ending}$")


def reports_of(ending: str) -> tuple[SideFile, ...]:
    places = [(_in_own_folder(ending), "../"), (f"{ending}$", "")]
    return tuple(SideFile(path, folder + name) for path, folder in places for name in REPORT_NAMES)


def run_folder(source: Source) -> StoredPath:
    """The folder above an instance's own, where it has one."""
    first = source.file_at(0)
    has_own_folder = first.name.startswith(first.path.parent.name + ".traj")
    return first.beside(".." if has_own_folder else ".")


def _in_own_folder(ending: str) -> str:
    return rf"/([^/]+)/\1{ending}$"
