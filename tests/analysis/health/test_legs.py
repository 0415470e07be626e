"""Signals whose curve turns, or grows at a pace that its scale bends."""

import numpy as np
import pytest

from rollout_core.analysis.health.diagnosis import diagnose_index
from rollout_core.analysis.scope import EVERYTHING
from tests.support.health_runs import catalog_of, write_run


def findings_on(folder, signal, knots, row_of):
    """40 checkpoints of new problems. `knots` give the level at some steps, with straight lines between."""
    rng, levels = (
        np.random.default_rng(0),
        np.interp(np.arange(0, 400, 10), list(knots), list(knots.values())),
    )
    steps = (
        [{"input": f"{at} {n}", "score": n % 2} | row_of(level * rng.uniform(0.7, 1.3)) for n in range(60)]
        for at, level in enumerate(levels)
    )
    findings = diagnose_index(catalog_of(write_run(folder, *steps)), EVERYTHING).findings
    return [finding for finding in findings if finding.signal == signal]


def spans(findings):
    return [step for finding in findings for step in (finding.last_good.step, finding.checkpoint.step)]


@pytest.mark.parametrize(
    ("knots", "expected"),
    [
        ({0: 150, 390: 1000}, [0, 390]),
        ({0: 1000, 390: 100}, [0, 390]),
        ({0: 200, 250: 1000, 390: 350}, [0, 250, 250, 390]),
        ({0: 650, 150: 230, 390: 1000}, [0, 150, 150, 390]),
        ({0: 200, 150: 800, 390: 800}, [0, 150]),
        ({0: 200, 250: 250, 330: 1500, 390: 1500}, [250, 330]),
        ({0: 500, 390: 500}, []),
    ],
)
def test_each_leg_of_a_length_is_told_from_its_start_to_its_end(tmp_path, knots, expected):
    findings = findings_on(tmp_path, "length_of_episodes", knots, lambda size: {"output": "a" * int(size)})
    assert spans(findings) == pytest.approx(expected, abs=30)


def test_entropy_that_decays_is_a_note_and_its_blowing_up_a_warning(tmp_path):
    findings = findings_on(
        tmp_path, "field:entropy", {0: 1, 250: 0.2, 390: 1.1}, lambda nats: {"entropy": nats}
    )
    assert [finding.severity for finding in findings] == ["note", "warning"]
    assert spans(findings) == pytest.approx([0, 250, 250, 390], abs=20)


def test_trouble_that_slowly_passes_is_said_to(tmp_path):
    rng = np.random.default_rng(1)

    def row_of(chance):
        return {"error": "timed out" if rng.random() < chance else None}

    (finding,) = findings_on(tmp_path, "errors", {0: 0.02, 50: 0.02, 70: 0.6, 390: 0.02}, row_of)
    assert 50 <= finding.onset <= 70
    assert "went back to" in finding.text


@pytest.mark.parametrize(
    ("knots", "kinds"),
    [
        ({0: 400, 110: 400, 120: 1000, 200: 600, 390: 420}, ["change", "trend"]),
        ({0: 800, 180: 620, 190: 1200, 200: 600, 390: 400}, ["trend", "spike"]),
    ],
)
def test_a_jump_that_fades_is_no_spike_and_one_on_a_trend_is(tmp_path, knots, kinds):
    findings = findings_on(tmp_path, "length_of_episodes", knots, lambda size: {"output": "a" * int(size)})
    assert [finding.kind for finding in findings] == kinds
