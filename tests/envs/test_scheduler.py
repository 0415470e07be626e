import pytest

from rollout_core.envs.scheduler import Scheduler


def report(scheduler, wins, losses=0, level=None):
    for success in [True] * wins + [False] * losses:
        scheduler.report(scheduler.high if level is None else level, success)


@pytest.mark.parametrize(("wins", "high"), [(28, 0), (29, 1)])
def test_promotion_takes_29_of_32(wins, high):
    scheduler = Scheduler()
    report(scheduler, wins, 32 - wins)
    assert scheduler.high == high


def test_counts_restart_after_a_batch_that_fails():
    scheduler = Scheduler()
    report(scheduler, 28, 4)
    report(scheduler, 31)
    assert scheduler.high == 0
    report(scheduler, 1)
    assert scheduler.high == 1


def test_only_the_top_level_counts():
    scheduler = Scheduler(high=2)
    report(scheduler, 64, level=1)
    assert scheduler.high == 2


def test_the_window_is_five_wide_and_stops_at_the_last_level():
    scheduler = Scheduler(max_difficulty=6)
    report(scheduler, 32 * 9)
    assert (scheduler.low, scheduler.high) == (2, 6)
