import numpy as np

from rollout_core.analysis.behaviour.history import History, _onset
from rollout_core.analysis.behaviour.question import Period
from rollout_core.analysis.health.shapes import best_move
from rollout_core.analysis.health.track import Track
from tests.support.behaviour_runs import (
    HACK,
    by_name,
    filler,
    write_habits,
)


def test_an_onset_is_not_a_stray_checkpoint_after_which_the_values_return():
    values, ones = np.array([0, 1.5, 0.8, 1, 0.9, 0.5, 3.2, 3.4, 3.6, 4.5, 5, 5.5]), np.ones(12)
    track = Track(np.arange(12), values, values, ones, ones, np.full(12, 32), True)
    assert best_move(track, 1).onset < 6
    assert _onset(History(Period(()), np.arange(12), track), ones > 0, 1, 1).step == 6


def test_no_onset_lies_where_nothing_has_happened_yet():
    levels = np.array([0, 0, 0, 0, 0.25, 0.5, 0.5, 0.75])
    noise = np.full(8, 0.3)
    track = Track(np.arange(8), levels, levels, noise, noise, np.full(8, 4), False)
    assert best_move(track, 1).onset == 4


def test_a_slow_rise_has_its_onset_where_it_shows(tmp_path):
    holders = (2, 2, 1, 2, 8, 9, 12, 20)

    def slowly(at, problem, random):
        return {"output": filler(random) + f" {HACK}" * (problem < holders[at])}

    change = by_name(write_habits(tmp_path, slowly, steps=8, problems=60))["phrase", HACK]
    assert change.onset == 40
