"""The runs that one training wrote, such as its rollouts/ and its val/, and the ways to name it."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rollout_core.index.discovery import DumpFile
from rollout_core.runs.plan import PlacedDump
from rollout_core.trainer_logs import path_words
from rollout_core.trainer_logs.path_words import Parts, Words


@dataclass(frozen=True, eq=False)
class Training:
    runs: tuple[str, ...]
    root: Parts  # the opened folder
    homes: frozenset[Parts]  # the folders of its dumps, and above them as far as they are only val/ and such
    has_steps: bool
    full_names: frozenset[Words]  # of its whole path
    shown_names: frozenset[Words]  # of its path in the opened folder
    endings: frozenset[Words]  # of its path from any folder on

    @property
    def name(self) -> str:
        """That of its run, or what its runs' names share."""
        if len(self.runs) == 1:
            return self.runs[0]
        shared = _shared_start(run.split("/") for run in self.runs)
        return "/".join(shared) or " and ".join(self.runs)

    def lies_in(self, folder: Parts) -> bool:
        return any(home[: len(folder)] == folder for home in self.homes)


class _RunPlace(NamedTuple):
    run: str
    root: Parts
    path: Parts  # the folder of its dumps, then what their files' names add
    homes: frozenset[Parts]
    has_steps: bool

    def names(self) -> list[list[Words]]:
        """With and without the split that the last part may name."""
        names = path_words.folder_words(self.path)
        if path_words.is_dump_folder(self.path[-1]) and path_words.words_in(self.path[-1]):
            return [names]
        return [names, path_words.without_split(names)]


def root_of(file: DumpFile) -> Parts:
    is_a_file = file.root.path == file.path and not file.members
    return (file.root.path.parent if is_a_file else file.root.path).parts


def folder_of(file: DumpFile) -> Parts:
    """As the user reaches it, through any links."""
    parts = [part for part in file.relative.split("/") if part != "."]
    return (*root_of(file), *(parts if file.members else parts[:-1]))


def trainings_of(dumps: Sequence[PlacedDump]) -> list[Training]:
    by_run: dict[str, list[PlacedDump]] = defaultdict(list)
    for dump in dumps:
        by_run[dump.run].append(dump)
    alike: dict[Words, list[_RunPlace]] = defaultdict(list)
    for run, own in by_run.items():
        place = _place(run, own)
        alike[path_words.flat(place.names()[-1])].append(place)
    return [_training(group) for places in alike.values() for group in _kept_apart(places)]


def _place(run: str, dumps: Sequence[PlacedDump]) -> _RunPlace:
    folders = {folder_of(dump.file) for dump in dumps}
    homes = set(folders)
    for folder in folders:
        while len(folder) > 1 and path_words.is_dump_folder(folder[-1]):
            folder = folder[:-1]
            homes.add(folder)
    path = _shared_start(folders) or ("/",)
    last = run.rpartition("/")[2]
    if path_words.words_in(last) not in map(path_words.words_in, path):
        path = (*path, last)
    has_steps = any(dump.steps() for dump in dumps)
    return _RunPlace(run, root_of(dumps[0].file), path, frozenset(homes), has_steps)


def _shared_start(paths: Iterable[Sequence[str]]) -> Parts:
    levels = itertools.takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))
    return tuple(parts[0] for parts in levels)


def _kept_apart(places: Sequence[_RunPlace]) -> list[list[_RunPlace]]:
    """One training has only one val/, so new/val and old/val are two, however alike their words."""
    if len({path_words.dump_words(place.path) for place in places}) == len(places):
        return [list(places)]
    by_home: dict[Parts, list[_RunPlace]] = defaultdict(list)
    for place in places:
        by_home[min(place.homes, key=len)].append(place)
    return list(by_home.values())


def _training(places: Sequence[_RunPlace]) -> Training:
    full, shown, endings = set[Words](), set[Words](), set[Words]()
    for place in places:
        depth = len(path_words.folder_words(place.path[len(place.root) :]))
        for names in place.names():
            full.add(path_words.flat(names))
            shown.add(path_words.telling_tail(names, depth))
            endings.update(path_words.flat(names[start:]) for start in range(len(names)))
    return Training(
        tuple(place.run for place in places),
        places[0].root,
        frozenset().union(*(place.homes for place in places)),
        any(place.has_steps for place in places),
        frozenset(full),
        frozenset(shown),
        frozenset(filter(path_words.is_telling, endings)),
    )
