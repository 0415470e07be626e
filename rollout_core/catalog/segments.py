"""Dumps resolved a stretch at a time, so that a new dump costs only the stretch that it joins."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rollout_core.catalog.categories import field_categories, field_numbers
from rollout_core.catalog.checks import DumpRows, count_suspects
from rollout_core.catalog.codes import (
    NONE,
    Hashes,
    Ints,
    Mask,
    combine,
    distinct_and_places,
    encode,
    look_up,
    one_of_each,
)
from rollout_core.catalog.grouping import group_episodes
from rollout_core.index.blocks import Block, Records, name_hash, problem_number, unpack_records
from rollout_core.runs.plan import Checkpoint, PlacedDump, chosen_problem
from rollout_core.values import as_id


class Segment:
    """Consecutive dumps that hold their checkpoints whole. Its codes mean nothing outside it."""

    def __init__(self, dumps: Sequence[PlacedDump]) -> None:
        blocks = [block for dump in dumps for block in dump.blocks]
        records = unpack_records(blocks)
        dump = np.repeat(np.arange(len(dumps)), [item.info.episodes for item in dumps])
        checkpoint, self.checkpoints = _checkpoints(records, dumps, dump)
        env, self.envs = _environments(records, dumps)
        chosen, chosen_problems = _chosen_problems(blocks, dumps, dump, env, self.envs)
        grouping = group_episodes(records, dump, checkpoint, env, chosen, chosen_problems)
        problem, self.problems = encode(grouping.problem)
        task, self.tasks = encode(grouping.task)
        self.size = len(records)
        self.checkpoint_sizes: Ints = np.bincount(checkpoint, minlength=len(self.checkpoints))
        self.suspects = count_suspects(DumpRows(records, dump, checkpoint, grouping), len(dumps))
        codes = {
            "checkpoint": checkpoint,
            "env": env,
            "group": grouping.group,
            "cluster": grouping.cluster,
            "problem": problem,
            "task": task,
        }
        said = ("reward", "score", "turns", "length", "success", "truncated", "error")
        self.arrays: dict[str, Any] = {name: values.astype(np.int32) for name, values in codes.items()}
        self.arrays |= {name: records[name].copy() for name in said}
        self.arrays["keeps_own_group"] = grouping.keeps_own_group
        self.field = functools.lru_cache(maxsize=4)(functools.partial(field_numbers, blocks))

    def group_sizes(self, checkpoint: Checkpoint) -> Ints:
        """Of one of its checkpoints. An episode outside any group is a group of one."""
        start, stop = np.searchsorted(self._groups[0], self.checkpoints.index(checkpoint) + np.arange(2))
        return self._groups[1][start:stop]

    @functools.cached_property
    def _groups(self) -> tuple[Ints, Ints]:
        """Each one's checkpoint, rising, and its size."""
        cluster = self.arrays["cluster"]
        checkpoint = self.arrays["checkpoint"][one_of_each(cluster)]
        order = np.argsort(checkpoint)
        return checkpoint[order], np.bincount(cluster)[order]


def _checkpoints(records: Records, dumps: Sequence[PlacedDump], dump: Ints) -> tuple[Ints, list[Checkpoint]]:
    """Checkpoints are in the order of their runs, then of their steps, with the one without a step first."""
    own_steps, own_step = distinct_and_places(np.nan_to_num(records["step"], nan=np.inf, posinf=np.inf))
    pair = combine(dump, own_step)
    firsts = one_of_each(pair)
    placed = [
        Checkpoint(dumps[code].run, dumps[code].step_of(None if step == math.inf else int(step)))
        for code, step in zip(dump[firsts].tolist(), own_steps[own_step[firsts]].tolist(), strict=True)
    ]
    runs = {run: order for order, run in enumerate(dict.fromkeys(item.run for item in dumps))}
    checkpoints = sorted(set(placed), key=lambda c: (runs[c.run], -math.inf if c.step is None else c.step))
    codes = {checkpoint: code for code, checkpoint in enumerate(checkpoints)}
    return look_up((codes[checkpoint] for checkpoint in placed), pair, NONE), checkpoints


def _environments(records: Records, dumps: Sequence[PlacedDump]) -> tuple[Ints, list[str | None]]:
    names = {name_hash(env): env for env in {env for dump in dumps for env in dump.info.envs}}
    hashes, codes = distinct_and_places(records["env"])
    return codes, [names[number] for number in hashes.tolist()]


def _chosen_problems(
    blocks: Sequence[Block], dumps: Sequence[PlacedDump], dump: Ints, env: Ints, envs: Sequence[str | None]
) -> tuple[Mask, Hashes]:
    """Where the user's own field names the problem, and the problems that it names."""
    chosen = np.array([item.group_by is not None for item in dumps])[dump]
    field = next((item.group_by for item in dumps if item.group_by), None)
    if field is None:
        return chosen, np.zeros(len(dump), np.uint64)
    value, values = field_categories(blocks, field)
    pair = combine(env, value)
    problems = []
    for first in np.unique(pair, return_index=True)[1]:
        name = None if value[first] == NONE else as_id(values[value[first]])
        problems.append(problem_number(chosen_problem(envs[env[first]], name)))
    return chosen, np.array(problems, np.uint64)[pair]
