import pytest

from rollout_core.figures.probe import success_curves, success_map
from rollout_core.probe.band import band
from rollout_core.probe.summary import Outcome, summarize


def cell(level, wins, episodes, errors=0, env="E", policy="p"):
    played = [Outcome(seed, seed < wins, 0.0, 1, None, None) for seed in range(episodes)]
    return summarize(env, level, policy, played + [Outcome(0, None, None, 0, None, "boom")] * errors)


def test_the_band_ends_where_half_of_the_groups_are_mixed():
    # For three rollouts the chance is 3p(1 − p).
    assert band(3) == pytest.approx((0.5 - 12**-0.5, 0.5 + 12**-0.5))


def test_the_map_outlines_the_band_and_never_shows_errors_as_zero():
    cells = [
        cell(0, 1, 1, policy="other"),
        cell(0, 299, 300),
        cell(1, 5, 10, 2),
        cell(2, 0, 0, 4),
        cell(3, 0, 9),
    ]
    figure = success_map(cells, "p", 8)
    assert figure.data[0].text == ("99", "50*", "–*", "0")
    assert [shape.line.width for shape in figure.layout.shapes] == [0, 2, 0, 0]
    assert [position for (position,) in figure.data[0].customdata] == [1, 2, 3, 4]


def test_a_curve_skips_unknown_rates_and_keeps_names_as_text():
    figure = success_curves([cell(0, 1, 4, env="<b>x"), cell(1, 0, 0, 4, env="<b>x")], 8)
    assert (figure.data[0].x, figure.data[0].y) == ((0,), (0.25,))
    assert figure.layout.annotations[0].text == "&lt;b&gt;x"
