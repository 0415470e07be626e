"""A fall in one environment, which the mean over all of a run's environments can hide."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from rollout_core import stats
from rollout_core.analysis.curves import Point, metric_curve
from rollout_core.analysis.health.confounds import mix_change
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.finding import OUTCOMES, Finding
from rollout_core.analysis.methods import is_whole
from rollout_core.analysis.metrics import REWARD, SUCCESS
from rollout_core.analysis.scope import Scope, env_label

BY_ENV = "environments"

_MOST_TESTED = 12  # environments, as each takes a pass over the episodes


def env_counts(evidence: Evidence) -> dict[str, int]:
    """For each run that has an outcome in several environments, how many."""
    counts = Counter(run for run, _ in _histories(evidence))
    return {run: count for run, count in counts.items() if count > 1}


def with_env_falls(
    evidence: Evidence, findings: Sequence[Finding], found_in: Callable[[Evidence], Sequence[Finding]]
) -> list[Finding]:
    """A fall is added unless the run as a whole has one as grave. Beside it, a plateau would be false."""
    overall = [finding for finding in findings if _is_fall(finding) and not mix_change(evidence, finding)]
    falls = [
        fall
        for fall in _env_falls(evidence, found_in)
        if not any(other.run == fall.run and other.gravity <= fall.gravity for other in overall)
    ]
    fallen = {fall.run for fall in falls}
    return [*(each for each in findings if not (each.kind == "plateau" and each.run in fallen)), *falls]


def _env_falls(evidence: Evidence, found_in: Callable[[Evidence], Sequence[Finding]]) -> Iterator[Finding]:
    counts = env_counts(evidence)
    falls: dict[str, dict[str, float]] = defaultdict(dict)
    for (run, env), history in _histories(evidence).items():
        if run in counts and (fall := _clearest_fall(history)) > 0:
            falls[env][run] = fall
    for env in sorted(falls, key=lambda env: -max(falls[env].values()))[:_MOST_TESTED]:
        for finding in filter(_is_fall, found_in(evidence.within(Scope(tuple(falls[env]), (env,))))):
            if (p_value := (finding.p_value or 0) * counts[finding.run]) < stats.ALPHA:
                yield finding._replace(text=f"In {env}: {finding.text}", p_value=p_value, env=env)


def _is_fall(finding: Finding) -> bool:
    return finding.signal in OUTCOMES and finding.severity != "note" and finding.kind in ("change", "trend")


def _histories(evidence: Evidence) -> dict[tuple[str, str], list[Point]]:
    """By run and environment: of success, or else of reward."""
    catalog = evidence.catalog
    histories: dict[tuple[str, str], list[Point]] = {}
    for metric in (REWARD, SUCCESS) if len(catalog.envs) > 1 else ():
        own = defaultdict(list)
        for point in metric_curve(catalog, metric, evidence.scope, True).points:
            if point.estimate and is_whole(catalog, point.checkpoint):
                own[point.checkpoint.run, env_label(point.env)].append(point)
        histories |= {key: points for key, points in own.items() if len(points) > 1}
    return histories


def _clearest_fall(history: Sequence[Point]) -> float:
    """From the best earlier point to a later one, in widths of their intervals. It only orders the tests."""
    best, clearest = None, 0.0
    for estimate in (point.estimate for point in history):
        if estimate is None or estimate.low is None or estimate.high is None:
            continue
        width = estimate.high - estimate.low
        if best is None or estimate.value > best[0]:
            best = estimate.value, width
        else:
            clearest = max(clearest, (best[0] - estimate.value) / (best[1] + width or 1e-9))
    return clearest
