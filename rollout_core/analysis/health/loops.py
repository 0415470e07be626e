"""Telling loops from the repeats that any text gains as it grows longer."""

import numpy as np

from rollout_core.analysis.health.confounds import with_doubts
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.finding import Finding
from rollout_core.runs.plan import Checkpoint
from rollout_core.text import percent

_MUCH_LONGER = 1.2
_LOOPING = 0.5  # of an episode's 3-grams
_MORE_LOOPS = 0.03  # a difference of shares


def with_length_doubt(finding: Finding, evidence: Evidence) -> Finding:
    before, after = finding.last_good, finding.checkpoint
    if finding.signal != "repetition" or finding.kind == "spike" or before is None or after is None:
        return finding

    def length_and_loops(checkpoint: Checkpoint) -> tuple[float, float]:
        ids = finding.within(evidence.scope).ids_at(evidence.catalog, checkpoint)
        numbers = evidence.measures.numbers
        lengths = np.fmax(evidence.columns.length[ids], numbers["tokens"][ids])  # a dump may have only one
        return float(np.nansum(lengths)) / len(ids), float(np.mean(numbers["repetition"][ids] > _LOOPING))

    (short, few), (long, many) = length_and_loops(before), length_and_loops(after)
    if not 0 < _MUCH_LONGER * short < long or many - few >= _MORE_LOOPS:
        return finding
    doubt = (
        f"Responses also grew {long / short - 1:.0%} longer, and longer text repeats more by itself. "
        f"Episodes that are mostly repeats were {percent(few)}, and then {percent(many)}."
    )
    return with_doubts(finding, [doubt])._replace(severity="note")
