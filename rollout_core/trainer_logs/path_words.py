"""The words of a path that name an experiment, apart from those that only say what kind of file lies there.

`grpo/seed1/val`, `logs/grpo_seed1.log` and `tensorboard_log/GRPO-s1` all come to the words grpo, seed, 1.
"""

import itertools
import re
from collections.abc import Iterable, Sequence

from rollout_core.containers.compression import unpacked_name

Parts = tuple[str, ...]  # of a path
Words = tuple[str, ...]


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SPLITS = _set_of("train training val valid validation eval evals evaluation test rollout rollouts")
_DUMPS = _SPLITS | _set_of(
    "completions data debug details dir dump dumps episodes files generation generations log logs media "
    "samples table trajectories trajectory"
)
_LOGS = _set_of(
    "console events log logging logs metrics nohup slurm stderr stdout tb tensorboard tfevents wandb"
)
_CONTAINERS = _set_of("checkpoints ckpt ckpts experiments out output outputs results runs")
_PLAIN_FILES = _set_of("job main run trainer verl")  # says nothing as a whole name, though run2 does

_WORD = re.compile(r"[^\W\d_]+|\d+")
_STEP = re.compile(r"(?<![a-z])(?:global[_-]?)?(?:steps?|checkpoint|ckpt)[_=-]?\d+", re.IGNORECASE)
_SEED = re.compile(r"(?<![a-z0-9])(?:seed[_=-]?|s)0*(\d+)(?![a-z0-9])")
# The folders that transformers and W&B make for each start.
_START_FOLDER = re.compile(
    r"[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d(_.*)?|(offline-)?run-\d{8}_\d{6}-\w+|latest-run"
)
_TIME_OR_JOB = re.compile(
    r"20\d\d[-_.]?\d\d[-_.]?\d\d(?:[-_T ]?\d\d[-_:.]?\d\d(?:[-_:.]?\d\d)?)?(?!\d)"
    r"|(?<=slurm[-_])\d+(?:_\d+)?|(?<![^-_.])(?<!seed[-_])\d{5,}(?![^-_.])"
)
_ENDINGS = re.compile(r"(\.(log|out|err|txt|jsonl|o\d+)(\.\d+)?)+$", re.IGNORECASE)


def words_in(part: str) -> Words:
    return tuple(_WORD.findall(_SEED.sub(r"seed\1", _STEP.sub("", part).lower())))


def is_dump_folder(part: str) -> bool:
    """Such as val, rollout_data or global_step_10."""
    return _DUMPS.issuperset(words_in(part))


def is_plain_folder(part: str) -> bool:
    """Whether it says nothing of which experiment lies in it."""
    return (_DUMPS | _LOGS | _CONTAINERS).issuperset(words_in(part)) or bool(_START_FOLDER.fullmatch(part))


def is_log_folder(part: str) -> bool:
    """Whether it gathers logs, so that what lies in it is named after its run."""
    return not _LOGS.isdisjoint(words_in(part)) or part == "runs"


def folder_words(parts: Iterable[str]) -> list[Words]:
    """For each part that names something."""
    named = (words_in(part) for part in parts if not is_plain_folder(part))
    return [tuple(word for word in words if word not in _LOGS) for words in named]


def without_split(names: Sequence[Words]) -> list[Words]:
    """grpo_train and grpo_val are one experiment."""
    return [*names[:-1], *(tuple(word for word in last if word not in _SPLITS) for last in names[-1:])]


def dump_words(parts: Iterable[str]) -> Words:
    """Which of a training's runs this is."""
    return tuple(word for part in parts for word in words_in(part) if word in _DUMPS)


def file_words(name: str) -> list[Words]:
    """Ways to read a log's name, from the fullest to the barest. The last is empty for train.log."""
    stem = _ENDINGS.sub("", unpacked_name(name))
    readings = []
    for text in (stem, _TIME_OR_JOB.sub("", stem)):
        words = tuple(word for word in words_in(text) if word not in _LOGS)
        bare = tuple(word for word in words if word not in _SPLITS)
        readings += [words, () if (_PLAIN_FILES | _CONTAINERS).issuperset(bare) else bare]
    return readings


def flat(names: Iterable[Words]) -> Words:
    return tuple(word for words in names for word in words)


def is_telling(words: Words) -> bool:
    """A seed or a number alone could belong to any experiment."""
    return any(word != "seed" and not word.isdigit() for word in words)


def seeds_in(words: Words) -> set[str]:
    return {number for word, number in itertools.pairwise(words) if word == "seed"}


def telling_tail(names: Sequence[Words], least: int) -> Words:
    """The last `least` names, and as many before them as it takes to name an experiment."""
    for count in range(max(least, 1), len(names) + 1):
        if is_telling(tail := flat(names[-count:])):
            return tail
    return flat(names)
