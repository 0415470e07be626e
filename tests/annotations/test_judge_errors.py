import numpy as np
import pytest

from rollout_core import stats
from rollout_core.annotations.judge_errors import Stratum, corrected_share, judge_errors, tells_apart

RUNS = 400


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def scanned(rng, rate, problems, rollouts, sensitivity=0.8, specificity=0.9):
    """Truths and verdicts of shape [problems, rollouts]. Half of the variance lies between problems."""
    truth = rng.random((problems, rollouts)) < rng.beta(rate, 1 - rate, (problems, 1))
    return truth, rng.random(truth.shape) < np.where(truth, sensitivity, 1 - specificity)


def rate_of(verdicts):
    return stats.clustered_rate(verdicts.sum(axis=1), np.full(len(verdicts), verdicts.shape[1]))


def checked(rng, truth, verdicts):
    strata = []
    for members in (truth[verdicts], truth[~verdicts]):
        drawn = rng.permutation(members)[:30]
        strata.append(Stratum(len(members), len(drawn), int(drawn.sum())))
    return judge_errors(*strata, rate_of(verdicts), rng)


def test_recall_and_the_rate_weigh_each_verdict_by_its_size():
    judged = stats.independent_rate(100, 1000)
    errors = judge_errors(Stratum(100, 30, 24), Stratum(900, 30, 3), judged, np.random.default_rng(0))
    assert errors.precision.value == pytest.approx(0.8)
    assert errors.recall.value == pytest.approx(80 / (80 + 90))  # not 24 / 27
    assert errors.corrected.value == pytest.approx(0.17)


def test_a_judge_that_never_says_yes_has_no_precision_and_gives_no_curve():
    judged, rng = stats.independent_rate(0, 500), np.random.default_rng(0)
    errors = judge_errors(Stratum(0, 0, 0), Stratum(500, 60, 6), judged, rng)
    assert (errors.precision, errors.recall.value, errors.corrected.value) == (None, 0, pytest.approx(0.1))
    assert not tells_apart(errors)
    assert judge_errors(Stratum(5, 0, 0), Stratum(500, 60, 6), judged, rng) is None


@pytest.mark.parametrize(
    ("rate", "problems", "rollouts", "sensitivity", "specificity"),
    [(0.2, 250, 8, 0.8, 0.9), (0.2, 32, 16, 0.8, 0.9), (0.05, 250, 8, 0.8, 0.9), (0.5, 32, 16, 0.6, 0.8)],
)
def test_sixty_labels_cover_the_true_rate(rate, problems, rollouts, sensitivity, specificity):
    rng, hits, own, widths = np.random.default_rng(1), 0, 0, []
    for _ in range(RUNS):
        truth, verdicts = scanned(rng, rate, problems, rollouts, sensitivity, specificity)
        corrected = checked(rng, truth, verdicts).corrected
        hits += covers(corrected, rate)
        own += covers(rate_of(verdicts), rate)
        widths.append(corrected.high - corrected.low)
    print(f"corrected {hits / RUNS:.1%}, {np.mean(widths):.1%} wide; the judge's own {own / RUNS:.1%}")
    assert hits / RUNS >= 0.93
    assert own / RUNS < 0.9  # so the correction is needed here
    assert np.mean(widths) < 0.5


def test_each_checkpoint_is_covered_although_the_rate_moves():
    rng, rates, hits = np.random.default_rng(2), (0.02, 0.2, 0.7), []
    for _ in range(RUNS):
        checkpoints = [scanned(rng, rate, 50, 4) for rate in rates]
        errors = checked(rng, *(np.concatenate(parts) for parts in zip(*checkpoints, strict=True)))
        if tells_apart(errors):
            shares = (corrected_share(errors, rate_of(verdicts), 200, rng) for _, verdicts in checkpoints)
            hits.append(list(map(covers, shares, rates)))
    print(np.mean(hits, axis=0))
    assert len(hits) > 0.95 * RUNS
    assert np.mean(hits, axis=0).min() >= 0.93


def test_a_faultless_judge_of_a_rare_behaviour_is_not_corrected():
    rng = np.random.default_rng(0)
    errors = judge_errors(Stratum(31, 30, 30), Stratum(1969, 30, 0), stats.independent_rate(31, 2000), rng)
    assert corrected_share(errors, stats.independent_rate(25, 100), 100, rng).value == pytest.approx(0.25)


def test_the_corrected_curve_agrees_with_the_corrected_rate():
    judged, rng = stats.independent_rate(100, 1000), np.random.default_rng(0)
    errors = judge_errors(Stratum(100, 30, 24), Stratum(900, 30, 3), judged, rng)
    assert corrected_share(errors, judged, 1000, rng).value == pytest.approx(errors.corrected.value)
