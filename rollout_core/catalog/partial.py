"""The checkpoints that hold only a part of their episodes, and so must not be ranked or built on."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import groupby

from rollout_core.catalog.codes import Ints
from rollout_core.runs.plan import Checkpoint, PlacedDump

SMALLEST_WHOLE_SHARE = 0.5  # of the usual size of the run's other checkpoints
_BY_DESIGN = 3  # checkpoints of one size, which no accident would give
_WHOLE_WHILE_FOLLOWING = 0.9  # of the one size that all the others have


def shortfalls(sizes: Mapping[Checkpoint, int]) -> dict[Checkpoint, int]:
    """The last checkpoints that are smaller than their runs' others, where those have one size; with it."""
    found = {}
    for _, members in groupby((c for c in sizes if c.step is not None), lambda checkpoint: checkpoint.run):
        *others, last = members
        usual = {sizes[checkpoint] for checkpoint in others}
        if len(usual) == 1 and sizes[last] < min(usual):
            found[last] = min(usual)
    return found


def partial_checkpoints(
    sizes: Mapping[Checkpoint, int],
    group_sizes: Callable[[Checkpoint], Ints],
    dumps: Sequence[PlacedDump],
    unfinished: Collection[str],
    *,
    following: bool,
) -> frozenset[Checkpoint]:
    """`sizes` has each checkpoint's episodes, by run. `unfinished` names the files still being written."""
    partial = set()
    for _, members in groupby((c for c in sizes if c.step is not None), lambda checkpoint: checkpoint.run):
        run = list(members)
        if len(run) > 1:
            # For any checkpoint in the smaller half, this is the upper median of the others.
            typical = sorted(run, key=sizes.__getitem__)[(len(run) + 1) // 2]
            least, repeats = SMALLEST_WHOLE_SHARE * sizes[typical], Counter(map(sizes.__getitem__, run))
            if small := [each for each in run if sizes[each] < least and repeats[sizes[each]] < _BY_DESIGN]:
                problems = len(group_sizes(typical))
                partial |= {each for each in small if not _tries_all_evenly(group_sizes(each), problems)}
    if following:  # a writer may pause for minutes between two rows
        short = shortfalls(sizes).items()
        partial |= {last for last, usual in short if sizes[last] < _WHOLE_WHILE_FOLLOWING * usual}
    if len(sizes) > 1:
        for dump in dumps:
            if dump.file.name in unfinished and dump.info.episodes:
                partial.add(Checkpoint(dump.run, dump.step_of(dump.info.steps[-1])))
    return frozenset(partial)


def _tries_all_evenly(group_sizes: Ints, problems: int) -> bool:
    """Then it is small because fewer rollouts were asked for, and no problem was favoured."""
    return len(group_sizes) >= problems and bool(group_sizes.min() == group_sizes.max())
