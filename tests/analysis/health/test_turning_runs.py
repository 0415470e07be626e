"""Training runs, with new problems at every step, that first learn and then lose it."""

import numpy as np
import pytest

from rollout_core.analysis.health.diagnosis import diagnose_index
from rollout_core.analysis.scope import EVERYTHING
from tests.support.health_runs import catalog_of, groups_of, write_run


def findings_of(folder, skills, seed):
    """`skills` are log-odds, which are spread evenly over 30 steps."""
    rng, steps = np.random.default_rng(seed), []
    for at, skill in enumerate(np.interp(np.linspace(0, 1, 30), np.linspace(0, 1, len(skills)), skills)):
        chances = 1 / (1 + np.exp(-skill - rng.normal(0, 1.5, 48)))
        steps.append(groups_of(rng.binomial(8, chances), 8, f"step {at}, problem "))
    return diagnose_index(catalog_of(write_run(folder, *steps)), EVERYTHING).findings


@pytest.mark.parametrize("seed", range(3))
def test_a_rise_that_is_undone_is_a_fall_and_no_plateau(tmp_path, seed):
    (finding,) = (
        found for found in findings_of(tmp_path, [-1.5, 1.5, -1.5], seed) if found.signal == "success"
    )
    assert (finding.severity, finding.kind) == ("warning", "trend")
    assert 110 <= finding.last_good.step <= 190


def test_a_shallow_dip_is_no_plateau(tmp_path):
    assert "plateau" not in [finding.kind for finding in findings_of(tmp_path, [0.7, -0.7, 0.7], 0)]


def test_mastery_is_no_early_warning_of_a_late_crash(tmp_path):
    findings = findings_of(tmp_path, [-1, 0, 1, 2, 3, 3, 3, 3, 3, -4], 0)
    assert min(finding.onset for finding in findings if finding.severity != "note") >= 250
    assert any("Success first rose" in finding.text for finding in findings)
