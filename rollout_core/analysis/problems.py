"""Single problems: which were gained and lost between two sides, and what their prompts say."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rollout_core.analysis.comparison import Comparison
from rollout_core.analysis.metrics import SUCCESS, Metric, ValueSource, source_of
from rollout_core.analysis.samples import identities, played_at
from rollout_core.analysis.scope import EVERYTHING
from rollout_core.analysis.stretches import stretch_holding
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats, Hashes, Ints
from rollout_core.catalog.episodes import fetch_episodes
from rollout_core.episode import Message
from rollout_core.errors import ReadError
from rollout_core.formats.dialects.chat import opening
from rollout_core.index.blocks import problem_name
from rollout_core.runs.plan import Checkpoint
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
    source, sign = source_of(catalog, metric), 1 if flip.after > flip.before else -1
    (first, before), (second, after) = (
        _playing(catalog, side, example, source) for side, example in ((a, flip.in_a), (b, flip.in_b))
    )
    return int(first[np.nanargmin(sign * before)]), int(second[np.nanargmax(sign * after)])


def episodes_like(catalog: Catalog, checkpoints: Sequence[Checkpoint], example: int) -> Ints:
    """Those that play the example's problem."""
    return _playing(catalog, checkpoints, example, SUCCESS)[0]


def problem_id(catalog: Catalog, example: int) -> str:
    return problem_name(int(_problems_of(catalog, example)[0][0]))


def captions_of(catalog: Catalog, examples: tuple[int, ...]) -> list[str]:
    """The start of each problem's last message before the model speaks, to know it by."""
    try:
        prompts = openings_of(catalog, examples)
    except ReadError:  # a file has changed, and the numbers stand without their captions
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
    ordered = sorted(set(examples))
    prompts: dict[int, Sequence[Message]] = {}
    for start in range(0, len(ordered), _FETCHED_AT_ONCE):
        batch = ordered[start : start + _FETCHED_AT_ONCE]
        prompts |= {
            id_: opening(e.messages) for id_, e in zip(batch, fetch_episodes(catalog, batch), strict=True)
        }
    return [prompts[example] for example in examples]


def _problems_of(catalog: Catalog, example: int) -> tuple[Hashes, Hashes]:
    stretch = stretch_holding(catalog, example)
    return stretch.problems(np.array([example - stretch.span.start]))


def _playing(
    catalog: Catalog, checkpoints: Sequence[Checkpoint], example: int, source: ValueSource
) -> tuple[Ints, Floats]:
    """The ids and values of the episodes that play the example's problem."""
    played = [played_at(catalog, checkpoint, source, EVERYTHING) for checkpoint in checkpoints]
    same = np.concatenate([each.identity for each in played]) == identities(*_problems_of(catalog, example))
    ids, values = (
        np.concatenate([each.ids for each in played]),
        np.concatenate([each.values for each in played]),
    )
    return ids[same], values[same]
