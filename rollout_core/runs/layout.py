"""Telling a dump's run and step from its path."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from rollout_core.containers.compression import unpacked_name
from rollout_core.formats.placement import Placement
from rollout_core.index.discovery import DumpFile
from rollout_core.index.dump_file import spelled
from rollout_core.index.dump_info import DumpInfo

_NAMED_STEP = re.compile(
    r"(?<![a-z])(?:global[_-]?steps?|step|checkpoint|ckpt)[_=-]?(\d+)(?!\d|\.\d)", re.IGNORECASE | re.ASCII
)
_NUMBERED_FILE = re.compile(
    r"(\d+)\.(?:jsonl|ndjson|parquet|arrow|feather|csv|tsv)", re.IGNORECASE | re.ASCII
)
_TIMESTAMP = re.compile(
    r"20[1-9]\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d{4}|\d{6})?|1[4-9]\d{8}(?:\d{3})?"
)
_ENDING = re.compile(
    r"(\.(jsonl?|ndjson|pkl|pickle|pt|dp|parquet|arrow|feather|csv|tsv|eval))+$", re.IGNORECASE
)
SHARD_NAME = r"(?:rank|shard|part|worker|chunk|gpu|node)[_-]?\d+"
_SHARD = re.compile(SHARD_NAME + r"|\d{8}[_T-]?\d*", re.IGNORECASE)
_SPLIT = re.compile(r"(?<![a-z])(train|val|eval|test)(?:ing|id|idation|uation)?(?![a-z])", re.IGNORECASE)
_SEPARATORS = "_-=. "
_NUMBERED_TEXT = re.compile(r"(\D*)(\d{0,18})")
_NAMES_KEPT = 2**16  # every new dump makes a new plan, which asks about all the old names again


class RunAndStep(NamedTuple):
    run: str
    step: int | None  # for the rows that give none themselves
    forced: bool = False  # the user's layout gave the step, so it holds for every row


class _Parsed(NamedTuple):
    folders: tuple[str, ...]  # without the part that names the step
    step: int | None
    series: str = ""  # what the file's name has before its step, as in ppo_step_10.jsonl


class _Member(NamedTuple):
    """One of the dumps with steps whose folders would make them one run."""

    series: str
    split: str  # "train", "val" and the like, where its name says so
    steps: Sequence[int]


def place_dumps(files: Sequence[DumpFile], infos: Sequence[DumpInfo]) -> list[RunAndStep]:
    """The run and step of each file. No two runs share a name."""
    row_steps = [info.steps for info in infos]
    parsed = [_parse(file.relative, bool(file.members), _step_above(file)) for file in files]
    steps = [_known(own) or _known([path.step]) for path, own in zip(parsed, row_steps, strict=True)]
    neighbours: dict[tuple[object, ...], list[int]] = defaultdict(list)
    placed: dict[int, RunAndStep] = {}
    for position, (file, path, info) in enumerate(zip(files, parsed, infos, strict=True)):
        if info.placement:
            placed[position] = _as_the_format_says(file, info.placement, _known(info.steps))
        else:
            neighbours[file.root.prefix, path.folders].append(position)
    for positions in neighbours.values():
        stepped = [position for position in positions if steps[position]]
        names = _series_names([_Member(parsed[p].series, split_in_name(files[p]), steps[p]) for p in stepped])
        for position, name in zip(stepped, names, strict=True):
            path, own = parsed[position], steps[position]
            run = run_name(files[position], [*path.folders, *name])
            placed[position] = RunAndStep(run, own[0] if len(own) == 1 else path.step)
        stepless = [position for position in positions if not steps[position]]
        for position in stepless:
            run = _stepless_name(files[position], parsed[position].folders, alone=len(stepless) == 1)
            placed[position] = RunAndStep(run, None)
    places = _occasions_apart([placed[position] for position in range(len(files))], infos)
    uses = Counter(place.run for place in places)
    return [
        RunAndStep(file.name, None) if uses[place.run] > 1 and not own and not info.placement else place
        for file, place, own, info in zip(files, places, steps, infos, strict=True)
    ]


def _occasions_apart(places: Sequence[RunAndStep], infos: Sequence[DumpInfo]) -> list[RunAndStep]:
    """Evaluations of different environments make one run. Those of the same environment are rivals."""
    occasions = [getattr(info.placement, "occasion", "") for info in infos]
    first: dict[tuple[RunAndStep, str | None], str] = {}
    repeated = {
        place
        for place, info, occasion in zip(places, infos, occasions, strict=True)
        for env in (info.envs if occasion else ())
        if first.setdefault((place, env), occasion) != occasion
    }
    return [
        place._replace(run=f"{place.run}/{occasion}") if occasion and place in repeated else place
        for place, occasion in zip(places, occasions, strict=True)
    ]


def _as_the_format_says(file: DumpFile, placement: Placement, own_steps: Sequence[int]) -> RunAndStep:
    parts = [part for part in file.relative.split("/") if part != "."]
    folders = parts if file.members else parts[:-1]
    # The user may have opened one of the folders that are no part of the name.
    if (beyond := placement.levels - len(folders)) > 0:
        above = Path(*root_parts(file)[: max(len(root_parts(file)) - beyond, 2)])
        prefix = "/".join(file.root.prefix.split("/")[:-beyond]) or (file.root.prefix and spelled(above.name))
        file = file._replace(root=file.root._replace(path=above, prefix=prefix))
    kept = [part for part in folders[: max(-beyond, 0)] if part not in placement.noise]
    path = _step_in_folders(kept, _step_above(file))
    step = path.step if placement.step is None else placement.step
    run = run_name(file, [*path.folders, *filter(None, [placement.name, placement.split])])
    return RunAndStep(run, own_steps[0] if len(own_steps) == 1 else step)


@functools.lru_cache(_NAMES_KEPT)
def natural_key(name: str) -> tuple[tuple[str, int], ...]:
    """Sorts seed2 before seed10."""
    return tuple([(text.lower(), int(number or -1)) for text, number in _NUMBERED_TEXT.findall(name)])


def name_pattern(file: DumpFile) -> str:
    """What the names of a checkpoint's shards, and of its repeats at other times, have in common."""
    return _letters(_SHARD.sub("", unpacked_name(file.relative.rpartition("/")[2])))


def _series_names(members: Sequence[_Member]) -> list[list[str]]:
    """What each dump adds to the name of its run, so that series which share a folder stay apart."""
    # Names that differ only in numbers, such as the epoch, and never meet at a step are one series.
    by_series = len({_letters(member.series) for member in members}) > 1 or _meet(
        (step, member.series) for member in members for step in member.steps
    )
    names = [[member.series] if by_series and member.series else [] for member in members]
    by_split = _meet(
        ((*name, step), member.split)
        for name, member in zip(names, members, strict=True)
        for step in member.steps
        if member.split
    )
    return [
        [*name, member.split] if by_split and member.split else name
        for name, member in zip(names, members, strict=True)
    ]


def _meet(labelled: Iterable[tuple[Hashable, str]]) -> bool:
    """Whether any key comes with two different labels."""
    first: dict[Hashable, str] = {}
    return any(first.setdefault(key, label) != label for key, label in labelled)


def _stepless_name(file: DumpFile, folders: Sequence[str], *, alone: bool) -> str:
    named_by_folder = file.members or (folders and alone)
    return run_name(file, folders if named_by_folder else [*folders, _stem(file)])


def _stem(file: DumpFile) -> str:
    return _ENDING.sub("", unpacked_name(file.relative.rpartition("/")[2]))


def split_in_name(file: DumpFile) -> str:
    return _split_in(file.relative.rpartition("/")[2])


@functools.lru_cache(_NAMES_KEPT)
def _split_in(name: str) -> str:
    match = _SPLIT.search(name)
    return match[1].lower() if match else ""


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, name))


def _known(steps: Sequence[int | None]) -> list[int]:
    return [step for step in steps if step is not None]


@functools.lru_cache(_NAMES_KEPT)
def _parse(relative: str, is_folder: bool, above: int | None) -> _Parsed:
    parts = [part for part in relative.split("/") if part != "."]
    folders, name = (parts, "") if is_folder else (parts[:-1], parts[-1])
    matches = [match for part in folders if (match := _step_in(part))]
    # A folder that is only a step outranks a numbered file, which is then a shard.
    whole = any(match[0] == match.string for match in matches)
    if match := _step_in(name):
        kept = tuple(part for part in folders if not _NAMED_STEP.fullmatch(part))
        return _Parsed(kept, int(match[1]), _SHARD.sub("", name[: match.start()]).strip(_SEPARATORS))
    if (
        not whole
        and (match := _NUMBERED_FILE.fullmatch(unpacked_name(name)))
        and _is_step(match[1])
        and (matches or above is None)
    ):
        return _Parsed(tuple(folders), int(match[1]))
    return _step_in_folders(folders, above)


def _step_in_folders(folders: Sequence[str], above: int | None) -> _Parsed:
    matches = [(depth, match) for depth, part in enumerate(folders) if (match := _step_in(part))]
    if not matches:
        return _Parsed(tuple(folders), above)
    whole = [(depth, match) for depth, match in matches if match[0] == match.string]
    depth, match = (whole or matches)[-1]
    before, after = folders[depth][: match.start()], folders[depth][match.end() :]
    rest = (before.rstrip(_SEPARATORS) + after).strip(_SEPARATORS)
    return _Parsed(tuple(filter(None, [*folders[:depth], rest, *folders[depth + 1 :]])), int(match[1]))


@functools.lru_cache(_NAMES_KEPT)
def _step_in(part: str) -> re.Match[str] | None:
    matches = [match for match in _NAMED_STEP.finditer(part) if _is_step(match[1])]
    return matches[-1] if matches else None


def _is_step(digits: str) -> bool:
    return len(digits) < 16 and not _TIMESTAMP.fullmatch(digits)


def root_parts(file: DumpFile) -> tuple[str, ...]:
    path = file.root.path
    is_the_file = not file.members and "/" not in file.relative and path == file.path
    return (path.parent if is_the_file else path).parts


def _step_above(file: DumpFile) -> int | None:
    """The step of a checkpoint's own folder, when that folder, or something in it, is what was opened."""
    return _whole_step_among(root_parts(file))


@functools.lru_cache(_NAMES_KEPT)
def _whole_step_among(folders: tuple[str, ...]) -> int | None:
    for part in reversed(folders):
        if (match := _NAMED_STEP.fullmatch(part)) and _is_step(match[1]):
            return int(match[1])
    return None


def run_name(file: DumpFile, parts: Sequence[str]) -> str:
    prefix = [part for part in file.root.prefix.split("/") if part and not _NAMED_STEP.fullmatch(part)]
    if prefix or parts:
        return "/".join([*prefix, *parts])
    return spelled(next(part for part in reversed(root_parts(file)) if not _NAMED_STEP.fullmatch(part)))
