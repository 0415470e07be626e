"""Runs that differ only in their seed make a *method*. A *side* is a run or a method at one step."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from rollout_core.analysis.memo import per_catalog
from rollout_core.analysis.scope import EVERYTHING, Scope
from rollout_core.analysis.splits import by_split
from rollout_core.catalog.catalog import Catalog
from rollout_core.runs.plan import Checkpoint

_NAMELESS = "all seeds"


class Method(NamedTuple):
    """A run without a known seed is a method by itself."""

    label: str  # differs from every other method's, and from the name of every other run
    name: str
    split: str | None
    runs: tuple[str, ...]


class Side(NamedTuple):
    name: Checkpoint  # its `run` is a run's name or a method's label
    members: tuple[Checkpoint, ...]  # one for each seed
    lacking: tuple[str, ...] = ()  # the method's runs that have no whole checkpoint at this step
    partial: bool = False

    def __str__(self) -> str:
        return str(self.name)

    @property
    def runs(self) -> tuple[str, ...]:
        return tuple(member.run for member in self.members)

    @property
    def seeds_text(self) -> str:
        present = len(self.members)
        return f"{present} of {present + len(self.lacking)}" if self.lacking else str(present)

    def without(self, absent: Sequence[Checkpoint]) -> "Side":
        members = tuple(member for member in self.members if member not in absent)
        return self._replace(members=members, lacking=(*self.lacking, *(member.run for member in absent)))


def methods_of(catalog: Catalog, scope: Scope) -> list[Method]:
    chosen = set(scope.runs or catalog.runs)
    methods = (m._replace(runs=tuple(run for run in m.runs if run in chosen)) for m in _methods(catalog))
    return [method for method in methods if method.runs]


def has_seeds(catalog: Catalog, scope: Scope) -> bool:
    return any(len(method.runs) > 1 for method in methods_of(catalog, scope))


def is_whole(catalog: Catalog, checkpoint: Checkpoint) -> bool:
    """Whether it has a step and all its episodes. No other checkpoint makes a finding."""
    return checkpoint.step is not None and checkpoint not in catalog.partial


def side_of(catalog: Catalog, checkpoint: Checkpoint) -> Side:
    return Side(checkpoint, (checkpoint,), partial=checkpoint in catalog.partial)


def method_side(method: Method, checkpoints: Sequence[Checkpoint], partial: Container[Checkpoint]) -> Side:
    """From the method's checkpoints at one step. A partial one counts only where there is no other."""
    whole = tuple(checkpoint for checkpoint in checkpoints if checkpoint not in partial)
    members = whole or tuple(checkpoints)
    lacking = tuple(run for run in method.runs if run not in {member.run for member in members})
    return Side(Checkpoint(method.label, members[0].step), members, lacking, partial=not whole)


def _method_sides(catalog: Catalog, method: Method) -> list[Side]:
    at_step = defaultdict(list)
    for checkpoint in catalog.checkpoints_of(method.runs):
        at_step[checkpoint.step].append(checkpoint)
    return [method_side(method, at_step[step], catalog.partial) for step in sorted(at_step, key=step_order)]


def sides_of(catalog: Catalog, scope: Scope, *, by_method: bool) -> list[Side]:
    if by_method:
        return [side for method in methods_of(catalog, scope) for side in _method_sides(catalog, method)]
    return [side_of(catalog, checkpoint) for checkpoint in scope.checkpoints(catalog)]


def last_whole(sides: Sequence[Side]) -> Side:
    """Of one run's or method's sides, the last that is not partial and has as many seeds as any."""
    return max(sides, key=lambda side: (not side.partial, len(side.members), step_order(side.name.step)))


def at_last_common_step(a: Sequence[Side], b: Sequence[Side]) -> tuple[Side, Side]:
    """Of the steps with most seeds, since the seeds that ran longest may be the lucky ones.

    Methods that are saved on different schedules may share only their start, and then each has its last.
    """
    halfway = min(last_whole(line).name.step or 0 for line in (a, b)) / 2
    of_b = {side.name.step: side for side in b if not side.partial and (side.name.step or 0) >= halfway}
    pairs = [(side, of_b[side.name.step]) for side in a if not side.partial and side.name.step in of_b]
    return max(
        pairs,
        key=lambda pair: (sum(len(side.members) for side in pair), step_order(pair[0].name.step)),
        default=(last_whole(a), last_whole(b)),
    )


def lasts_of(sides: Iterable[Side]) -> list[Side]:
    """`last_whole` for each run or method."""
    lines = defaultdict(list)
    for side in sides:
        lines[side.name.run].append(side)
    return [last_whole(line) for line in lines.values()]


def passed_over(catalog: Catalog, last: Side) -> list[str]:
    """Says so where later steps exist than the last whole one."""
    latest = max(checkpoint.step or 0 for checkpoint in catalog.checkpoints_of(last.runs + last.lacking))
    if latest <= (last.name.step or 0):
        return []
    why = "are partial or lack a seed" if len(last.members) > 1 else "are partial"
    return [f"{last} counts as the last, since the later steps, to {latest}, {why}."]


def step_order(step: int | None) -> tuple[bool, int]:
    return step is not None, step or 0


@per_catalog(kept=1)
def _methods(catalog: Catalog) -> list[Method]:
    seeded = defaultdict(list)
    for run in catalog.runs:
        info = catalog.run_info[run]
        if info.seed is not None:
            seeded[info.method, info.split].append(run)
    leading = next(iter(by_split(catalog, EVERYTHING)))
    methods: dict[str, Method] = {}
    taken = set(catalog.runs)
    for (name, split), runs in seeded.items():
        if len({catalog.run_info[run].seed for run in runs}) < len(runs):
            continue  # these differ in more than their seeds
        label = (name or _NAMELESS) + ("" if split in (None, leading) else f" ({split})")
        while label in taken:
            label += " (seeds)"
        taken.add(label)
        methods |= dict.fromkeys(runs, Method(label, name or _NAMELESS, split, tuple(runs)))
    return list(dict.fromkeys(methods.get(run) or _alone(catalog, run) for run in catalog.runs))


def _alone(catalog: Catalog, run: str) -> Method:
    info = catalog.run_info[run]
    name = info.method if info.method and info.seed is None else run
    return Method(run, name, info.split, (run,))
