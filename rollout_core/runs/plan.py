"""What depends on a whole run and on the user's choices: which files count, their runs, and their rules."""

import contextlib
import filecmp
import re
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from rollout_core.episode import Episode
from rollout_core.index.discovery import DumpFile, Skipped
from rollout_core.index.dump_info import DumpInfo
from rollout_core.runs.layout import name_pattern, natural_key, place_dumps
from rollout_core.runs.rules import (
    BUILT_IN,
    SuccessRule,
    choose_rule,
    field_kinds,
    find_field,
    parse_condition,
)
from rollout_core.values import as_id, digest, scalar_fields

Status = Literal["being written", "unreadable", "skipped", "empty", "backup", "not a dump"]
_Files = Mapping[str, tuple[DumpFile, DumpInfo]]  # by name

RECENTLY = 120  # seconds within which a file that is cut short is taken to be still growing
_PICKLE_ENDINGS = (".pkl", ".pickle", ".dp")
_EXPORT_ENDING = re.compile(r"\.jsonl(\.gz)?$")
_BACKUP_ENDING = re.compile(r"(\.(bak|backup|old|orig)|~)$", re.IGNORECASE)
_COPY_MARK = re.compile(r"( \(\d+\)|(?: - |[ _-])copy(?: ?\d+)?)(?=\.\w+$)", re.IGNORECASE)


class Choices(NamedTuple):
    """The user's overrides of our guesses."""

    success: str | None = None
    group_by: str | None = None
    layout: str | None = None


class PlacedDump(NamedTuple):
    file: DumpFile
    info: DumpInfo
    run: str
    step: int | None  # of the episodes whose rows give none, and of all if `step_forced`
    step_forced: bool
    rule: SuccessRule
    group_by: str | None  # the user's field, if this dump has it

    def steps(self) -> list[int]:
        """The known steps of its episodes, in order."""
        settled = {self.step if step is None or self.step_forced else step for step in self.info.steps}
        return sorted(step for step in settled if step is not None)

    def settle(self, episode: Episode) -> Episode:
        """Complete an episode as read. `columns.resolve` does the same to whole columns."""
        episode.dump, episode.run = self.file.name, self.run
        if episode.step is None or self.step_forced:
            episode.step = self.step
        if self.group_by:
            regroup(episode, self.group_by)
        elif episode.env in self.info.blind_envs:
            episode.problem = None
        if episode.group is None:
            episode.group = episode.problem
        if condition := self.rule.condition:
            built_in = condition.field in BUILT_IN
            value = (
                getattr(episode, condition.field)
                if built_in
                else scalar_fields(episode.fields).get(condition.field)
            )
            episode.success, episode.success_source = condition.judge(value), "rule"
        elif self.rule.kind != "file":
            judged = self.rule.kind == "binary scores" and episode.score is not None
            episode.success, episode.success_source = episode.score == 1 if judged else None, "inferred"
        if episode.success is None:
            episode.success_source = None
        return episode


class UnusedFile(NamedTuple):
    """A file that gives no episodes, and why."""

    name: str
    status: Status
    cause: str
    harmless: bool  # nothing is missing from the numbers because of it
    file: DumpFile | None = None


class Plan(NamedTuple):
    dumps: list[PlacedDump]  # by run, then step; runs without steps come last, by time
    unused: list[UnusedFile]
    poolings: Mapping[str, str]  # by run, a warning where we guessed that unlike files are one checkpoint

    def warnings(self, runs: Collection[str] = ()) -> list[str]:
        """What may be missing from the numbers of `runs`, or of all, or mixed into them, with its file."""
        lines = [f"{file.name}: {file.cause}" for file in self.unused if not file.harmless]
        dumps = [dump for dump in self.dumps if not runs or dump.run in runs]
        lines += [f"{dump.file.name}: {fault.cause}" for dump in dumps for fault in dump.info.faults]
        return lines + [line for run, line in self.poolings.items() if not runs or run in runs]


def chosen_problem(env: str | None, value: object) -> str | None:
    """The problem of an episode whose group the user's own field gives."""
    return None if value is None else digest("chosen", env or "", str(value))


def regroup(episode: Episode, field: str) -> None:
    """Take the user's field as the episode's group and problem."""
    episode.group = as_id(scalar_fields(episode.fields).get(field))
    episode.problem = chosen_problem(episode.env, episode.group)


def make_plan(
    files: Sequence[tuple[DumpFile, DumpInfo]], skipped: Sequence[Skipped], choices: Choices
) -> Plan:
    unused = [UnusedFile(item.name, "skipped", item.cause, item.harmless) for item in skipped]
    by_name = {found.name: (found, info) for found, info in files}
    used = []
    for found, info in files:
        if reason := _reason_unused(found, info, by_name):
            unused.append(reason)
        else:
            used.append((found, info))
    unused.sort(key=lambda file: natural_key(file.name))
    if not used:
        return Plan([], unused, {})
    infos = [info for _, info in used]
    condition = parse_condition(choices.success, infos) if choices.success else None
    group_by = find_field(choices.group_by, field_kinds(infos)) if choices.group_by else None
    places = place_dumps([found for found, _ in used], [info.steps for info in infos], choices.layout)
    runs: dict[str, list[DumpInfo]] = defaultdict(list)
    for place, info in zip(places, infos, strict=True):
        runs[place.run].append(info)
    rules = {run: choose_rule(dumps, condition) for run, dumps in runs.items()}
    dumps = [
        PlacedDump(found, info, *place, rules[place.run], group_by if group_by in info.fields else None)
        for (found, info), place in zip(used, places, strict=True)
    ]
    dumps = _ordered(dumps)
    return Plan(dumps, unused, {} if choices.layout else _poolings(dumps))


def _poolings(dumps: Sequence[PlacedDump]) -> dict[str, str]:
    firsts: dict[tuple[str, int], DumpFile] = {}
    warnings: dict[str, str] = {}
    for dump in dumps:
        for step in dump.steps():
            first = firsts.setdefault((dump.run, step), dump.file)
            if first is dump.file or dump.run in warnings or name_pattern(first) == name_pattern(dump.file):
                continue
            warnings[dump.run] = (
                f"{dump.file.name}: pooled with {first.name} as step {step} of {dump.run}; "
                "if they are different runs, give a layout that names them"
            )
    return warnings


def _ordered(dumps: Sequence[PlacedDump]) -> list[PlacedDump]:
    stepped = {dump.run for dump in dumps if dump.step is not None or dump.info.steps != [None]}
    times = {dump.run: _time_of(dump.file) for dump in dumps if dump.run not in stepped}

    def key(dump: PlacedDump) -> tuple[object, ...]:
        step = -1 if dump.step is None else dump.step
        return times.get(dump.run, ""), natural_key(dump.run), dump.run, step, natural_key(dump.file.name)

    return sorted(dumps, key=key)


def _time_of(found: DumpFile) -> str:
    """The time in a file's name, which survives copying, else that of its last change."""
    named = re.search(r"(20\d\d)-?(\d\d)-?(\d\d)[_T-]?(\d\d)[:-]?(\d\d)[:-]?(\d\d)", found.name)
    return "".join(named.groups()) if named else time.strftime("%Y%m%d%H%M%S", time.localtime(found.modified))


def _reason_unused(found: DumpFile, info: DumpInfo, by_name: _Files) -> UnusedFile | None:
    if info.failure == "not a dump":
        expected = found.path == found.root.path or found.name.lower().endswith(_PICKLE_ENDINGS)
        return UnusedFile(found.name, "not a dump", info.cause, not expected, found)
    if info.failure == "truncated":
        # Trainers leave empty marker files, such as `done`, beside their dumps.
        marker = not found.size and found.path != found.root.path and found.path.suffix in ("", ".txt")
        growing = time.time() - found.modified < RECENTLY and not marker
        cause = f"{info.cause} (it may still be being written)" if growing else info.cause
        status: Status = "being written" if growing else "not a dump" if marker else "unreadable"
        return UnusedFile(found.name, status, cause, marker, found)
    if info.failure:
        return UnusedFile(found.name, "unreadable", info.cause, False, found)
    # Opened by itself, a sound dump without rows is an answer. Among others it is a gap in the curve.
    if not info.episodes and (info.faults or found.path != found.root.path):
        cause = "; ".join(["it holds no episodes", *(fault.cause for fault in info.faults)])
        return UnusedFile(found.name, "empty", cause, False, found)
    if original := _original_of(found, info, by_name):
        return UnusedFile(
            found.name, "backup", f"a copy of {original}, whose episodes count once", True, found
        )
    return None


def _original_of(found: DumpFile, info: DumpInfo, by_name: _Files) -> str | None:
    """The dump beside this one that it repeats. Equal content is not enough: two evaluations may agree."""

    def readable(name: str) -> bool:
        return name != found.name and name in by_name and by_name[name][1].episodes > 0

    if readable(name := _BACKUP_ENDING.sub("", found.name)):
        return name
    if readable(name := _COPY_MARK.sub("", found.name)):
        with contextlib.suppress(OSError):
            if filecmp.cmp(by_name[name][0].path, found.path, shallow=False):
                return name
    for name in (_EXPORT_ENDING.sub(".pkl", found.name), found.name.removesuffix(".gz")):
        if readable(name) and (by_name[name][1].episodes == info.episodes or info.format == "ragen-jsonl"):
            return name
    return None
