"""Which episodes are tries at one problem. docs/runs.md gives the rules and their reasons."""

from typing import NamedTuple

import numpy as np

from rollout_core.catalog.codes import (
    NONE,
    Hashes,
    Ints,
    Mask,
    alike_in_each,
    any_in_each,
    combine,
    distinct_in_each,
    encode,
    size_of_each,
)
from rollout_core.index.blocks import Records

LARGEST_LIKELY_GROUP = 64  # more rollouts of one prompt than this means that the prompt hides the problem


class Grouping(NamedTuple):
    problem: Hashes  # 0 where unknown
    task: Hashes  # the problem apart from its system prompt; 0 where that does not name it
    group: Ints  # distinct across dumps and steps; NONE where unknown
    keeps_own_group: Mask  # False where the group is the problem, and not one that the file names
    cluster: Ints  # the independent unit within a checkpoint: from 0 upwards, never unknown


def group_episodes(
    records: Records, dump: Ints, checkpoint: Ints, env: Ints, chosen: Mask, chosen_problems: Hashes
) -> Grouping:
    """Where `chosen`, the user's own field decides, and `chosen_problems` has the problems that it gives."""
    own_group = np.where(chosen, NONE, encode(records["group"])[0])
    batch = combine(dump, checkpoint, env)
    problems = np.where(chosen, chosen_problems, _problems(records, dump, checkpoint, env, batch, own_group))
    problem = encode(problems)[0]
    # An id that no two rows share numbers the rows, and groups nothing.
    shares_an_id = (own_group != NONE) & (size_of_each(combine(batch, own_group)) > 1)
    numbers_rows = ~any_in_each(batch, shares_an_id) & any_in_each(batch, _repeats(batch, problem))
    own_group[numbers_rows & (problem != NONE)] = NONE
    keeps_own_group = own_group != NONE
    group = combine(batch, own_group, np.where(keeps_own_group, NONE, problem))
    group[~keeps_own_group & (problem == NONE)] = NONE
    tasks = np.where(chosen, 0, _tasks(records, checkpoint, problem))
    return Grouping(problems, tasks, group, keeps_own_group, _clusters(dump, checkpoint, group, problem))


def _problems(records: Records, dump: Ints, checkpoint: Ints, env: Ints, batch: Ints, group: Ints) -> Hashes:
    """The readers' problems, split by expected answer, and unknown where the prompts hide them."""
    prompts: Hashes = records["problem"]
    prompt = encode(prompts)[0]
    groups = distinct_in_each(batch, group)
    too_many = (groups > 1) | ((groups == 0) & (size_of_each(batch) > LARGEST_LIKELY_GROUP))
    dump_env = combine(dump, env)
    hidden = alike_in_each(dump_env, prompt) & any_in_each(dump_env, too_many)
    if records["expected"].any():
        asked, answer = combine(checkpoint, prompt), encode(records["expected"])[0]
        ambiguous = (prompt != NONE) & (distinct_in_each(asked, answer) > 1)
        if ambiguous.any():
            hidden = np.where(ambiguous, _answers_collide(asked, answer, combine(dump, group), group), hidden)
            prompts = np.where(ambiguous, prompts ^ records["expected"], prompts)
    return np.where(hidden, np.uint64(0), prompts)


def _answers_collide(asked: Ints, answer: Ints, dump_group: Ints, group: Ints) -> Mask:
    """Whether a prompt's answers are too few to tell its problems apart, as with images of 1 to 9 dots."""
    answered = combine(asked, answer)
    size = size_of_each(answered)
    groups = distinct_in_each(answered, np.where(group == NONE, NONE, dump_group))
    # Rows with ids of their own, equally many for each answer, are a data set repeated on purpose.
    repeated = ~any_in_each(asked, groups != size) & alike_in_each(asked, size)
    return any_in_each(asked, (size > LARGEST_LIKELY_GROUP) | ((groups > 1) & ~repeated))


def _repeats(batch: Ints, problem: Ints) -> Mask:
    repeats: Mask = (problem != NONE) & (size_of_each(combine(batch, problem)) > 1)
    return repeats


def _tasks(records: Records, checkpoint: Ints, problem: Ints) -> Hashes:
    """A task counts only where it names one problem, since a system prompt may hold the question itself."""
    tasks = np.where(records["task"] == 0, np.uint64(0), records["task"] ^ records["expected"])
    task = encode(tasks)[0]
    one_to_one = (distinct_in_each(combine(checkpoint, task), problem) == 1) & (
        distinct_in_each(combine(checkpoint, problem), task) == 1
    )
    return np.where(one_to_one & (problem != NONE), tasks, np.uint64(0))


def _clusters(dump: Ints, checkpoint: Ints, group: Ints, problem: Ints) -> Ints:
    """Groups that share a problem join. An episode without a group is a cluster of its own."""
    unit = combine(checkpoint, group, np.where(group == NONE, np.arange(len(group)), NONE))
    named = problem != NONE
    cell = combine(checkpoint, problem)
    if not (named & ~alike_in_each(cell, unit)).any():
        return unit
    # An environment that words each rollout afresh, as by shuffling its choices, has few prompts for all
    # its problems. Within one dump, its own groups then say more than the prompts do.
    reworded = ~alike_in_each(unit, problem)
    named &= ~reworded | ~alike_in_each(checkpoint, dump)
    if not (named & reworded).any():
        return combine(checkpoint, np.where(named, cell, NONE), np.where(named, NONE, unit))
    from scipy.sparse import coo_array, csgraph

    # Across dumps such a group stays whole, and joins every other with which it shares a prompt.
    units, problems = unit[named], unit.max() + 1 + cell[named]
    nodes = int(problems.max()) + 1
    links = coo_array((np.ones(len(units)), (units, problems)), shape=(nodes, nodes))
    return combine(checkpoint, csgraph.connected_components(links, directed=False)[1][unit].astype(np.int64))
