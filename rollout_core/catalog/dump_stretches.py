"""Cutting the dumps into stretches that hold their checkpoints whole, so that each can be resolved alone."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise

from rollout_core.runs.plan import PlacedDump

_EPISODES_IN_A_STRETCH = 2**16
_FEWEST_IN_A_LARGE_RUN = 2**13
_FEWEST_IN_A_PART = 2**12  # enough to tell whether a dump's prompts hide its problems

_Span = tuple[float, float]  # the lowest step and the highest


def dump_stretches(dumps: Sequence[PlacedDump]) -> Iterator[list[PlacedDump]]:
    """The dumps that have episodes, in order. A long one comes in parts, each a dump of the same name."""
    stretch: list[PlacedDump] = []
    size = 0
    for _, members in groupby((dump for dump in dumps if dump.info.episodes), lambda dump: dump.run):
        run = [part for dump in members for part in _parts(dump)]
        # A large run begins a stretch, or a new dump in an earlier run would move every later boundary.
        if stretch and sum(dump.info.episodes for dump in run) >= _FEWEST_IN_A_LARGE_RUN:
            yield stretch
            stretch, size = [], 0
        may_begin = _clean_starts([_span(dump, dump.info.steps) for dump in run])
        for dump, is_clean in zip(run, may_begin, strict=True):
            if size >= _EPISODES_IN_A_STRETCH and is_clean:
                yield stretch
                stretch, size = [], 0
            stretch.append(dump)
            size += dump.info.episodes
    if stretch:
        yield stretch


def identity_of(dumps: Sequence[PlacedDump]) -> Hashable:
    """Equal for two stretches that would make the same segment, even if their file has grown since."""
    return tuple(
        (dump.file.name, dump.run, dump.step, dump.step_forced, dump.group_by, dump.blocks) for dump in dumps
    )


def _parts(dump: PlacedDump) -> list[PlacedDump]:
    if dump.info.episodes <= _EPISODES_IN_A_STRETCH:
        return [dump]
    blocks, cuts, last_cut = dump.blocks, [0], 0
    starts = accumulate((block.size for block in blocks), initial=0)
    may_begin = _clean_starts([_span(dump, block.steps) for block in blocks])
    for position, (start, is_clean) in enumerate(zip(starts, may_begin, strict=False)):
        if is_clean and min(start - last_cut, dump.info.episodes - start) >= _FEWEST_IN_A_PART:
            cuts.append(position)
            last_cut = start
    parts = []
    for start, stop in pairwise([*cuts, len(blocks)]):
        own = blocks[start:stop]
        steps = list(dict.fromkeys(step for block in own for step in block.steps))
        info = replace(dump.info, episodes=sum(block.size for block in own), steps=steps)
        parts.append(dump._replace(info=info, blocks=own))
    return parts


def _span(dump: PlacedDump, own_steps: Iterable[int | None]) -> _Span:
    steps = [-math.inf if step is None else step for step in map(dump.step_of, own_steps)]
    return min(steps), max(steps)


def _clean_starts(spans: Sequence[_Span]) -> list[bool]:
    """For each item, whether every step before it is lower than every step from it on."""
    lowest_ahead = list(accumulate((low for low, _ in reversed(spans)), min))[::-1]
    highest_behind = accumulate((high for _, high in spans), max)
    return [True, *(behind < ahead for behind, ahead in zip(highest_behind, lowest_ahead[1:], strict=False))]
