"""Recovering each episode's environment and success from the means that older RAGEN dumps record.

Environments fill consecutive rows in the order of their tags, and a success outscores a failure. So the
top-scoring rate × n episodes of a block are its successes, provided that this leaves no doubt.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

_WHOLE = 1e-3  # how far from a whole number rate × n may be, the rate having passed through float32
_TIE = 1e-5


class Clue(NamedTuple):
    instruction: str
    group: Hashable
    score: float | None


def recorded_rates(metrics: Mapping[str, float]) -> dict[str, float]:
    """Success rate by environment tag, in the order recorded."""
    return {
        name.removesuffix("/success"): rate
        for name, rate in metrics.items()
        if name.endswith("/success") and not name.endswith("/non-zero/success")
    }


def infer(clues: Sequence[Clue], metrics: Mapping[str, float]) -> tuple[list[str | None], list[bool | None]]:
    """Environments and successes. The successes are all known or all unknown: a part would be biased."""
    rates, count = recorded_rates(metrics), len(clues)
    envs: list[str | None] = [None] * count
    unknown: list[bool | None] = [None] * count
    for edges, certain in _splits(clues, len(rates)):
        blocks = [clues[start:stop] for start, stop in pairwise(edges)]
        tags: list[str | None] = [tag for tag, block in zip(rates, blocks, strict=True) for _ in block]
        verdicts = [_successes(block, tag, metrics) for tag, block in zip(rates, blocks, strict=True)]
        if all(verdict is not None for verdict in verdicts):
            return tags, [success for verdict in verdicts for success in verdict or ()]
        counts = [rate * len(block) for rate, block in zip(rates.values(), blocks, strict=True)]
        if certain and (len(rates) == 1 or all(map(_is_whole, counts))):
            return tags, unknown
    return envs, unknown


def _splits(clues: Sequence[Clue], tags: int) -> list[tuple[list[int], bool]]:
    """The edges of each way to cut the rows into blocks, and whether the prompts vouch for it."""
    count, splits = len(clues), []
    if not tags or not count:
        return []
    changes = [row for row in range(1, count) if clues[row].instruction != clues[row - 1].instruction]
    if tags == 1 or len(changes) == tags - 1:
        splits.append(([0, *changes[: tags - 1], count], True))
    if tags > 1 and count % tags == 0:
        edges = list(range(0, count + 1, count // tags))
        if all(clues[row].group is None or clues[row].group != clues[row - 1].group for row in edges[1:-1]):
            splits.append((edges, False))
    return splits


def _successes(block: Sequence[Clue], tag: str, metrics: Mapping[str, float]) -> list[bool] | None:
    expected = metrics[f"{tag}/success"] * len(block)
    count = round(expected)
    if not _is_whole(expected) or not 0 <= count <= len(block):
        return None
    if count in (0, len(block)):
        return [count > 0] * len(block)
    scores = [clue.score for clue in block if clue.score is not None]
    if len(scores) < len(block):
        return None
    ranked = sorted(scores, reverse=True)
    if ranked[count - 1] - ranked[count] < _TIE:
        return None
    groups: dict[Hashable, list[float]] = defaultdict(list)
    for row, clue in enumerate(block):
        groups[row if clue.group is None else clue.group].append(scores[row])
    # Scores centred within each group cannot be ranked across groups.
    if len(groups) > 1 and all(abs(sum(group)) < _WHOLE for group in groups.values()):
        return None
    # The recorded pass@k is a second witness, which fails where failures can outscore successes.
    passed = metrics.get(f"{tag}/pass@{len(block) // len(groups)}")
    solved = sum(len(group) for group in groups.values() if max(group) >= ranked[count - 1])
    if passed is not None and abs(passed * len(block) - solved) > _WHOLE:
        return None
    return [score >= ranked[count - 1] for score in scores]


def _is_whole(number: float) -> bool:
    return abs(number - round(number)) < _WHOLE
