"""Which training a log belongs to. Where the evidence fits several, or none, it belongs to none."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from rollout_core.trainer_logs import path_words
from rollout_core.trainer_logs.kinds import CONSOLE, TENSORBOARD, VERL_FILE
from rollout_core.trainer_logs.path_words import Parts, Words, flat, folder_words
from rollout_core.trainer_logs.sources import Declared, LogSource
from rollout_core.trainer_logs.trainings import Training, folder_of, root_of

_NO_EVIDENCE = "it lies in no run's folder, and names no run"


class LogMatch(NamedTuple):
    training: Training | None
    by_name: bool = False  # the log names the training, which counts for more than lying in its folder
    why_not: str = ""


class _LogPath(NamedTuple):
    root: Parts
    folders: list[Parts]  # its folder, then the same without verl's <project>, if it may have one
    file_names: list[Words]  # see `file_words`
    places: list[Parts]  # the folders that it may be said to lie in, the nearest first

    def names_beneath(self, place: Parts) -> list[Words]:
        """The ways to read what its path says beneath a place, from the fullest to the barest."""
        beneath = [flat(folder_words(folder[len(place) :])) for folder in self.folders]
        return [(*words, *name) for words in beneath for name in self.file_names]

    @property
    def own_names(self) -> list[Words]:
        return self.names_beneath(self.places[-1])

    @property
    def has_own_name(self) -> bool:
        """False for train.log, logs/slurm-7.out and checkpoint-5/trainer_state.json."""
        return bool(self.own_names[-1])


def match_log(source: LogSource, trainings: Sequence[Training]) -> LogMatch:
    path = _path_of(source)
    fits = [fitting for fitting in _fits_by_path(path, trainings) if fitting]
    training = next((fitting[0] for fitting in fits if len(fitting) == 1), None)
    by_name = training is not None and _names_it(path, training)
    declared = _fits_by_configuration(source.declared, trainings)
    if len(declared) == 1:
        # A run that was renamed takes its log along, though that still names the folder it was written to.
        # So the path prevails, unless the log merely lies above the run that it names.
        lies_above = not by_name and declared[0].lies_in(path.places[-1])
        if training in (None, declared[0]) or source.shares_its_file or lies_above:
            return LogMatch(declared[0], by_name=True)
    if training is None:
        candidates = declared or (fits[0] if fits else _beneath(path, trainings))
        if len(candidates) != 1:
            several = f"it could belong to any of {sum(len(each.runs) for each in candidates):,} runs"
            return LogMatch(None, why_not=several if candidates else _NO_EVIDENCE)
        training = candidates[0]
    if _seeds_differ(source, path, training):
        return LogMatch(None, why_not=f"it names another seed than {training.name} has")
    return LogMatch(training, by_name)


def _path_of(source: LogSource) -> _LogPath:
    file = source.files[-1]
    folder = folder_of(file)
    is_named = source.kind in (CONSOLE, VERL_FILE)
    names: list[Words] = path_words.file_words(file.relative.rpartition("/")[2]) if is_named else [()]
    folders, top = [folder], folder
    # verl writes <project>/<experiment>.jsonl, and tensorboard_log/<project>/<experiment>/.
    gathered = [depth for depth in range(len(folder))[-4:] if path_words.is_log_folder(folder[depth])]
    if source.kind is TENSORBOARD and gathered:
        top = folder[: gathered[-1] + 1]
        if len(folder_words(folder[len(top) :])) > 1:
            folders.append((*top, *folder[len(top) + 1 :]))
    elif source.kind is VERL_FILE and names[-1] and len(folder) > 1:
        top = folder[:-1]
        folders.append(top)
    while len(top) > 1 and path_words.is_plain_folder(top[-1]):
        top = top[:-1]
    places = [folder[:depth] for depth in range(len(folder), len(top) - 1, -1)]
    return _LogPath(root_of(file), folders, names, places)


def _fits_by_path(path: _LogPath, trainings: Sequence[Training]) -> Iterator[list[Training]]:
    """The trainings that fit each piece of evidence, from the best evidence to the worst."""
    for name in path.names_beneath(()):
        yield [training for training in trainings if name in training.full_names]
    for place in path.places:
        if housed := [training for training in trainings if place in training.homes]:
            yield [training for training in housed if training.has_steps] or housed
            return
    neighbours = [training for training in trainings if training.root == path.root]
    # Among dumps, a train.log in a folder without any is that of another experiment.
    if path.has_own_name or not neighbours:
        yield from _fits_by_name(path, neighbours or trainings)
    if not neighbours:
        for name in path.file_names:
            yield _ending([*folder_words(path.folders[0]), name], trainings)


def _fits_by_name(path: _LogPath, trainings: Sequence[Training]) -> Iterator[list[Training]]:
    """With its project left out, a name must be all of a run's, or project_a/grpo would be project_b's."""
    for folder in path.folders:
        for file_name in path.file_names:
            depth = len(folder_words(folder[len(path.root) :])) + 1
            name = path_words.telling_tail([*folder_words(folder), file_name], depth)
            is_whole = folder is path.folders[0]
            yield [each for each in trainings if name in (each.endings if is_whole else each.shown_names)]


def _ending(names: Sequence[Words], trainings: Sequence[Training]) -> list[Training]:
    """The trainings whose whole name ends a path. A longer name is preferred."""
    for start in range(len(names)):
        if fitting := [training for training in trainings if flat(names[start:]) in training.shown_names]:
            return fitting
    return []


def _names_it(path: _LogPath, training: Training) -> bool:
    if not path.has_own_name:
        return False
    names = {name for place in [(), *path.places] for name in path.names_beneath(place)}
    return not training.endings.isdisjoint(names)


def _fits_by_configuration(declared: Declared, trainings: Sequence[Training]) -> list[Training]:
    """By the folders that it says it dumps to, wherever they have been moved, or else by its experiment."""
    folders = [PurePosixPath(folder).parts for folder in declared.dump_folders]
    if exact := [training for training in trainings if not training.homes.isdisjoint(folders)]:
        return exact
    for folder in folders:
        if moved := _ending(folder_words(folder), trainings):
            return moved
    if declared.experiment is None:
        return []
    experiment = flat(folder_words(declared.experiment.split("/")))
    in_project = (*path_words.words_in(declared.project or ""), *experiment)
    if declared.project and (fitting := [each for each in trainings if in_project in each.endings]):
        return fitting
    return [training for training in trainings if experiment in training.shown_names]


def _beneath(path: _LogPath, trainings: Sequence[Training]) -> list[Training]:
    """For a log with no name of its own, the trainings in its folder."""
    if path.has_own_name:
        return []
    place = max(path.places[-1], path.root, key=len)
    return [training for training in trainings if training.root == path.root and training.lies_in(place)]


def _seeds_differ(source: LogSource, path: _LogPath, training: Training) -> bool:
    own = (*path.own_names[0], *path_words.words_in(source.declared.experiment or ""))
    its = {seed for name in training.shown_names for seed in path_words.seeds_in(name)}
    return bool(its and path_words.seeds_in(own)) and its.isdisjoint(path_words.seeds_in(own))
