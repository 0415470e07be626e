"""The questions that one path, or two, stand for."""

import os
from collections.abc import Callable

from rollout_core.analysis.addresses import Address, of_one_run, parse_address, scope_at, side_at
from rollout_core.analysis.behaviour.question import Period, Question, by_outcome, early_and_late, late
from rollout_core.analysis.behaviour.ranking import Ranking, find_changes
from rollout_core.analysis.splits import of_split
from rollout_core.analysis.wording import listed
from rollout_core.catalog.catalog import Catalog
from rollout_core.errors import UsageError
from rollout_core.index.workers import Progress


def changes_at(
    a: str | os.PathLike[str],
    b: str | os.PathLike[str] | None,
    open_path: Callable[[str], Catalog],
    *,
    outcomes: bool = False,
    split: str | None = None,
    progress: Progress = lambda done, total: None,
) -> list[Ranking]:
    """One ranking for two paths. For one path, a ranking for each of its runs."""
    addresses = [parse_address(path) for path in (a, b) if path is not None]
    if outcomes and b is not None:
        raise UsageError("successes are compared with failures within one path, so give only one")
    opened = {path: open_path(path) for path in dict.fromkeys(address.path for address in addresses)}
    catalogs = [opened[address.path] for address in addresses]
    if b is None:
        questions, skipped = _within(catalogs[0], addresses[0], split, outcomes=outcomes)
        rankings = [find_changes(catalogs[0], question, progress) for question in questions]
        rankings[0].cautions.extend(
            [f"Left out, for lack of two whole checkpoints: {listed(skipped)}."] * bool(skipped)
        )
        return rankings
    first, second = (_period(*pair, split) for pair in zip(catalogs, addresses, strict=True))
    namesakes = catalogs[0] is not catalogs[1] and first.owner == second.owner
    if namesakes and not of_one_run(catalogs, first.checkpoints, second.checkpoints):
        first, second = (
            first._replace(label=addresses[0].written),
            second._replace(label=addresses[1].written),
        )
    return [find_changes(catalogs[0], Question(first, second), progress, other=catalogs[1])]


def _within(
    catalog: Catalog, address: Address, split: str | None, *, outcomes: bool
) -> tuple[list[Question], list[str]]:
    """The questions, and the runs that allow none."""
    if address.step is not None:
        if not outcomes:
            raise UsageError(
                f"{address.written}@{address.step} is one checkpoint; give another to compare it with"
            )
        return [by_outcome(_period(catalog, address, split))], []
    runs = of_split(catalog, scope_at(catalog, address), split).runs or catalog.runs
    runs = list(dict.fromkeys(checkpoint.run for checkpoint in catalog.checkpoints_of(runs)))
    asked = {
        run: by_outcome(late(catalog, [run])) if outcomes else early_and_late(catalog, [run]) for run in runs
    }
    if not any(asked.values()):
        raise UsageError(
            f"{address.written} has no run with two whole checkpoints; give a second path, or compare "
            "successes with failures (--outcomes)"
        )
    return [*filter(None, asked.values())], [run for run, question in asked.items() if not question]


def _period(catalog: Catalog, address: Address, split: str | None) -> Period:
    """A run without a step stands for its late checkpoints."""
    side = side_at(catalog, address._replace(step="last" if address.step is None else address.step), split)
    period = late(catalog, side.runs) if address.step is None else Period(side.members)
    return period._replace(label=side.name.run) if len(side.members) > 1 else period
