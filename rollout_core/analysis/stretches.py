"""A catalog a stretch at a time, so that a new dump costs only the stretch that it joins.

What is worked out from a stretch is kept for as long as its segment is, which is from catalog to catalog.
"""

import bisect
import functools
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import numpy as np

from rollout_core.analysis.memo import per_catalog
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats, Hashes, Ints, Mask, look_up
from rollout_core.catalog.columns import Columns
from rollout_core.catalog.fields import FieldColumns
from rollout_core.catalog.segments import Segment
from rollout_core.runs.conditions import Condition
from rollout_core.runs.plan import Checkpoint, PlacedDump

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_ALL = slice(None)
_RULES_KEPT = 4  # sets of results for each segment


class _Results(dict[Hashable, Any]):
    """Of one segment under one set of rules."""

    def __init__(self) -> None:
        self.token = object()  # stands for these results without keeping them alive


_RESULTS: weakref.WeakKeyDictionary[Segment, dict[Hashable, _Results]] = weakref.WeakKeyDictionary()


class CatalogStretch:
    """A segment under the catalog's rules. A *position* counts its episodes from 0."""

    def __init__(
        self,
        catalog: Catalog,
        segment: Segment,
        dumps: Sequence[PlacedDump],
        start: int,
        judged: Floats | None,
    ) -> None:
        """`judged` has the verdicts on all the catalog's episodes, where the rule is on a label or a scan."""
        self.segment, self.span = segment, slice(start, start + segment.size)
        self.first_checkpoint = catalog.code_of(segment.checkpoints[0])
        self._dumps, self._judged = dumps, judged
        self._kinds, self._provided = catalog.fields, catalog.provided
        self._exclude_errors = catalog.choices.errors == "exclude"
        rules = {dump.run: dump.rule for dump in dumps}.values()
        kinds = [catalog.fields.get(rule.condition.field) for rule in rules if rule.condition]
        self._results = (
            _Results() if judged is not None else _kept(segment, (*rules, *kinds, self._exclude_errors))
        )

    def remembered(
        self,
        function: Callable[Concatenate["CatalogStretch", Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """`function(self, ...)`. The result may hold no id or code of the catalog's, since those change."""
        key = function, args, tuple(kwargs.items())
        if key not in self._results:
            self._results[key] = function(self, *args, **kwargs)
        return cast(Result, self._results[key])

    def remembered_with(
        self,
        others: Sequence["CatalogStretch"],
        question: Hashable,
        about: Hashable,
        answer: Callable[[], Result],
    ) -> Result:
        """For a result that rests on `others` too. Only the last answer to each question is kept."""
        basis = about, [other._results.token for other in others]
        kept = self._results.get(question)
        if kept is None or kept[0] != basis:
            kept = self._results[question] = basis, answer()
        return cast(Result, kept[1])

    def codes(self, name: str) -> Ints:
        """The segment's own, for "checkpoint", "env", "group", "cluster", "problem" or "task"."""
        codes: Ints = self.segment.arrays[name]
        return codes

    def column(self, name: str, positions: Ints | slice = _ALL) -> Floats:
        """One of our own, such as "reward"."""
        values: Floats = self.remembered(_success) if name == "success" else getattr(_columns(self), name)
        return values[positions].astype(float, copy=False)

    def field(self, name: str) -> Floats:
        return _columns(self).counted(self.segment.field(name))

    def has_error(self, positions: Ints | slice = _ALL) -> Mask:
        has_error: Mask = self.segment.arrays["error"][positions] == 1
        return has_error

    def problems(self, positions: Ints) -> tuple[Hashes, Hashes]:
        """The problems, and the same apart from their system prompts; 0 where unknown."""
        problems = look_up(self.segment.problems, self.codes("problem")[positions], 0)
        return problems, look_up(self.segment.tasks, self.codes("task")[positions], 0)

    def positions_at(self, checkpoint_code: int) -> Ints:
        order, starts = self.remembered(_by_checkpoint)
        own = checkpoint_code - self.first_checkpoint
        places = np.arange(starts[own], starts[own + 1])
        return places if order is None else order[places]

    def columns(self) -> Columns:
        return Columns([self.segment], self._dumps, self._judge, exclude_errors=self._exclude_errors)

    def _judge(self, condition: Condition) -> Floats:
        if self._judged is not None:
            return self._judged[self.span]
        blocks = [block for dump in self._dumps for block in dump.blocks]
        return FieldColumns([self.segment], blocks, self._kinds, self._provided).judged(condition)


@per_catalog(kept=1)
def stretches_of(catalog: Catalog) -> list[CatalogStretch]:
    conditions = (rule.condition for rule in catalog.rules.values() if rule.condition)
    provided = next((each for each in conditions if catalog.provided.offers(each.field)), None)
    judged = catalog.judged(provided) if provided else None
    stretches, start = [], 0
    for segment, own in zip(catalog.segments, catalog.segment_dumps, strict=True):
        stretches.append(CatalogStretch(catalog, segment, own, start, judged))
        start += segment.size
    return stretches


def stretch_at(catalog: Catalog, checkpoint: Checkpoint) -> CatalogStretch:
    stretches, code = stretches_of(catalog), catalog.code_of(checkpoint)
    return stretches[bisect.bisect_right(stretches, code, key=lambda each: each.first_checkpoint) - 1]


def stretch_holding(catalog: Catalog, episode_id: int) -> CatalogStretch:
    stretches = stretches_of(catalog)
    return stretches[bisect.bisect_right(stretches, episode_id, key=lambda each: each.span.start) - 1]


def _kept(segment: Segment, rules: Hashable) -> _Results:
    known = _RESULTS.get(segment, {})
    results = known.get(rules, _Results())
    others = [item for item in known.items() if item[0] != rules]
    _RESULTS[segment] = dict([*others, (rules, results)][-_RULES_KEPT:])
    return results


@functools.lru_cache(maxsize=2)
def _columns(stretch: CatalogStretch) -> Columns:
    """Kept only briefly, since they are as large as the segment."""
    return stretch.columns()


def _success(stretch: CatalogStretch) -> Any:
    """Only 0, 1 and NaN, so kept narrow."""
    return stretch.columns().success.astype(np.float32)


def _by_checkpoint(stretch: CatalogStretch) -> tuple[Ints | None, Ints]:
    """The positions in the order of their checkpoints, unless they are so already, and where each begins."""
    codes = stretch.codes("checkpoint")
    in_order = bool((codes[1:] >= codes[:-1]).all())
    starts = np.cumsum([0, *stretch.segment.checkpoint_sizes.tolist()])
    return None if in_order else np.argsort(codes, kind="stable"), starts
