"""The findings as a table."""

from collections.abc import Sequence

import pandas as pd

from rollout_core.analysis.frames import Table
from rollout_core.analysis.health.finding import Finding


def findings_table(findings: Sequence[Finding]) -> Table:
    rows = [(item.run, item.onset, item.severity, item.kind, item.p_value, item.text) for item in findings]
    frame = pd.DataFrame(rows, columns=["Run", "Onset", "Level", "Kind", "p", "Finding"])
    return Table(frame.astype({"p": float}), {"p": "p"})
