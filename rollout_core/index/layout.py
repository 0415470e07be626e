"""Telling a dump's run and step from its path."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rollout_core.errors import UsageError
from rollout_core.index.discovery import Found
from rollout_core.patterns import compile_pattern
from rollout_core.readers.values import as_step

_NAMED_STEP = re.compile(
    r"(?<![a-z])(?:global[_-]?steps?|step|checkpoint|ckpt)[_=-]?(\d+)(?!\d|\.\d)", re.IGNORECASE | re.ASCII
)
_NUMBERED_FILE = re.compile(r"(\d+)\.jsonl(?:\.gz)?", re.IGNORECASE | re.ASCII)
_TIMESTAMP = re.compile(
    r"20[1-9]\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d{4}|\d{6})?|1[4-9]\d{8}(?:\d{3})?"
)
_ENDING = re.compile(r"(\.(jsonl?|ndjson|pkl|pickle|pt|dp|gz))+$", re.IGNORECASE)
_SHARD = re.compile(r"(?:rank|shard|part|worker|chunk|gpu|node)[_-]?\d+|\d{8}[_T-]?\d*", re.IGNORECASE)
_SEPARATORS = "_-=. "


class Place(NamedTuple):
    run: str
    step: int | None  # for the rows that give none themselves
    forced: bool = False  # the user's layout gave the step, so it holds for every row


class _Parsed(NamedTuple):
    folders: tuple[str, ...]  # without the part that names the step
    step: int | None
    series: str = ""  # what the file's name has before its step, as in ppo_step_10.jsonl


def place_dumps(
    files: Sequence[Found], row_steps: Sequence[Sequence[int | None]], layout: str | None
) -> list[Place]:
    """A place for each file, given the distinct steps of its rows. No two runs share a name."""
    parsed = [_parse(file) for file in files]
    series: dict[tuple[object, ...], set[str]] = defaultdict(set)
    stepless: Counter[tuple[object, ...]] = Counter()
    for file, path, steps in zip(files, parsed, row_steps, strict=True):
        series[file.root.prefix, path.folders].add(path.series)
        stepless[file.root.prefix, path.folders] += path.step is None and not _known(steps)
    places = []
    for file, path, steps in zip(files, parsed, row_steps, strict=True):
        key, known = (file.root.prefix, path.folders), _known(steps)
        if path.step is not None or known:
            own = [path.series] if len(series[key]) > 1 and path.series else []
            places.append(
                Place(_run_name(file, [*path.folders, *own]), known[0] if len(known) == 1 else path.step)
            )
        elif file.members or (path.folders and stepless[key] == 1):
            places.append(Place(_run_name(file, path.folders), None))
        else:
            places.append(
                Place(_run_name(file, [*path.folders, _ENDING.sub("", file.relative.split("/")[-1])]), None)
            )
    uses = Counter(place.run for place in places)
    places = [
        Place(file.name, None) if uses[place.run] > 1 and place.step is None and not _known(steps) else place
        for file, place, steps in zip(files, places, row_steps, strict=True)
    ]
    return _overridden(files, places, layout) if layout else places


def natural_key(name: str) -> list[tuple[str, int]]:
    """Sorts seed2 before seed10."""
    return [(text.lower(), int(number or -1)) for text, number in re.findall(r"(\D*)(\d{0,18})", name)]


def _known(steps: Sequence[int | None]) -> list[int]:
    return [step for step in steps if step is not None]


def _parse(file: Found) -> _Parsed:
    parts = [part for part in file.relative.split("/") if part != "."]
    folders, name = (parts, "") if file.members else (parts[:-1], parts[-1])
    matches = [(depth, match) for depth, part in enumerate(folders) if (match := _step_in(part))]
    # A folder that is only a step outranks a numbered file, which is then a shard.
    whole = [(depth, match) for depth, match in matches if match[0] == folders[depth]]
    above = _step_above(file)
    if match := _step_in(name):
        kept = tuple(part for part in folders if not _NAMED_STEP.fullmatch(part))
        return _Parsed(kept, int(match[1]), _SHARD.sub("", name[: match.start()]).strip(_SEPARATORS))
    if (
        not whole
        and (match := _NUMBERED_FILE.fullmatch(name))
        and _is_step(match[1])
        and (matches or above is None)
    ):
        return _Parsed(tuple(folders), int(match[1]))
    if not matches:
        return _Parsed(tuple(folders), above)
    depth, match = (whole or matches)[-1]
    before, after = folders[depth][: match.start()], folders[depth][match.end() :]
    rest = (before.rstrip(_SEPARATORS) + after).strip(_SEPARATORS)
    return _Parsed(tuple(filter(None, [*folders[:depth], rest, *folders[depth + 1 :]])), int(match[1]))


def _step_in(part: str) -> re.Match[str] | None:
    matches = [match for match in _NAMED_STEP.finditer(part) if _is_step(match[1])]
    return matches[-1] if matches else None


def _is_step(digits: str) -> bool:
    return len(digits) < 16 and not _TIMESTAMP.fullmatch(digits)


def _root_parts(file: Found) -> tuple[str, ...]:
    path = file.root.path
    return (path.parent if path == file.path and not file.members else path).parts


def _step_above(file: Found) -> int | None:
    """The step of a checkpoint's own folder, when that folder, or something in it, is what was opened."""
    for part in reversed(_root_parts(file)):
        if (match := _NAMED_STEP.fullmatch(part)) and _is_step(match[1]):
            return int(match[1])
    return None


def _run_name(file: Found, parts: Sequence[str]) -> str:
    prefix = [part for part in file.root.prefix.split("/") if part and not _NAMED_STEP.fullmatch(part)]
    if prefix or parts:
        return "/".join([*prefix, *parts])
    name = next(part for part in reversed(_root_parts(file)) if not _NAMED_STEP.fullmatch(part))
    return name.encode(errors="backslashreplace").decode()


def _overridden(files: Sequence[Found], places: Sequence[Place], layout: str) -> list[Place]:
    pattern = compile_pattern(layout)
    if not {"run", "step"} & set(pattern.groupindex):
        raise UsageError(r"a layout needs a group named run or step, as in (?P<run>[^/]+)/iter_(?P<step>\d+)")
    overridden, matched = [], False
    for file, place in zip(files, places, strict=True):
        if match := pattern.search(file.name):
            matched, groups = True, match.groupdict()
            step = place.step if groups.get("step") is None else as_step(groups["step"])
            if step is None and groups.get("step") is not None:
                raise UsageError(
                    f"the layout takes {groups['step']!r} in {file.name} as a step: not a whole number"
                )
            run = groups.get("run") or _run_above(file, match.start(pattern.groupindex.get("step", 0)))
            place = Place(run, step, forced=groups.get("step") is not None)
        overridden.append(place)
    if files and not matched:
        raise UsageError(f"the layout {layout!r} matches no dump's path, such as {files[0].name}")
    return overridden


def _run_above(file: Found, step_position: int) -> str:
    """The folders above the one, or the file, whose name holds the step."""
    return file.name[: max(step_position, 0)].rpartition("/")[0] or _run_name(file, [])
