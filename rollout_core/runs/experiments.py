"""Telling a run's method, seed and split from its path, as people name them."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from rollout_core.index.discovery import DumpFile
from rollout_core.runs.layout import RunAndStep, root_parts, split_in_name

Split = Literal["train", "val", "test"]

_SPLITS: Mapping[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "eval", "evals", "evaluation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# Words that say only that a folder holds dumps, as in val_generations.
_FILLERS = frozenset(
    """completions data dir dump dumped dumps episodes generations log logs output outputs results rollout
    rollouts samples set split trajectories""".split()  # noqa: SIM905
)
_SEPARATOR = r"[_\-. ,]"
_SEED = re.compile(r"(?<![a-z])(?:random[_-]?)?seed[_=\- ]?(\d{1,18})(?![\da-z]|\.\d)", re.IGNORECASE)
_SHORT_SEED = re.compile(r"(?<![a-z\d])s[=]?(\d{1,18})(?![\da-z]|\.\d)", re.IGNORECASE)
_LAUNCH_TIME = re.compile(r"(?<!\d)20\d\d[-_]?\d\d[-_]?\d\d[-_T /]?\d\d(?:[-_:]?\d\d){1,2}(?!\d)")
_SPLIT_WORD = re.compile(rf"(?<![a-z\d])(?:split=)?({'|'.join(_SPLITS)})(?![a-z\d])", re.IGNORECASE)
_ENDING_SPLIT = re.compile(rf"{_SEPARATOR}(train|val|valid|validation)$", re.IGNORECASE)


class RunInfo(NamedTuple):
    """Runs of one method and split differ only in their seeds."""

    method: str | None = None
    seed: int | str | None = None
    split: Split | None = None


def as_split(word: str) -> Split | None:
    """The split that a word or a folder's name stands for, such as validation or val_dumps."""
    words = [part for part in re.split(rf"{_SEPARATOR}|=", word.lower()) if part and part not in _FILLERS]
    return _SPLITS.get(words[0]) if len(words) == 1 else None


def describe_runs(files: Sequence[DumpFile], places: Sequence[RunAndStep]) -> dict[str, RunInfo]:
    members: dict[str, list[DumpFile]] = defaultdict(list)
    for file, place in zip(files, places, strict=True):
        members[place.run].append(file)
    paths = {run: _whole_path(run, dumps[0]) for run, dumps in members.items()}
    paths, splits = _take_splits(paths)
    paths, seeds = _take_seeds(paths)
    paths = _without_launch_times(paths, seeds)
    described = {}
    for run, dumps in members.items():
        split = splits.get(run) or _split_of_files(dumps)
        is_known = split is not None or run in seeds
        method = _method(paths[run], dumps[0]) if is_known else None
        described[run] = RunInfo(method, seeds.get(run), split)
    return _without_twins(_with_training(described, paths, members))


def _whole_path(run: str, file: DumpFile) -> str:
    """The run's name, after as much of the opened folder's path as names a seed or a split."""
    if file.root.prefix:
        return run
    above = [part for part in root_parts(file)[1:] if not re.fullmatch(r"(global_)?step_?\d+", part)]
    parts = [] if above[-1:] == [run] and not file.relative.startswith(run + "/") else [run]
    while above and (not parts or as_split(above[-1]) or _SEED.search(above[-1]) or _is_filler(parts[0])):
        parts.insert(0, above.pop())
        if not _is_filler(parts[0]) and not as_split(parts[0]) and not _SEED.fullmatch(parts[0]):
            break
    return "/".join(parts)


def _take_splits(paths: Mapping[str, str]) -> tuple[dict[str, str], dict[str, Split]]:
    """A word such as test inside a longer name counts only beside a name that has another in its place."""
    rest, splits = dict(paths), dict[str, Split]()
    embedded = {}
    for run, path in paths.items():
        parts = path.split("/")
        for depth in reversed(range(len(parts))):
            if split := as_split(parts[depth]):
                rest[run], splits[run] = "/".join([*parts[:depth], *parts[depth + 1 :]]), split
                break
        else:
            if matches := list(_SPLIT_WORD.finditer(path)):
                embedded[run] = matches[-1]
    kinds: dict[str, set[Split]] = defaultdict(set)
    for match in embedded.values():
        kinds[_without(match)].add(_SPLITS[match[1].lower()])
    for run, match in embedded.items():
        ends_a_name = any(map(_ENDING_SPLIT.search, paths[run].split("/")))
        if ends_a_name or len(kinds[_without(match)]) > 1:
            rest[run], splits[run] = _without(match), _SPLITS[match[1].lower()]
    return rest, splits


def _take_seeds(paths: Mapping[str, str]) -> tuple[dict[str, str], dict[str, int]]:
    """s1 is a seed only beside a name that has another number in its place."""
    rest, seeds = dict(paths), dict[str, int]()
    short = {}
    for run, path in paths.items():
        if matches := list(_SEED.finditer(path)):
            rest[run], seeds[run] = _without(matches[-1]), int(matches[-1][1])
        elif matches := list(_SHORT_SEED.finditer(path)):
            short[run] = matches[-1]
    numbers: dict[str, set[str]] = defaultdict(set)
    for match in short.values():
        numbers[_without(match)].add(match[1])
    if any(len(found) > 1 for found in numbers.values()):
        for run, match in short.items():
            rest[run], seeds[run] = _without(match), int(match[1])
    return rest, seeds


def _without_launch_times(paths: Mapping[str, str], seeds: Mapping[str, int]) -> dict[str, str]:
    """A time is no part of a method's name where each seed has one of its own."""
    timed = {run: match for run in seeds if (match := _LAUNCH_TIME.search(paths[run]))}
    launches: dict[str, set[tuple[str, int]]] = defaultdict(set)
    for run, match in timed.items():
        launches[_without(match)].add((match[0], seeds[run]))
    rest = dict(paths)
    for run, match in timed.items():
        own = launches[_without(match)]
        if len(own) > 1 and len(own) == len({time for time, _ in own}) == len({seed for _, seed in own}):
            rest[run] = _without(match)
    return rest


def _without(match: re.Match[str]) -> str:
    """The path with the match, and one separator beside it, taken out."""
    before, after = match.string[: match.start()], match.string[match.end() :]
    if re.search(rf"{_SEPARATOR}$", before):
        before = re.sub(rf"{_SEPARATOR}+$", "", before)
    else:
        after = re.sub(rf"^{_SEPARATOR}+", "", after)
    return "/".join(filter(None, (before + after).split("/")))


def _is_filler(name: str) -> bool:
    return all(word in _FILLERS for word in re.split(_SEPARATOR, name.lower()))


def _method(path: str, file: DumpFile) -> str:
    """What is left of the path, or else the nearest opened folder whose name says something."""
    if parts := [part for part in path.split("/") if not _is_filler(part) and part]:
        return "/".join(parts)
    telling = [
        part
        for part in root_parts(file)[1:]
        if not (_is_filler(part) or as_split(part) or _SEED.fullmatch(part) or _SHORT_SEED.fullmatch(part))
    ]
    nearest = root_parts(file)[-1]
    name = nearest if _is_filler(nearest) or not telling else telling[-1]
    return name.encode(errors="backslashreplace").decode()


def _split_of_files(files: Sequence[DumpFile]) -> Split | None:
    """The split that every file's own name gives, as val_rollouts.pkl does."""
    first = split_in_name(files[0])
    return _SPLITS[first] if first and all(split_in_name(file) == first for file in files) else None


def _with_training(
    runs: Mapping[str, RunInfo], paths: Mapping[str, str], members: Mapping[str, Sequence[DumpFile]]
) -> dict[str, RunInfo]:
    """A folder named like verl's rollout_data_dir, beside a validation folder, holds the training batches."""
    validated = {(info.method, info.seed) for info in runs.values() if info.split in ("val", "test")}
    described = dict(runs)
    for run, info in runs.items():
        last = paths[run].rpartition("/")[2]
        if info.split is None and _is_filler(last) and "rollout" in last.lower():
            method = _method(paths[run], members[run][0])
            if (method, info.seed) in validated:
                described[run] = RunInfo(method, info.seed, "train")
    return described


def _without_twins(runs: Mapping[str, RunInfo]) -> dict[str, RunInfo]:
    """Two runs that would pass for the same seed of one method, as val/ and eval/ may, are kept apart."""
    uses = Counter(runs.values())
    return {
        run: info._replace(method=_take_seeds({run: run})[0][run] or run)
        if info.method and uses[info] > 1
        else info
        for run, info in runs.items()
    }
