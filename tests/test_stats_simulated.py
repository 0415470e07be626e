"""How often each test and interval errs. With `-s`, pytest prints the figures of docs/statistics.md."""

import numpy as np
import pytest
from scipy.special import expit

from rollout_core import stats
from rollout_core.stats.aggregates import aggregates
from rollout_core.stats.estimates import allowing_for_skew
from rollout_core.stats.seeds import across_seeds, seed_difference

DRAWS = 1000
RATES = (0.5, 0.88)  # at the second, small samples are often all alike
ABOUT_FIVE_PERCENT = 0.065  # two standard errors above, at this many draws


@pytest.fixture
def random():
    return np.random.default_rng(1)


def problem_rates(random, rate, problems):
    """[draws, problems]. At a rate of ½ this is Beta(½, ½)."""
    return random.beta(rate, 1 - rate, (DRAWS, problems))


def played(random, rates, rollouts, kind):
    """[draws, problems, rollouts]. A reward is 1 or, for a failure, up to 0.1 for the format."""
    solved = random.random((*rates.shape, rollouts)) < rates[..., None]
    return np.where(solved, 1.0, 0.1 * random.random(solved.shape) if kind == "reward" else 0)


def estimate(episodes, kind="rate"):
    clusters = episodes.sum(axis=1), np.full(len(episodes), episodes.shape[1])
    if kind == "rate":
        return stats.clustered_rate(*clusters)
    return allowing_for_skew(stats.clustered_mean(*clusters), episodes.min(), episodes.max())


def paired(a, b, kind="rate"):
    squares = sum(float(side.var(axis=1).sum()) * side.shape[1] for side in (a, b))
    noise = stats.rollout_noise([a.shape[1]] * len(a), [b.shape[1]] * len(b), squares)
    single = kind == "rate" and a.shape[1] == b.shape[1] == 1
    return stats.paired_difference(
        a.mean(axis=1), b.mean(axis=1), rate=kind == "rate", single_binary=single, least_stderr=noise
    )


def misses(interval, truth):
    return interval.low is not None and not interval.low <= truth <= interval.high


def false_alarms(differences):
    return np.mean([each.p_value < 0.05 or misses(each.estimate, 0) for each in differences])


def report(case, shares):
    print(f"\n{case}: {', '.join(f'{share:.1%}' for share in shares)}", end="")


@pytest.mark.parametrize(("problems", "rollouts"), [(32, 16), (8, 16), (8, 1), (4, 4)])
def test_the_interval_of_a_rate_covers_the_truth(random, problems, rollouts):
    missed = []
    for rate in (*RATES, 0.97):
        draws = played(random, problem_rates(random, rate, problems), rollouts, "rate")
        missed.append(np.mean([misses(estimate(draw), rate) for draw in draws]))
    report(f"rate missed, {problems} × {rollouts}", missed)
    assert max(missed) <= ABOUT_FIVE_PERCENT


def test_an_interval_that_ignored_the_groups_would_not(random):
    draws = played(random, problem_rates(random, 0.5, 32), 16, "rate")
    missed = np.mean([misses(stats.independent_rate(draw.sum(), 512), 0.5) for draw in draws])
    report("rate missed without clustering, 32 × 16", [missed])
    assert missed > 0.4


@pytest.mark.parametrize(("problems", "rollouts"), [(32, 16), (8, 16), (8, 1), (4, 4)])
def test_the_interval_of_a_reward_covers_the_truth(random, problems, rollouts):
    missed = []
    for rate in RATES:
        draws = played(random, problem_rates(random, rate, problems), rollouts, "reward")
        missed.append(np.mean([misses(estimate(draw, "reward"), rate + 0.05 * (1 - rate)) for draw in draws]))
    report(f"reward missed, {problems} × {rollouts}", missed)
    assert max(missed) <= ABOUT_FIVE_PERCENT


@pytest.mark.parametrize("kind", ["rate", "reward"])
@pytest.mark.parametrize(
    ("problems", "in_a", "in_b"), [(32, 16, 16), (200, 1, 1), (12, 4, 4), (4, 4, 4), (16, 16, 1)]
)
def test_the_paired_test_rarely_finds_a_difference_where_there_is_none(random, kind, problems, in_a, in_b):
    alarms = []
    for rates in (problem_rates(random, RATES[0], problems), np.full((DRAWS, problems), RATES[1])):
        a, b = (played(random, rates, rollouts, kind) for rollouts in (in_a, in_b))
        alarms.append(false_alarms([paired(*sides, kind) for sides in zip(a, b, strict=True)]))
    report(f"paired {kind}, {problems} × {in_a} against × {in_b}", alarms)
    assert max(alarms) <= ABOUT_FIVE_PERCENT


@pytest.mark.parametrize("kind", ["rate", "reward"])
@pytest.mark.parametrize(
    ("in_a", "in_b", "rollouts"), [(300, 8, 1), (300, 20, 1), (40, 3, 4), (8, 8, 16), (4, 4, 1), (64, 64, 4)]
)
def test_the_unpaired_test_rarely_finds_a_difference_where_there_is_none(random, kind, in_a, in_b, rollouts):
    alarms = []
    for rate in RATES:
        a, b = (played(random, problem_rates(random, rate, size), rollouts, kind) for size in (in_a, in_b))
        sides = zip(a, b, strict=True)
        tests = [
            stats.unpaired_difference(estimate(x, kind), estimate(y, kind), rate=kind == "rate")
            for x, y in sides
        ]
        alarms.append(false_alarms(tests))
    report(f"unpaired {kind}, {in_a} against {in_b} × {rollouts}", alarms)
    assert max(alarms) <= ABOUT_FIVE_PERCENT


def test_both_tests_still_find_a_real_difference(random):
    """From 50% to 65%, on 100 problems × 4 rollouts when paired and 200 × 4 when not."""
    rates = problem_rates(random, 0.5, 100)
    a, b = played(random, rates, 4, "rate"), played(random, 0.3 + 0.7 * rates, 4, "rate")
    found = [np.mean([paired(*sides).p_value < 0.05 for sides in zip(a, b, strict=True)])]
    a, b = (played(random, problem_rates(random, rate, 200), 4, "rate") for rate in (0.5, 0.65))
    tests = [
        stats.unpaired_difference(estimate(x), estimate(y), rate=True) for x, y in zip(a, b, strict=True)
    ]
    found.append(np.mean([test.p_value < 0.05 for test in tests]))
    report("found, paired and unpaired", found)
    assert min(found) > 0.9


def test_among_equal_checkpoints_none_is_often_called_below_the_best(random):
    alarms = []
    for rates in problem_rates(random, 0.5, 64)[:400]:
        checkpoints = random.binomial(4, rates, (12, 64)) / 4
        best, *others = sorted(checkpoints, key=np.mean, reverse=True)
        p_values = [stats.paired_difference(best, other, rate=True).p_value for other in others]
        alarms.append(min(stats.against_best(p_values)) < 0.05)
    report("any of 12 equal checkpoints below the best", [np.mean(alarms)])
    assert np.mean(alarms) <= ABOUT_FIVE_PERCENT


@pytest.mark.parametrize(("in_a", "in_b"), [(3, 3), (5, 5), (2, 5), (1, 3)])
def test_equal_methods_rarely_differ_and_their_bands_cover(random, in_a, in_b):
    """Each draw has 200 new problems × 4 rollouts. Seeds differ by 0.3 in logits, so the true rate is ½."""
    tests, pooled, missed = [], [], []
    for _ in range(DRAWS):
        logits = random.normal(0, 1.5, 200)
        a, b = (random.binomial(4, expit(logits + random.normal(0, 0.3, (n, 1)))) / 4 for n in (in_a, in_b))
        pooled.append(stats.paired_difference(a.mean(axis=0), b.mean(axis=0), rate=True))
        tests.append(seed_difference(a.mean(axis=1), b.mean(axis=1), pooled[-1], rate=True))
        over_problems = stats.clustered_rate(4 * b.sum(axis=0), np.full(200, 4 * in_b))
        missed.append(misses(across_seeds(b.mean(axis=1), over_problems, rate=True), 0.5))
    shares = [false_alarms(tests), np.mean(missed), false_alarms(pooled)]
    report(f"{in_a} against {in_b} seeds: false alarms, bands missed, false alarms if pooled", shares)
    assert shares[0] <= 0.06
    assert shares[1] <= 0.07
    assert shares[2] > 0.4


def test_the_bootstrap_across_environments_runs_narrow_with_few_seeds(random):
    """The pages say so, and take their verdicts from the test on seeds."""
    missed = [
        np.mean([misses(aggregates(random.normal(size=(seeds, 4)), random).mean, 0) for _ in range(400)])
        for seeds in (3, 10)
    ]
    report("bootstrap missed, 3 and 10 seeds × 4 environments", missed)
    assert missed[1] < 0.1 < missed[0] < 0.2
