"""Every episode's scalars as aligned arrays, with the plan applied. An episode's *id* is its position.

Names are whole-number codes, and unknown values are NaN. Each array is made when it is first asked for.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, overload

import numpy as np

from rollout_core.catalog.codes import NONE, Floats, Hashes, Ints, Mask, look_up
from rollout_core.catalog.segments import Segment
from rollout_core.index.blocks import UNKNOWN_FLAG, problem_name, problem_number
from rollout_core.runs.conditions import Condition
from rollout_core.runs.plan import PlacedDump
from rollout_core.runs.rules import BUILT_IN


class ProblemNames(Sequence[str]):
    """Ids in order, spelled only when asked for: a long run has a million problems."""

    def __init__(self, numbers: Hashes) -> None:
        self.numbers = numbers

    def __len__(self) -> int:
        return len(self.numbers)

    @overload
    def __getitem__(self, code: int) -> str: ...
    @overload
    def __getitem__(self, code: slice) -> "ProblemNames": ...
    def __getitem__(self, code: int | slice) -> "str | ProblemNames":
        if isinstance(code, slice):
            return ProblemNames(self.numbers[code])
        return problem_name(int(self.numbers[code]))

    def code_of(self, name: str) -> int | None:
        code = int(np.searchsorted(self.numbers, np.uint64(problem_number(name))))
        return code if code < len(self) and self[code] == name else None


class Columns:
    def __init__(
        self,
        segments: Sequence[Segment],
        dumps: Sequence[PlacedDump],
        judge: Callable[[Condition], Floats],
        *,
        exclude_errors: bool,
    ) -> None:
        """`judge` applies the user's rule to a field or a provided column."""
        self._segments, self._dumps, self._judge = segments, dumps, judge
        self._sizes = np.array([dump.info.episodes for dump in dumps], dtype=np.int64)
        self._exclude_errors = exclude_errors
        self.checkpoints = [checkpoint for segment in segments for checkpoint in segment.checkpoints]
        envs = {env for segment in segments for env in segment.envs}
        self.envs: list[str | None] = sorted(envs, key=lambda env: (env is None, env or ""))

    @functools.cached_property
    def dump(self) -> Ints:
        """Into the plan's dumps."""
        return np.repeat(np.arange(len(self._dumps)), self._sizes)

    @functools.cached_property
    def position(self) -> Ints:
        """Within its dump: `Episode.index`."""
        return np.arange(self._sizes.sum()) - np.repeat(np.cumsum(self._sizes) - self._sizes, self._sizes)

    @functools.cached_property
    def checkpoint(self) -> Ints:
        """Into `checkpoints`."""
        return self._numbered_on("checkpoint")

    @functools.cached_property
    def env(self) -> Ints:
        """Into `envs`."""
        order = {env: code for code, env in enumerate(self.envs)}
        return self._recoded("env", ([order[env] for env in segment.envs] for segment in self._segments))

    @functools.cached_property
    def group(self) -> Ints:
        """Distinct across dumps and steps; NONE where unknown."""
        return self._numbered_on("group")

    @functools.cached_property
    def cluster(self) -> Ints:
        """The independent unit within a checkpoint: from 0 upwards, never unknown."""
        return self._numbered_on("cluster")

    @functools.cached_property
    def problems(self) -> ProblemNames:
        return _names(segment.problems for segment in self._segments)

    @functools.cached_property
    def problem(self) -> Ints:
        """Into `problems`; NONE where unknown."""
        return self._recoded(
            "problem", (np.searchsorted(self.problems.numbers, s.problems) for s in self._segments)
        )

    @functools.cached_property
    def tasks(self) -> ProblemNames:
        return _names(segment.tasks for segment in self._segments)

    @functools.cached_property
    def task(self) -> Ints:
        """The problem apart from its system prompt, into `tasks`; NONE where that does not name it."""
        return self._recoded("task", (np.searchsorted(self.tasks.numbers, s.tasks) for s in self._segments))

    @functools.cached_property
    def keeps_own_group(self) -> Mask:
        """Whether the group is one that the file names."""
        keeps: Mask = self._joined("keeps_own_group", bool)
        return keeps

    @functools.cached_property
    def success(self) -> Floats:
        success = np.full(self._sizes.sum(), np.nan)
        kinds = {dump.rule.kind for dump in self._dumps}
        if "file" in kinds:
            np.copyto(success, self._flags("success"), where=self._ruled_by("file"))
        if "binary scores" in kinds:
            np.copyto(success, self.score == 1, where=self._ruled_by("binary scores") & ~np.isnan(self.score))
        if condition := next((dump.rule.condition for dump in self._dumps if dump.rule.condition), None):
            own = condition.field in BUILT_IN
            judged = (
                condition.judge_numbers(getattr(self, condition.field)) if own else self._judge(condition)
            )
            # A crash before any grading is no verdict, whatever a rule such as `turns < 5` would make of it.
            ungraded = (self.error == 1) & np.isnan(self.reward)
            np.copyto(success, judged, where=self._ruled_by("condition") & ~ungraded)
        return self.counted(success)

    @functools.cached_property
    def reward(self) -> Floats:
        return self.counted(self._joined("reward", float))

    @functools.cached_property
    def score(self) -> Floats:
        return self.counted(self._joined("score", float))

    @functools.cached_property
    def turns(self) -> Floats:
        return self.counted(self._joined("turns", float))

    @functools.cached_property
    def length(self) -> Floats:
        """Characters that the model wrote."""
        return self.counted(self._joined("length", float))

    @functools.cached_property
    def truncated(self) -> Floats:
        return self.counted(self._flags("truncated"))

    @functools.cached_property
    def error(self) -> Floats:
        return self._flags("error")

    def counted(self, values: Floats) -> Floats:
        """The values, unknown for errored episodes if the user leaves those out."""
        return np.where(self.error == 1, np.nan, values) if self._exclude_errors else values

    def _ruled_by(self, kind: str) -> Mask:
        return np.repeat(np.array([dump.rule.kind == kind for dump in self._dumps], dtype=bool), self._sizes)

    def _joined(self, name: str, dtype: type) -> Any:
        return np.concatenate([np.empty(0, dtype), *(s.arrays[name] for s in self._segments)], dtype=dtype)

    def _flags(self, name: str) -> Floats:
        flags: Floats = self._joined(name, float)
        flags[flags == UNKNOWN_FLAG] = np.nan
        return flags

    def _numbered_on(self, name: str) -> Ints:
        """Each segment's codes follow those of the one before."""
        codes: Ints = self._joined(name, np.int64)
        start = used = 0
        for segment in self._segments:
            own = codes[start : start + segment.size]
            highest = int(own.max())
            np.add(own, used, out=own, where=own != NONE)
            start, used = start + segment.size, used + highest + 1
        return codes

    def _recoded(self, name: str, tables: Iterable[Any]) -> Ints:
        parts = [
            look_up(table, s.arrays[name], NONE) for s, table in zip(self._segments, tables, strict=True)
        ]
        return np.concatenate([np.empty(0, np.int64), *parts])


def _names(parts: Iterable[Hashes]) -> ProblemNames:
    numbers = np.sort(np.concatenate([np.empty(0, np.uint64), *parts]))
    return ProblemNames(numbers[np.append(True, numbers[1:] != numbers[:-1])[: len(numbers)]])
