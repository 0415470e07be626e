"""Single problems: which were gained and lost between two sides, and what their prompts say."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rollout_core.analysis.comparison import Comparison
from rollout_core.analysis.metrics import Metric, values_of
from rollout_core.analysis.samples import identities
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.columns import Checkpoint, Ints
from rollout_core.catalog.episodes import fetch_episodes
from rollout_core.episode import Message
from rollout_core.errors import ReadError
from rollout_core.formats.dialects.chat import opening
from rollout_core.text import shorten

_CAPTION = 200  # characters
_FETCHED_AT_ONCE = 2000  # episodes


class Flip(NamedTuple):
    in_a: int  # an episode of the problem
    in_b: int
    before: float
    after: float


def flips(comparison: Comparison) -> tuple[list[Flip], list[Flip]]:
    """The problems gained and those lost, the largest changes first."""
    a, b = comparison.a, comparison.b
    before, after = a.means[comparison.in_a], b.means[comparison.in_b]
    columns = a.examples[comparison.in_a], b.examples[comparison.in_b], before, after

    def at(positions: Ints) -> list[Flip]:
        return [Flip(*row) for row in zip(*(column[positions].tolist() for column in columns), strict=True)]

    order = np.lexsort((columns[0], before - after))
    gained, lost = comparison.difference.gained or 0, comparison.difference.lost or 0
    return at(order[:gained]), at(order[::-1][:lost])


def telling_pair(
    catalog: Catalog, a: Sequence[Checkpoint], b: Sequence[Checkpoint], metric: Metric, flip: Flip
) -> tuple[int, int]:
    """The episodes, one from each side, that show the change most plainly."""
    values, sign = values_of(catalog, metric), 1 if flip.after > flip.before else -1
    first, second = episodes_like(catalog, a, flip.in_a), episodes_like(catalog, b, flip.in_b)
    return int(first[np.nanargmin(sign * values[first])]), int(second[np.nanargmax(sign * values[second])])


def episodes_like(catalog: Catalog, checkpoints: Sequence[Checkpoint], example: int) -> Ints:
    """Those that play the example's problem."""
    ids = np.concatenate([catalog.ids_at(checkpoint) for checkpoint in checkpoints])
    return np.compress(identities(catalog, ids) == identities(catalog, np.array([example])), ids)


def problem_id(catalog: Catalog, example: int) -> str:
    return str(catalog.problems[catalog.columns.problem[example]])


def captions_of(catalog: Catalog, examples: tuple[int, ...]) -> list[str]:
    """The start of each problem's last message before the model speaks, to know it by."""
    try:
        prompts = openings_of(catalog, examples)
    except ReadError:  # the numbers stand without their captions
        prompts = [()] * len(examples)
    return [
        shorten(" ".join(prompt[-1].content[: 4 * _CAPTION].split()), _CAPTION)
        if prompt
        else problem_id(catalog, example)
        for example, prompt in zip(examples, prompts, strict=True)
    ]


def prompts_of(catalog: Catalog, examples: Sequence[int]) -> list[str]:
    """The whole text before the model speaks, with an empty line between its messages."""
    return ["\n\n".join(message.content for message in prompt) for prompt in openings_of(catalog, examples)]


def openings_of(catalog: Catalog, examples: Sequence[int]) -> list[Sequence[Message]]:
    ordered, prompts = sorted(set(examples)), {}
    for start in range(0, len(ordered), _FETCHED_AT_ONCE):
        batch = ordered[start : start + _FETCHED_AT_ONCE]
        prompts |= {
            id_: opening(e.messages) for id_, e in zip(batch, fetch_episodes(catalog, batch), strict=True)
        }
    return [prompts[example] for example in examples]
