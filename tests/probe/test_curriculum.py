from rollout_core.probe.curriculum import run_curriculum
from tests.support.toy_envs import CrashesOnOddSeeds, ImpossibleAtSeven, spec_of


def test_the_window_stops_at_the_level_that_the_policy_cannot_solve():
    lessons = list(run_curriculum(spec_of(ImpossibleAtSeven), "oracle", 2000, 0))
    assert (lessons[-1].low, lessons[-1].high) == (3, 7)
    assert all(lesson.low <= lesson.difficulty <= lesson.high for lesson in lessons)


def test_errors_do_not_count_against_promotion():
    highs = [lesson.high for lesson in run_curriculum(spec_of(CrashesOnOddSeeds), "oracle", 64, 0)]
    assert highs == [0] * 63 + [1]
