"""What depends on a whole run and on the user's choices: which files count, their runs, and their rules."""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from rollout_core.errors import ReadError, UsageError
from rollout_core.index.blocks import Block
from rollout_core.index.discovery import DumpFile
from rollout_core.index.dump_info import DumpInfo
from rollout_core.index.entry import Entry
from rollout_core.index.field_kinds import FieldKind
from rollout_core.index.library import LibraryContents
from rollout_core.runs.conditions import find_field
from rollout_core.runs.copies import find_copies
from rollout_core.runs.experiments import RunInfo, describe_runs
from rollout_core.runs.layout import RunAndStep, name_pattern, natural_key, place_dumps
from rollout_core.runs.overrides import apply_layout
from rollout_core.runs.rules import SuccessRule, choose_rule, field_kinds, parse_condition
from rollout_core.runs.unused import UnusedFile, reason_unused
from rollout_core.values import digest

ERROR_CHOICES = ("include", "exclude")
_CAUSES_SHOWN = 3


class Choices(NamedTuple):
    """The user's overrides of our guesses. Each is named after its flag."""

    success: str | None = None
    group_by: str | None = None
    layout: str | None = None
    errors: str | None = None  # one of `ERROR_CHOICES`; by default an errored episode's score stands

    def words(self) -> list[str]:
        """The flags that give these choices again."""
        given = {name: value for name, value in self._asdict().items() if value is not None}
        return [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]


class Checkpoint(NamedTuple):
    run: str
    step: int | None

    def __str__(self) -> str:
        return self.run if self.step is None else f"{self.run} @ {self.step}"


class PlacedDump(NamedTuple):
    file: DumpFile
    info: DumpInfo
    blocks: tuple[Block, ...]
    run: str
    step: int | None  # of the episodes whose rows give none, and of all if `step_forced`
    step_forced: bool
    rule: SuccessRule
    group_by: str | None  # the user's field, if this dump has it

    def step_of(self, own_step: int | None) -> int | None:
        """The step of an episode whose row gives `own_step`."""
        return self.step if own_step is None or self.step_forced else own_step

    def steps(self) -> list[int]:
        """The known steps of its episodes, in order."""
        return sorted({step for step in map(self.step_of, self.info.steps) if step is not None})


class RunWarning(NamedTuple):
    run: str
    text: str


class Plan(NamedTuple):
    dumps: list[PlacedDump]  # by run, then step; runs without steps come last, by time
    unused: list[UnusedFile]
    run_info: Mapping[str, RunInfo]
    doubts: Sequence[RunWarning]  # of files that were read, but whose numbers may mislead

    def warnings(self, runs: Collection[str] = ()) -> list[str]:
        """What may be missing from the numbers of `runs`, or of all, or mixed into them, with its file."""
        lines = [f"{file.name}: {file.cause}" for file in self.unused if not file.harmless]
        dumps = [dump for dump in self.dumps if not runs or dump.run in runs]
        lines += [f"{dump.file.name}: {fault.cause}" for dump in dumps for fault in dump.info.faults]
        return lines + [doubt.text for doubt in self.doubts if not runs or doubt.run in runs]


def chosen_problem(env: str | None, value: object) -> str | None:
    """The problem of an episode whose group the user's own field gives."""
    return None if value is None else digest("chosen", env or "", str(value))


def make_plan(
    contents: LibraryContents, choices: Choices, provided: Mapping[str, FieldKind] | None = None
) -> Plan:
    """`provided` has the columns that do not come from the dumps. Raises `UsageError` for unfit choices."""
    if choices.errors not in (None, *ERROR_CHOICES):
        raise UsageError(f"errors must be 'include' or 'exclude', not {choices.errors!r}")
    used, unused = _sort_out(contents)
    if not used:
        return Plan([], _by_name(unused), {}, [])
    files, infos = [entry.file for entry in used], [entry.info for entry in used]
    condition = parse_condition(choices.success, infos, provided) if choices.success else None
    group_by = find_field(choices.group_by, field_kinds(infos)) if choices.group_by else None
    places = place_dumps(files, infos)
    run_info, doubts, named = describe_runs(files, places), list[RunWarning](), set[str]()
    if choices.layout:
        places, run_info, pooled, named = apply_layout(choices.layout, files, places, run_info)
        doubts += [RunWarning(run, text) for run, text in pooled.items()]
    held = _still_being_written(used, places, contents.unfinished if contents.following else ())
    unused += held.values()
    counted = [
        (entry, place) for entry, place in zip(used, places, strict=True) if entry.file.name not in held
    ]
    runs: dict[str, list[DumpInfo]] = defaultdict(list)
    for entry, place in counted:
        runs[place.run].append(entry.info)
    rules = {run: choose_rule(dumps, condition, provided or ()) for run, dumps in runs.items()}
    dumps = _ordered(
        [
            PlacedDump(*entry, *place, rules[place.run], group_by if group_by in entry.info.fields else None)
            for entry, place in counted
        ]
    )
    doubts += _poolings([dump for dump in dumps if dump.run not in named])
    return Plan(dumps, _by_name(unused), run_info, doubts)


def require_dumps(plan: Plan, path: object) -> None:
    """Raise, with the causes, if nothing at `path` could be read."""
    if plan.dumps:
        return
    files = sorted(plan.unused, key=lambda file: file.harmless)
    if len(files) == 1 and files[0].file and files[0].file.path == files[0].file.root.path:
        raise ReadError(f"{path}: {files[0].cause}")
    causes = [f"{file.name}: {file.cause}" for file in files[:_CAUSES_SHOWN]]
    if len(files) > _CAUSES_SHOWN:
        causes.append(f"and {len(files) - _CAUSES_SHOWN:,} more")
    hint = "; ".join(causes) or "docs/formats.md lists what each trainer writes, and where"
    raise ReadError(f"{path}: no rollout dumps could be read ({hint})")


def _sort_out(contents: LibraryContents) -> tuple[list[Entry], list[UnusedFile]]:
    unused = [UnusedFile(item.name, "skipped", item.cause, item.harmless) for item in contents.skipped]
    readable = []
    for entry in contents.entries:
        if reason := reason_unused(entry.file, entry.info):
            unused.append(reason)
        else:
            readable.append(entry)
    copies = find_copies(readable)
    return [entry for entry in readable if entry.file.name not in copies], [*unused, *copies.values()]


def _by_name(unused: Sequence[UnusedFile]) -> list[UnusedFile]:
    return sorted(unused, key=lambda file: natural_key(file.name))


def _still_being_written(
    entries: Sequence[Entry], places: Sequence[RunAndStep], unfinished: Collection[str]
) -> dict[str, UnusedFile]:
    """The unfinished dumps of runs that have finished checkpoints to show meanwhile.

    A file that holds many steps may grow for days, so it is kept, and only its last step is doubted.
    """
    finished: dict[str, set[int | None]] = defaultdict(set)
    for entry, place in zip(entries, places, strict=True):
        if entry.file.name not in unfinished:
            finished[place.run].add(place.step)
    held = {}
    for (file, info, _), place in zip(entries, places, strict=True):
        if file.name in unfinished and len(info.steps) <= 1 and finished[place.run] - {place.step}:
            sign = next((fault.cause for fault in info.faults if fault.truncated), "it is still growing")
            cause = f"{sign}. It is held back until it is whole, or has been left alone for a while"
            held[file.name] = UnusedFile(file.name, "being written", cause, False, file)
    return held


def _poolings(dumps: Sequence[PlacedDump]) -> list[RunWarning]:
    firsts: dict[tuple[str, int], DumpFile] = {}
    warnings: dict[str, str] = {}
    for dump in dumps:
        for step in [] if dump.info.placement else dump.steps():
            first = firsts.setdefault((dump.run, step), dump.file)
            if first is dump.file or dump.run in warnings or name_pattern(first) == name_pattern(dump.file):
                continue
            warnings[dump.run] = (
                f"{dump.file.name}: pooled with {first.name} as step {step} of {dump.run}; "
                "if they are different runs, give a layout that names them"
            )
    return [RunWarning(run, text) for run, text in warnings.items()]


def _ordered(dumps: Sequence[PlacedDump]) -> list[PlacedDump]:
    stepped = {dump.run for dump in dumps if dump.step is not None or dump.info.steps != [None]}
    times = {dump.run: _time_of(dump.file) for dump in dumps if dump.run not in stepped}

    def key(dump: PlacedDump) -> tuple[object, ...]:
        step = -1 if dump.step is None else dump.step
        return times.get(dump.run, ""), natural_key(dump.run), dump.run, step

    ordered: list[PlacedDump] = []
    for _, members in groupby(sorted(dumps, key=key), lambda dump: (dump.run, dump.step)):
        shards = list(members)
        ordered += sorted(shards, key=lambda dump: natural_key(dump.file.name)) if shards[1:] else shards
    return ordered


def _time_of(file: DumpFile) -> str:
    """The time in a file's name, which survives copying, else that of its last change."""
    named = re.search(r"(20\d\d)-?(\d\d)-?(\d\d)[_T-]?(\d\d)[:-]?(\d\d)[:-]?(\d\d)", file.name)
    return "".join(named.groups()) if named else time.strftime("%Y%m%d%H%M%S", time.localtime(file.modified))
