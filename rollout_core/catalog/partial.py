"""The checkpoints that hold only a part of their episodes, and so must not be ranked or built on."""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

from rollout_core.runs.plan import Checkpoint, PlacedDump

SMALLEST_WHOLE_SHARE = 0.5  # of the usual size of the run's other checkpoints


def partial_checkpoints(
    sizes: Mapping[Checkpoint, int], dumps: Sequence[PlacedDump], unfinished: Collection[str]
) -> frozenset[Checkpoint]:
    """`sizes` has each checkpoint's episodes, by run. `unfinished` names the files still being written."""
    partial = set()
    for _, members in groupby((c for c in sizes if c.step is not None), lambda checkpoint: checkpoint.run):
        run = list(members)
        if len(run) > 1:
            # For any checkpoint in the smaller half, this is the upper median of the others.
            usual = sorted(sizes[checkpoint] for checkpoint in run)[(len(run) + 1) // 2]
            partial |= {checkpoint for checkpoint in run if sizes[checkpoint] < SMALLEST_WHOLE_SHARE * usual}
    if len(sizes) > 1:
        for dump in dumps:
            if dump.file.name in unfinished and dump.info.episodes:
                partial.add(Checkpoint(dump.run, dump.step_of(dump.info.steps[-1])))
    return frozenset(partial)
