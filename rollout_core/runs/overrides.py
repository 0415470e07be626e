"""The user's own layout: a regular expression that finds a dump's run, step, method, seed or split."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rollout_core.errors import UsageError
from rollout_core.index.discovery import DumpFile
from rollout_core.patterns import compile_pattern
from rollout_core.runs.experiments import RunInfo, as_split
from rollout_core.runs.layout import RunAndStep, natural_key, run_name
from rollout_core.values import as_id, as_step

_GROUPS = ("run", "step", *RunInfo._fields)


class AppliedLayout(NamedTuple):
    places: list[RunAndStep]
    run_info: dict[str, RunInfo]
    pooled: dict[str, str]  # by run, a warning where the layout joins what should stay apart
    named: set[str]  # the runs that the layout itself names


def apply_layout(
    layout: str, files: Sequence[DumpFile], guesses: Sequence[RunAndStep], guessed: Mapping[str, RunInfo]
) -> AppliedLayout:
    """What the layout does not name stays as it was guessed."""
    pattern = compile_pattern(layout)
    if not set(_GROUPS) & set(pattern.groupindex):
        raise UsageError(
            "a layout needs a group named run or step, or method, seed or split, "
            r"as in (?P<run>[^/]+)/iter_(?P<step>\d+)"
        )
    matches = [pattern.search(file.name) for file in files]
    if not any(matches):
        raise UsageError(f"the layout {layout!r} matches no dump's path, such as {files[0].name}")
    places, infos = [], []
    for file, guess, match in zip(files, guesses, matches, strict=True):
        places.append(_place(file, guess, match) if match else guess)
        infos.append(_info(file, guessed[guess.run], match) if match else guessed[guess.run])
    if "run" not in pattern.groupindex and set(RunInfo._fields) & set(pattern.groupindex):
        places = _kept_apart(places, infos)
    members: dict[str, set[RunInfo]] = defaultdict(set)
    for place, info in zip(places, infos, strict=True):
        members[place.run].add(info)
    pooled = {run: words for run, found in members.items() if (words := _pooling(run, found))}
    named = {match["run"] for match in matches if match and match.groupdict().get("run")}
    return AppliedLayout(places, {run: _shared(run, found) for run, found in members.items()}, pooled, named)


def _place(file: DumpFile, guess: RunAndStep, match: Any) -> RunAndStep:
    groups = match.groupdict()
    if groups.get("step") is None:
        names_run = "run" in groups or "step" in groups
        return (
            guess._replace(run=groups.get("run") or _run_above(file, match.start())) if names_run else guess
        )
    step = as_step(groups["step"])
    if step is None:
        raise UsageError(f"the layout takes {groups['step']!r} in {file.name} as a step: not a whole number")
    run = groups.get("run") or _run_above(file, match.start(match.re.groupindex["step"]))
    return RunAndStep(run, step, forced=True)


def _run_above(file: DumpFile, step_position: int) -> str:
    """The folders above the one, or the file, whose name holds the step."""
    return file.name[: max(step_position, 0)].rpartition("/")[0] or run_name(file, [])


def _info(file: DumpFile, guess: RunInfo, match: Any) -> RunInfo:
    groups = match.groupdict()
    method, seed, split = guess
    if groups.get("split"):
        split = as_split(groups["split"])
        if split is None:
            raise UsageError(
                f"the layout takes {groups['split']!r} in {file.name} as a split: not train, val or test"
            )
    if groups.get("seed"):
        seed = as_id(groups["seed"])
        if guess.seed is None:  # the guessed method, if there is one, still has the seed in it
            group = match.re.groupindex["seed"]
            method = _name_around(file, match.start(group), match.end(group))
    return RunInfo(groups.get("method") or method, seed, split)


def _name_around(file: DumpFile, start: int, stop: int) -> str:
    """The path up to the end of the name that holds the seed, without the seed."""
    rest, _, _ = file.name[stop:].partition("/") if "/" in file.name[stop:] else ("", "", "")
    return (file.name[:start].rstrip("_-=. ") + rest).strip("/") or run_name(file, [])


def _kept_apart(places: Sequence[RunAndStep], infos: Sequence[RunInfo]) -> list[RunAndStep]:
    """Dumps that the layout gives different methods, seeds or splits are different runs."""
    members: dict[str, set[RunInfo]] = defaultdict(set)
    for place, info in zip(places, infos, strict=True):
        members[place.run].add(info)
    renamed = []
    for place, info in zip(places, infos, strict=True):
        spelled = (info.method, None if info.seed is None else f"seed{info.seed}", info.split)
        varies = (len(set(values)) > 1 for values in zip(*members[place.run], strict=True))
        differing = [word for word, differs in zip(spelled, varies, strict=True) if differs and word]
        renamed.append(place._replace(run="/".join([place.run, *differing])))
    return renamed


def _shared(run: str, infos: set[RunInfo]) -> RunInfo:
    """What all of a run's dumps agree on."""
    method, seed, split = (
        values[0] if len(set(values)) == 1 else None for values in zip(*infos, strict=True)
    )
    return RunInfo(method or (run if seed is not None or split else None), seed, split)


def _pooling(run: str, infos: set[RunInfo]) -> str | None:
    seeds = sorted({str(info.seed) for info in infos if info.seed is not None}, key=natural_key)
    splits = sorted({info.split for info in infos if info.split})
    faults = []
    if len(seeds) > 1:
        faults.append(
            f"seeds {', '.join(seeds)} as one run, so its intervals leave out the luck of the seed and "
            "are too narrow"
        )
    if len(splits) > 1:
        faults.append(f"{' with '.join(splits)} episodes, so its rates describe neither")
    if not faults:
        return None
    remedy = "Name the groups method, seed and split in place of run"
    return f"{run}: the layout pools {'; and '.join(faults)}. {remedy}"
