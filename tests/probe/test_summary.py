import pytest
from scipy.stats import betabinom

from rollout_core.probe.summary import Outcome, summarize


def played(reward, success=False, turns=1):
    return Outcome(0, success, reward, turns, "done", None)


def test_errors_and_unknown_success_enter_no_rate():
    error = Outcome(7, None, None, 9, None, "step: boom")
    summary = summarize("E", 0, "p", [played(1.0, True, 4), played(-1.0), played(0.6, None), error])
    assert (summary.n_episodes, summary.n_errors, summary.success_rate, summary.mean_turns) == (4, 1, 0.5, 2)
    assert summary.mean_reward == pytest.approx(0.2)
    assert summary.std_reward == pytest.approx((2.24 / 3) ** 0.5)
    assert summary.errors == [{"seed": 7, "error": "step: boom"}]


def test_a_reward_on_an_edge_falls_in_the_bin_above_it():
    summary = summarize("E", 0, "p", [played(reward) for reward in (-1, -0.6, 0, 0.7 - 0.1, 1)])
    assert summary.reward_histogram == [1, 0, 1, 0, 0, 1, 0, 0, 1, 1]


def test_the_bins_widen_to_hold_every_reward():
    summary = summarize("E", 0, "p", [played(8.5), played(0)])
    assert summary.reward_bin_edges == list(range(-1, 10))
    assert summary.reward_histogram == [0, 1, 0, 0, 0, 0, 0, 0, 0, 1]


def test_rollouts_measure_the_groups_with_a_gradient_and_widen_the_interval():
    rewards = {0: [1, 1, 1, 1], 1: [0, 0, 0, 0], 2: [1, 0, 0, 0], 3: [0, 0.5, 0, 0], 4: [1, 0]}
    outcomes = [Outcome(seed, x == 1, x, 1, None, None) for seed, own in rewards.items() for x in own]
    summary = summarize("E", 0, "p", outcomes, planned=20)
    assert (summary.rollouts, summary.n_groups, summary.n_missing) == (4, 4, 2)
    assert (summary.mixed_share, summary.gradient_share) == (0.25, 0.5)
    # Half of the pairs from the third problem hold its one success.
    assert (summary.mixed_at(4), summary.mixed_at(2)) == pytest.approx((0.25, 0.125))
    rate, likeness = 5 / 16, 1 - 0.125 / (2 * 5 / 16 * 11 / 16)
    fitted = betabinom(8, rate * (1 / likeness - 1), (1 - rate) * (1 / likeness - 1))
    assert summary.mixed_at(8) == pytest.approx(1 - fitted.pmf(0) - fitted.pmf(8))
    apart = summarize("E", 0, "p", [x._replace(seed=seed) for seed, x in enumerate(outcomes)])
    assert summary.ci_high - summary.ci_low > apart.ci_high - apart.ci_low
    assert apart.gradient_share is None
    assert apart.mixed_at(8) == pytest.approx(1 - (1 / 3) ** 8 - (2 / 3) ** 8)


def test_rollouts_that_never_differ_promise_no_mixed_groups_of_a_larger_size():
    outcomes = [Outcome(seed, seed % 2 == 0, seed % 2, 1, None, None) for seed in range(30) for _ in range(4)]
    assert summarize("E", 0, "p", outcomes).mixed_at(8) == 0


@pytest.mark.parametrize(
    ("rewards", "graded"), [((0, 1, 1), False), ((0, 0), False), ((0, 0.2), True), ((0, 0.2, 1), True)]
)
def test_rewards_are_graded_where_they_vary_apart_from_success(rewards, graded):
    outcomes = [Outcome(seed, reward == 1, reward, 1, None, None) for seed, reward in enumerate(rewards)]
    assert summarize("E", 0, "random", outcomes).has_graded_rewards == graded


def test_a_few_whole_groups_among_many_broken_ones_measure_nothing():
    broken = [
        Outcome(seed, n == 0, 0, 1, None, "timeout" if n > 1 else None) for seed in range(9) for n in range(4)
    ]
    summary = summarize("E", 0, "p", broken + [Outcome(9, False, 0, 1, None, None)] * 4)
    assert (summary.n_groups, summary.measures(4)) == (1, False)
    assert summary.mixed_at(4) == pytest.approx(1 - (9 / 22) ** 4 - (13 / 22) ** 4)
