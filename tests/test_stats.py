import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats as reference

from rollout_core import stats
from rollout_core.stats.aggregates import aggregates, probability_of_improvement
from rollout_core.stats.seeds import across_seeds, seed_difference, seeds_needed

groups = st.lists(
    st.integers(1, 12).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))), min_size=2, max_size=30
)
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def test_clustered_error_by_hand():
    # The mean is 1/2, so the groups' residuals are 1, 0 and −1: SE² = 3/2 · 2 / 6².
    estimate = stats.clustered_rate([2, 1, 0], [2, 2, 2])
    assert (estimate.value, estimate.clusters) == (0.5, 3)
    assert estimate.stderr == pytest.approx(math.sqrt(1 / 12))
    # The effective size is (1/4) / (1/12) = 3, and t has 2 degrees of freedom.
    t = 4.302653
    margin = t * math.sqrt(1 / 12 + t * t / 36) / (1 + t * t / 3)
    assert (estimate.low, estimate.high) == pytest.approx((0.5 - margin, 0.5 + margin))


def test_a_mean_of_single_rollouts_has_the_ordinary_t_interval():
    values = [1.0, 4.0, 2.5, 9.0]
    estimate = stats.clustered_mean(values, [1] * 4)
    assert (estimate.low, estimate.high) == pytest.approx(
        reference.ttest_1samp(values, 0).confidence_interval()
    )


def test_one_group_has_no_error_and_none_has_no_value():
    assert stats.clustered_rate([3], [4]) == (0.75, None, None, None, 1)
    assert stats.clustered_rate([0], [0]) is None


def test_no_spread_counts_each_group_once():
    many_rollouts, one_rollout = (
        stats.clustered_rate([16] * 5, [16] * 5),
        stats.clustered_rate([1] * 5, [1] * 5),
    )
    assert many_rollouts == one_rollout
    assert one_rollout.low == pytest.approx(5 / (5 + 2.776445**2))


def test_pass_at_k_by_hand():
    wins, sizes = [1, 3, 1], [4, 4, 1]
    assert stats.pass_at_k(wins, sizes, 2).tolist() == pytest.approx([1 - 3 / 6, 1, 1])
    assert stats.pass_hat_k(wins, sizes, 2).tolist() == pytest.approx([0, 3 / 6, 1])
    assert stats.best_at_k(wins, sizes, 2).tolist() == pytest.approx([1 - 9 / 16, 1 - 1 / 16, 1])


def test_single_binary_rollouts_get_mcnemars_exact_test():
    difference = stats.paired_difference([0] * 5 + [1, 1], [1] * 5 + [0, 1], single_binary=True, rate=True)
    assert (difference.gained, difference.lost) == (5, 1)
    assert difference.p_value == pytest.approx(2 * (1 + 6) / 2**6)


def test_other_pairs_get_the_paired_t_test():
    a, b = np.random.default_rng(0).random((2, 20))
    difference = stats.paired_difference(a, b, single_binary=False, rate=True)
    assert difference.p_value == pytest.approx(reference.ttest_rel(b, a).pvalue)


@pytest.mark.parametrize(("after", "p_value"), [([0.25] * 3, 1), ([0.75] * 3, 0.25)])
def test_three_problems_that_move_alike_prove_nothing(after, p_value):
    difference = stats.paired_difference([0.25] * 3, after, single_binary=False, rate=True)
    assert difference.p_value == pytest.approx(p_value)
    assert difference.estimate.low < 0 < difference.estimate.high


def test_unpaired_is_welchs_test():
    a, b = [1.0, 2.0, 4.0], [3.0, 8.0, 4.0]
    difference = stats.unpaired_difference(
        *(stats.clustered_mean(x, [1] * len(x)) for x in (a, b)), rate=False
    )
    assert difference.p_value == pytest.approx(reference.ttest_ind(b, a, equal_var=False).pvalue)
    assert difference.gained is None


def test_a_few_problems_are_tested_by_every_assignment_of_signs():
    difference = stats.paired_difference([0] * 4, [3, 3, 3, 4], rate=False)
    assert difference.p_value == 2 / 16
    assert difference.estimate.low < 0


def test_eight_of_eight_is_no_better_than_88_percent():
    large, small = stats.independent_rate(1159, 1319), stats.independent_rate(8, 8)
    difference = stats.unpaired_difference(large, small, rate=True)
    assert difference.p_value > 0.3
    assert difference.estimate.low < 0 < difference.estimate.high
    assert stats.unpaired_difference(large, stats.independent_rate(0, 8), rate=True).p_value < 0.01


def test_one_stray_failure_does_not_make_a_rate_certain():
    assert stats.clustered_rate([16] * 7 + [15], [16] * 8).low < 0.7


def test_a_mean_without_spread_has_no_interval():
    assert stats.clustered_mean([2.0] * 8, [1] * 8) == (2, 0, None, None, 8)


def test_the_quantiles_are_scipys():
    freedoms = [*range(1, 60), 2.5, 40.5, 1318, 10**7]
    assert [stats.t_quantile(n) for n in freedoms] == pytest.approx(
        reference.t.ppf(0.975, freedoms), abs=2e-8
    )


def test_seeds_get_a_t_interval_and_welchs_test():
    a, b = [0.5, 0.6, 0.55], [0.5, 0.7, 0.66]
    problems = stats.Estimate(0.55, 0.001, 0.548, 0.552, 1000)
    assert across_seeds(a, problems, rate=True)[2:4] == pytest.approx(
        tuple(reference.ttest_1samp(a, 0).confidence_interval())
    )
    difference = seed_difference(a, b, stats.Difference(problems, 1e-9, 0.003), rate=True)
    assert difference.p_value == pytest.approx(reference.ttest_ind(b, a, equal_var=False).pvalue)


def test_seeds_that_agree_are_no_surer_than_their_problems():
    problems = stats.Estimate(0.1, 0.1, -0.1, 0.3, 30)
    difference = seed_difference([0.5] * 3, [0.6] * 3, stats.Difference(problems, 0.3, 0.28), rate=True)
    assert (difference.p_value, *difference.estimate[2:4]) == pytest.approx((0.3, -0.1, 0.3))


def test_a_difference_of_one_standard_deviation_needs_17_seeds():
    assert seeds_needed([0, 1, 2], [1, 2, 3], 1) == 17
    assert seeds_needed([0, 1, 2], [0, 1, 2], 0) is None


def test_aggregates_across_environments_by_hand():
    a, b = np.array([[0, 1, 2, 9], [0, 1, 4, 23]]), np.array([[0, 2, 3, 1], [0, 2, 3, 1]])
    random = np.random.default_rng(0)
    mean, middle = aggregates(a, random)
    assert (mean.value, middle.value) == (5, 2)
    # No draw can take a score from another environment.
    assert (mean.low, mean.high) == (3, 7)
    assert probability_of_improvement(a, b, random).value == (0.5 + 1 + 0.5 + 0) / 4


def test_holm_by_hand():
    assert stats.against_best([0.04, 0.01, 0.5]) == pytest.approx([0.12, 0.06, 0.5])
    assert stats.holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


@pytest.mark.parametrize(("problems", "each_way"), [(12, 0), (30, 0), (30, 0.05), (200, 0.02)])
def test_so_few_yes_or_no_results_still_show_their_detectable_difference(problems, each_way):
    random = np.random.default_rng(3)

    def drawn(shift):
        moves = random.choice([-1, 1, 0], problems, p=[each_way, each_way + shift, 1 - 2 * each_way - shift])
        return stats.paired_difference(moves < 0, moves > 0, single_binary=True, rate=True)

    shift = np.median([drawn(0).detectable for _ in range(100)])
    assert 0.75 < np.mean([drawn(shift).p_value < 0.05 for _ in range(400)]) < 0.97


def test_five_problems_can_show_no_difference():
    assert stats.paired_difference([0, 1, 0, 1, 0], [1, 0.5, 0.5, 1, 1], rate=True).detectable == np.inf


def test_the_detectable_difference_is_found_four_times_in_five():
    random = np.random.default_rng(3)
    noise = random.normal(size=(2000, 40))
    tests = [stats.paired_difference([0] * 40, draw, single_binary=False, rate=False) for draw in noise]
    shift = np.mean([test.detectable for test in tests])
    shifted = [
        stats.paired_difference([0] * 40, draw + shift, single_binary=False, rate=False) for draw in noise
    ]
    assert np.mean([test.p_value < 0.05 for test in shifted]) == pytest.approx(0.8, abs=0.03)


@seeded
@given(groups)
def test_a_rates_interval_holds_it_and_mirrors_that_of_failure(pairs):
    wins, sizes = np.array(pairs).T
    rate, mirror = stats.clustered_rate(wins, sizes), stats.clustered_rate((sizes - wins)[::-1], sizes[::-1])
    assert 0 <= rate.low <= rate.value <= rate.high <= 1
    assert rate.low < rate.high
    assert (rate.low, rate.high) == pytest.approx((1 - mirror.high, 1 - mirror.low))


@seeded
@given(groups, st.integers(1, 12))
def test_pass_measures_keep_their_order(pairs, k):
    wins, sizes = np.array(pairs).T
    all_k, best, any_k = (f(wins, sizes, k) for f in (stats.pass_hat_k, stats.best_at_k, stats.pass_at_k))
    assert (all_k <= best + 1e-12).all()
    assert (best <= any_k + 1e-12).all()
    assert any_k.tolist() == pytest.approx(
        [1 - math.comb(n - c, min(k, n)) / math.comb(n, min(k, n)) for c, n in pairs]
    )
    assert (stats.pass_at_k(wins, sizes, k + 1) >= any_k).all()


@seeded
@given(groups, st.randoms(use_true_random=False))
def test_swapping_the_sides_negates_a_difference(pairs, random):
    a = [wins / size for wins, size in pairs]
    b = [random.randint(0, size) / size for _, size in pairs]
    forth, back = (
        stats.paired_difference(*sides, single_binary=False, rate=True) for sides in ((a, b), (b, a))
    )
    assert (forth.gained, forth.lost, forth.p_value) == (back.lost, back.gained, pytest.approx(back.p_value))
    assert forth.estimate.low == pytest.approx(-back.estimate.high)
    assert 0 <= forth.p_value <= 1
