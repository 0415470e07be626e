"""Every episode's scalars as aligned arrays, with the plan applied. An episode's *id* is its position."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
from numpy.typing import NDArray

from rollout_core.runs.plan import PlacedDump, chosen_problem
from rollout_core.runs.rules import BUILT_IN, Condition
from rollout_core.values import as_id

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

NONE = -1  # the code of an unknown group or problem


class Checkpoint(NamedTuple):
    run: str
    step: int | None

    def __str__(self) -> str:
        return self.run if self.step is None else f"{self.run} @ {self.step}"


class Columns(NamedTuple):
    """Names are whole-number codes, and unknown values are NaN."""

    dump: Ints  # into the plan's dumps
    position: Ints  # within its dump: `Episode.index`
    checkpoint: Ints  # into `checkpoints`
    env: Ints  # into `envs`
    group: Ints  # distinct across dumps and steps; NONE where unknown
    problem: Ints  # into `problems`; NONE where unknown
    cluster: Ints  # the independent unit within a checkpoint: from 0 upwards, never unknown
    success: Floats
    reward: Floats
    score: Floats
    turns: Floats
    length: Floats  # characters that the model wrote


class Resolved(NamedTuple):
    columns: Columns
    checkpoints: list[Checkpoint]
    envs: list[str | None]
    problems: list[str]


def resolve(table: pa.Table, dumps: Sequence[PlacedDump]) -> Resolved:
    """`table` holds the dumps' entries, one after another. `PlacedDump.settle` does this to one episode."""
    sizes = np.array([dump.info.episodes for dump in dumps], dtype=np.int64)
    dump = np.repeat(np.arange(len(dumps)), sizes)
    position = np.arange(len(dump)) - (np.cumsum(sizes) - sizes)[dump]
    checkpoint, checkpoints = _checkpoints(table, dumps, dump)
    env, envs = _environments(table)
    own_group, problem, problems = _identities(table, dumps, dump, env, envs)
    group = _combine(dump, checkpoint, env, own_group, np.where(own_group == NONE, problem, NONE))
    group[(own_group == NONE) & (problem == NONE)] = NONE
    cluster = _clusters(dump, checkpoint, group, problem)
    reward, score, turns, length = (_floats(table, name) for name in ("reward", "score", "turns", "length"))
    success = _successes(table, dumps, dump, score)
    columns = Columns(
        dump, position, checkpoint, env, group, problem, cluster, success, reward, score, turns, length
    )
    return Resolved(columns, checkpoints, envs, problems)


def positions_by_code(codes: Ints) -> Iterable[tuple[int, Ints]]:
    """Each distinct code with its positions."""
    order = np.argsort(codes, kind="stable")
    distinct, starts = np.unique(codes[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)


def field_numbers(table: pa.Table, name: str, as_value: Callable[[Any], float | None]) -> Floats:
    """A field of every episode, converted once for each distinct value."""
    codes, values = _field(table, name)
    return np.array([*map(as_value, values), None], dtype=float)[codes]


def _field(table: pa.Table, name: str) -> tuple[Ints, list[Any]]:
    from rollout_core.catalog.sql import json_field

    codes, texts = _encode(json_field(table, name))
    return codes, [orjson.loads(text) for text in texts]


def _floats(table: pa.Table, name: str) -> Floats:
    return _to_numpy(table[name].cast(pa.float64()).combine_chunks(), np.float64, np.nan)


def _encode(column: pa.ChunkedArray) -> tuple[Ints, list[Any]]:
    encoded = column.cast(pa.large_string()).combine_chunks().dictionary_encode()
    return _to_numpy(encoded.indices, np.int32, NONE).astype(np.int64), encoded.dictionary.to_pylist()


def _to_numpy(array: pa.Array, dtype: type, null: float) -> NDArray[Any]:
    """Arrow's own conversion imports pandas, which would take a third of a warm command's time."""
    if not len(array):
        return np.empty(0, dtype)
    valid, data = array.buffers()
    span = slice(array.offset, array.offset + len(array))
    values: NDArray[Any] = np.frombuffer(data, dtype, span.stop)[span].copy()
    if array.null_count:
        values[np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")[span] == 0] = null
    return values


def _combine(*codes: Ints) -> Ints:
    """One code for each distinct combination, from 0 upwards and in their order."""
    combined, span = np.zeros(len(codes[0]), np.int64), 1
    for column in codes:
        width = int(column.max(initial=0)) + 2
        if span * width >= 2**62:
            combined, span = np.unique(combined, return_inverse=True)[1], len(combined)
        combined, span = combined * width + (column + 1), span * width
    return np.unique(combined, return_inverse=True)[1].astype(np.int64)


def _checkpoints(table: pa.Table, dumps: Sequence[PlacedDump], dump: Ints) -> tuple[Ints, list[Checkpoint]]:
    runs = {run: code for code, run in enumerate(dict.fromkeys(item.run for item in dumps))}
    run = np.array([runs[item.run] for item in dumps], dtype=np.int64)[dump]
    own = _floats(table, "step")
    placed = np.array([-np.inf if item.step is None else item.step for item in dumps], dtype=float)[dump]
    forced = np.array([item.step_forced for item in dumps], dtype=bool)[dump]
    step = np.where(np.isnan(own) | forced, placed, own)
    checkpoint = _combine(run, np.unique(step, return_inverse=True)[1])
    firsts = np.unique(checkpoint, return_index=True)[1]
    return checkpoint, [
        Checkpoint(dumps[dump[first]].run, None if np.isinf(step[first]) else int(step[first]))
        for first in firsts
    ]


def _environments(table: pa.Table) -> tuple[Ints, list[str | None]]:
    codes, names = _encode(table["env"])
    envs: list[str | None] = [*sorted(names), *[None] * bool((codes == NONE).any())]
    order = {name: code for code, name in enumerate(envs)}
    return np.array([*(order[name] for name in names), len(names)], dtype=np.int64)[codes], envs


def _identities(
    table: pa.Table, dumps: Sequence[PlacedDump], dump: Ints, env: Ints, envs: Sequence[str | None]
) -> tuple[Ints, Ints, list[str]]:
    """The codes of the files' own groups and of the problems, and the problems' names."""
    group, _ = _encode(table["group"])
    problem, problems = _encode(table["problem"])
    order = {name: code for code, name in enumerate(envs)}
    blind = [
        code * len(envs) + order[name] for code, item in enumerate(dumps) for name in item.info.blind_envs
    ]
    problem[np.isin(dump * len(envs) + env, blind)] = NONE
    if field := next((item.group_by for item in dumps if item.group_by), None):
        chosen = np.array([item.group_by is not None for item in dumps])[dump]
        value, values = _field(table, field)
        ids = [*map(as_id, values), None]
        pair = _combine(env, value)
        firsts = np.unique(pair, return_index=True)[1]
        names = [chosen_problem(envs[env[first]], ids[value[first]]) for first in firsts]
        added = {name: code for code, name in enumerate(dict.fromkeys(filter(None, names)), len(problems))}
        problems += added
        problem[chosen] = np.array([added.get(name or "", NONE) for name in names], dtype=np.int64)[
            pair[chosen]
        ]
        group[chosen] = NONE
    return group, problem, problems


def _clusters(dump: Ints, checkpoint: Ints, group: Ints, problem: Ints) -> Ints:
    """A group, or an episode without one. Across a checkpoint's dumps, groups that share a problem join."""
    unit = _combine(checkpoint, group, np.where(group == NONE, np.arange(len(group)), NONE))
    one_per_dump = np.unique(_combine(checkpoint, dump), return_index=True)[1]
    shared = (np.bincount(checkpoint[one_per_dump]) > 1)[checkpoint] & (problem != NONE)
    if not shared.any():
        return unit
    from scipy.sparse import coo_array, csgraph

    # A group stays whole even where its prompts differ, as when an environment shuffles its choices.
    groups, problems = unit[shared], unit.max() + 1 + _combine(checkpoint[shared], problem[shared])
    nodes = int(problems.max()) + 1
    links = coo_array((np.ones(len(groups)), (groups, problems)), shape=(nodes, nodes))
    return _combine(checkpoint, csgraph.connected_components(links, directed=False)[1][unit])


def _successes(table: pa.Table, dumps: Sequence[PlacedDump], dump: Ints, score: Floats) -> Floats:
    def where(kind: str) -> Mask:
        return np.array([item.rule.kind == kind for item in dumps], dtype=bool)[dump]

    success = np.where(where("file"), _floats(table, "success"), np.nan)
    success = np.where(where("binary scores") & ~np.isnan(score), score == 1, success)
    if condition := next((item.rule.condition for item in dumps if item.rule.condition), None):
        success = np.where(where("condition"), _judged(table, condition), success)
    return success


def _judged(table: pa.Table, condition: Condition) -> Floats:
    if condition.field not in BUILT_IN:
        return field_numbers(table, condition.field, condition.judge)
    values, codes = np.unique(_floats(table, condition.field), return_inverse=True)
    return np.array([condition.judge(value) for value in values.tolist()], dtype=float)[codes]
