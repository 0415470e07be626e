"""Small groups are more often all alike, so signals about groups compare only where groups have one size."""

from collections.abc import Iterable, Mapping

import numpy as np

from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.finding import Finding
from rollout_core.catalog.codes import positions_by_code
from rollout_core.runs.plan import Checkpoint

DEPEND_ON_SIZE = frozenset(
    """unsolved_groups solved_groups dead_groups dead_all_fail dead_all_pass dead_other reward_spread
    outscoring_failures""".split()  # noqa: SIM905
)


def usual_sizes(evidence: Evidence) -> dict[Checkpoint, int]:
    """The median group of each checkpoint in the scope that has groups."""
    catalog, groups = evidence.catalog, evidence.scored_groups
    firsts = groups.ids[groups.starts]
    chosen = evidence.scope.mask(catalog)[firsts]
    sizes = groups.sizes[chosen]
    return {
        catalog.checkpoints[code]: int(np.median(sizes[positions]))
        for code, positions in positions_by_code(catalog.columns.checkpoint[firsts[chosen]])
    }


def size_caution(sizes: Iterable[int]) -> str:
    """Empty where they are alike."""
    distinct = sorted(set(sizes))
    if len(distinct) < 2:
        return ""
    return (
        f"Groups have from {distinct[0]:,} to {distinct[-1]:,} rollouts here. Small groups are more often "
        "all alike, so signals about groups can differ by that alone."
    )


def with_size_doubt(finding: Finding, sizes: Mapping[Checkpoint, int]) -> Finding:
    ends = [sizes[at] for at in (finding.last_good, finding.checkpoint) if at and at in sizes]
    if finding.key in DEPEND_ON_SIZE and (caution := size_caution(ends)):
        return finding._replace(text=f"{finding.text} {caution}")
    return finding
