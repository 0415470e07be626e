"""Summaries and comparisons as the plain values that `--json` prints. Their keys are kept for good."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from rollout_core.analysis.across_envs import AcrossEnvs, aggregated, env_scores
from rollout_core.analysis.addresses import Address, AddressedComparison, no_such_step, scope_at
from rollout_core.analysis.gate import is_worse
from rollout_core.analysis.methods import passed_over
from rollout_core.analysis.metrics import REWARD, SUCCESS
from rollout_core.analysis.passes import BEST_AT_K, PASS_AT_K, PASS_HAT_K
from rollout_core.analysis.recorded import disagreements
from rollout_core.analysis.scope import Scope, env_label
from rollout_core.analysis.splits import of_split
from rollout_core.analysis.summary import Breakdown, Summary, breakdown_of, only_lasts, summaries
from rollout_core.analysis.verdicts import lacking_notes, partial_notes
from rollout_core.analysis.wording import unknown_notes
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import NONE
from rollout_core.formats.ragen_inference import recorded_rates
from rollout_core.stats import Estimate
from rollout_core.stats.aggregates import Aggregates
from rollout_core.values import Scalar

Record = dict[str, Any]


class AskedSummary(NamedTuple):
    scope: Scope
    by: Breakdown
    rows: list[Summary]
    passed_over: list[str]  # says where @last is not the latest step


def summary_at(catalog: Catalog, address: Address, by: Sequence[str], split: str | None) -> AskedSummary:
    scope, breakdown = of_split(catalog, scope_at(catalog, address), split), breakdown_of(catalog, by)
    rows = summaries(catalog, scope, breakdown)
    if address.step == "last":
        rows = only_lasts(rows)
    elif address.step is not None and not (rows := [r for r in rows if r.side.name.step == address.step]):
        raise no_such_step(catalog, scope, address)
    sides = dict.fromkeys(row.side for row in rows) if address.step == "last" else ()
    return AskedSummary(
        scope, breakdown, rows, [line for side in sides for line in passed_over(catalog, side)]
    )


def summary_gaps(asked: AskedSummary) -> list[str]:
    """The rows that rest on less than the others."""
    sides = [row.side for row in asked.rows]
    return [*partial_notes(sides), *lacking_notes(sides), *asked.passed_over]


def summary_warnings(catalog: Catalog, asked: AskedSummary) -> list[str]:
    """For where the figures stand without their notes."""
    unknown = unknown_notes(catalog, asked.scope.runs or catalog.runs)
    return [*disagreements(catalog, asked.scope), *summary_gaps(asked), *unknown]


def summary_records(catalog: Catalog, asked: AskedSummary) -> list[Record]:
    field, records = asked.by.field, []
    for row, value in zip(asked.rows, field_values(catalog, asked), strict=True):
        record = _identity(catalog, row, asked.by) | _figures(catalog, row)
        if asked.by.by_method and not asked.by.by_env and field is None:
            scores = env_scores(catalog, row.side, SUCCESS if row.success else REWARD, asked.scope)
            record |= _aggregates(aggregated(scores))
        if field is not None:
            record[f"fields.{field}" if field in record else field] = value
        records.append(record)
    return records


def field_values(catalog: Catalog, asked: AskedSummary) -> list[Scalar | None]:
    """For each row, the value of the field that the summary is by."""
    values = catalog.categories(asked.by.field).values if asked.by.field else ()
    codes = (row.part.scope.having.code if row.part.scope.having else NONE for row in asked.rows)
    return [None if code == NONE else values[code] for code in codes]


def part_names(catalog: Catalog, asked: AskedSummary) -> dict[Scope, str]:
    """The environments or values that the rows are divided by, if any."""
    if not asked.by.part_title:
        return {}
    names = {}
    for row, value in zip(asked.rows, field_values(catalog, asked), strict=True):
        spelled = "(unknown)" if value is None else f"{value:.15g}" if type(value) is float else str(value)
        words = [env_label(row.part.env)] * asked.by.by_env + [spelled] * bool(asked.by.field)
        names[row.part.scope] = ", ".join(words)
    return names


def comparison_record(result: AddressedComparison, margin: float | None = None) -> Record:
    comparison, difference = result.comparison, result.comparison.difference
    a, b = comparison.a, comparison.b
    return {
        "metric": comparison.metric.name,
        "unit": "seed" if comparison.by_seed else "problem",
        "seeds": list(comparison.seeds),
        "steps": [side.members[0].step for side in (a.side, b.side)],
        "paired": comparison.paired,
        "reason": comparison.reason,
        "problems": len(comparison.in_a),
        "unmatched": comparison.unmatched,
        "system_prompt_differs": comparison.reworded,
        "difference": difference.estimate.value,
        "stderr": difference.estimate.stderr,
        "ci_low": difference.estimate.low,
        "ci_high": difference.estimate.high,
        "p_value": difference.p_value,
        "gained": difference.gained,
        "lost": difference.lost,
        "detectable": None if comparison.can_detect_nothing else difference.detectable,
        "seeds_needed": comparison.seeds_needed,
        "partial": a.side.partial or b.side.partial,
        "unknown": [a.unknown, b.unknown],
        "errors": [a.errors, b.errors],
        "depends_on_errors": comparison.depends_on_errors,
        "worse": is_worse(comparison, margin),
        "across_envs": result.across_envs and _across_envs(result.across_envs),
    }


def _identity(catalog: Catalog, row: Summary, by: Breakdown) -> Record:
    info, side = catalog.run_info[row.side.runs[0]], row.side
    where = {"split": info.split, "step": side.name.step, "env": row.part.env, "partial": side.partial}
    if by.by_method:
        runs = {"seeds": len(side.members), "runs": list(side.runs), "missing_runs": list(side.lacking)}
        return {"method": row.method, **where, **runs}
    return {"run": side.name.run, "method": info.method, "seed": info.seed, **where}


def _figures(catalog: Catalog, row: Summary) -> Record:
    dumps = [dump for member in row.side.members for dump in catalog.dumps_at(member)]
    recorded = recorded_rates(dumps[0].info.metrics) if len(dumps) == 1 and not row.part.scope.having else {}
    by_k = {
        name: dict(zip(_as_keys(tuple(own)), own.values(), strict=True))
        for name, own in row.passes.values.items()
    }
    return {
        "episodes": row.episodes,
        "unknown": row.unknown,
        "errors": row.errors,
        "success_rate": row.success and row.success.value,
        "stderr": row.success and row.success.stderr,
        **_interval("", row.success),
        "mean_reward": row.reward and row.reward.value,
        **_interval("reward_", row.reward),
        "mean_score": row.score,
        "mean_turns": row.turns,
        "mean_length": row.length,
        "group_size": row.passes.usual_group or None,
        "smallest_group": row.passes.smallest_group or None,
        "pass_at_k": by_k[PASS_AT_K],
        "pass_hat_k": by_k[PASS_HAT_K],
        "best_at_k": by_k[BEST_AT_K],
        "recorded_success_rates": {
            env: rate for env, rate in recorded.items() if row.part.env in (None, env)
        },
        "rows_skipped": row.rows_skipped,
    }


@functools.lru_cache
def _as_keys(ks: tuple[int, ...]) -> list[str]:
    return [str(k) for k in ks]


def _across_envs(across: AcrossEnvs) -> Record:
    return {
        "envs": across.envs,
        "a": _aggregates(across.a),
        "b": _aggregates(across.b),
        "probability_of_improvement": across.improvement.value,
        **_interval("", across.improvement),
    }


def _aggregates(aggregates: Aggregates | None) -> Record:
    mean, middle = aggregates or (None, None)
    return {
        "env_mean": mean and mean.value,
        **_interval("env_mean_", mean),
        "iqm": middle and middle.value,
        **_interval("iqm_", middle),
    }


def _interval(prefix: str, estimate: Estimate | None) -> Record:
    return {f"{prefix}ci_low": estimate and estimate.low, f"{prefix}ci_high": estimate and estimate.high}
