"""The usual figures for each checkpoint, or for each method and step."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from rollout_core import stats
from rollout_core.analysis.methods import Side, lasts_of, side_of
from rollout_core.analysis.metrics import LENGTH, REWARD, SCORE, SUCCESS, TURNS, sums_of
from rollout_core.analysis.passes import Passes, mean_passes, passes_of
from rollout_core.analysis.scope import EVERYTHING, Scope
from rollout_core.analysis.slices import Part, Slices
from rollout_core.catalog.catalog import Catalog
from rollout_core.errors import UsageError
from rollout_core.runs.plan import Checkpoint


class Breakdown(NamedTuple):
    """What tells a summary's rows apart, besides the step."""

    by_method: bool = False
    by_env: bool = False
    field: str | None = None

    @property
    def part_title(self) -> str:
        """What a checkpoint's rows are divided by."""
        return ", ".join(filter(None, ["env" * self.by_env, self.field]))


class Summary(NamedTuple):
    side: Side
    part: Part
    method: str | None
    episodes: int
    unknown: int  # episodes of unknown success
    errors: int
    rows_skipped: int
    success: stats.Estimate | None
    reward: stats.Estimate | None
    score: float | None
    turns: float | None
    length: float | None
    passes: Passes


BY_CHECKPOINT = Breakdown()


def breakdown_of(catalog: Catalog, by: Sequence[str]) -> Breakdown:
    """Each of `by` is a name, or several with commas between."""
    names = [part.strip() for name in by for part in ([name] if name in catalog.fields else name.split(","))]
    own = {"run", "step", "method", "env"} | {
        name
        for name in ("seed", "split")  # a run's, unless only the episodes have one
        if name not in catalog.fields or any(getattr(i, name) is not None for i in catalog.run_info.values())
    }
    fields = [name for name in dict.fromkeys(names) if name not in own]
    if len(fields) > 1:
        raise UsageError(f"a summary can be by method, env and one field, not by {' and '.join(fields)}")
    by_run = bool(own.intersection(names) & {"run", "seed"})
    return Breakdown("method" in names and not by_run, "env" in names, fields[0] if fields else None)


def summaries(
    catalog: Catalog,
    scope: Scope = EVERYTHING,
    by: Breakdown = BY_CHECKPOINT,
    only: Collection[Checkpoint] | None = None,
) -> list[Summary]:
    """`only` keeps some of the scope's checkpoints."""
    slices = Slices(catalog, scope, by_env=by.by_env, field=by.field, only=only)
    success, reward = (sums_of(catalog, metric, by.field) for metric in (SUCCESS, REWARD))
    columns = (
        [side_of(catalog, checkpoint) for checkpoint in slices.checkpoints],
        slices.parts,
        [catalog.run_info[checkpoint.run].method for checkpoint in slices.checkpoints],
        slices.counts(slices.cells.episodes),
        slices.counts(success.unknown),
        slices.counts(slices.cells.errors),
        map(catalog.rows_skipped, slices.checkpoints),
        slices.estimates(success, rate=True),
        slices.estimates(reward, rate=False),
        *(slices.means(sums_of(catalog, metric, by.field)) for metric in (SCORE, TURNS, LENGTH)),
        passes_of(slices),
    )
    rows = [Summary(*row) for row in zip(*columns, strict=True)]
    return _by_method(slices, rows) if by.by_method else rows


def only_lasts(rows: Sequence[Summary]) -> list[Summary]:
    """Those of each run's or method's last whole checkpoint."""
    lasts = {side.name for side in lasts_of(row.side for row in rows)}
    return [row for row in rows if row.side.name in lasts]


def common_k(rows: Sequence[Summary]) -> int:
    """The largest k that the usual group of every whole checkpoint allows."""
    sizes = [row.passes.usual_group for row in rows if row.passes.usual_group and not row.side.partial]
    return min(sizes, default=1)


def _by_method(slices: Slices, rows: list[Summary]) -> list[Summary]:
    successes, rewards = [row.success for row in rows], [row.reward for row in rows]
    judged = {(row.method, row.part) for row in rows if row.success}
    known = [bool(row.success if (row.method, row.part) in judged else row.reward) for row in rows]
    pooled = []
    for pool in slices.pools(known):
        seeds = [rows[position] for position in pool.positions]
        summary = Summary(
            side=pool.side,
            part=pool.part,
            method=pool.method.name,
            episodes=sum(seed.episodes for seed in seeds),
            unknown=sum(seed.unknown for seed in seeds),
            errors=sum(seed.errors for seed in seeds),
            rows_skipped=sum(seed.rows_skipped for seed in seeds),
            success=slices.pooled(pool, successes, SUCCESS, rate=True),
            reward=slices.pooled(pool, rewards, REWARD, rate=False),
            score=_mean([seed.score for seed in seeds]),
            turns=_mean([seed.turns for seed in seeds]),
            length=_mean([seed.length for seed in seeds]),
            passes=mean_passes([seed.passes for seed in seeds]),
        )
        pooled.append(summary)
    return pooled


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None
