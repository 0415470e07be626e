"""The findings as a table."""

from collections.abc import Sequence

import pandas as pd

from rollout_core.analysis.frames import Table
from rollout_core.analysis.health.signal import Finding


def findings_table(findings: Sequence[Finding]) -> Table:
    rows = [(item.severity, item.run, item.checkpoint.step, item.p_value, item.text) for item in findings]
    return Table(pd.DataFrame(rows, columns=["Severity", "Run", "Step", "p", "Finding"]), {"p": "p"})
