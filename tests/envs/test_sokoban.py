import itertools

import pytest

from rollout_core.envs.sokoban import SPEC
from rollout_core.envs.sokoban.actions import read_action, write_action
from rollout_core.envs.sokoban.board import MOVES, parse_grid
from rollout_core.probe.batch import run_probe
from rollout_core.probe.game import HumanGame
from rollout_core.probe.plan import Probe


@pytest.mark.parametrize(
    ("before", "after"),
    [("PX_", "_PX"), ("PXO", "_P√"), ("S√_", "OSX"), ("PXX", "PXX"), ("PX#", "PX#"), ("P#_", "P#_")],
)
def test_a_move_to_the_right(before, after):
    room = "#####\n#{}#\n#___#\n#___#\n#####"
    assert parse_grid(room.format(before)).after("Right").render() == room.format(after)


@pytest.mark.parametrize(
    ("action", "moves"),
    [
        (" <think>a <answer> b</think>\n<answer>up||Left </answer>\n", ["Up", "Left"]),
        ("<think></think><answer></answer>", []),
        ("<answer>Up</answer>", None),
        ("<think></think><answer>Up || North</answer>", None),
        ("<think></think><answer>Up||Up||Up||Up||Up||Up</answer>", None),
    ],
)
def test_reading_an_action(action, moves):
    assert read_action(action) == moves


def test_every_corner_of_the_overrides_is_solvable_and_starts_unsolved():
    for corner in itertools.product(*(axis.bounds for axis in SPEC.axes)):
        overrides = {axis.name: value for axis, value in zip(SPEC.axes, corner, strict=True)}
        for record in run_probe(Probe(SPEC, 0, "oracle", 5, 0, overrides)):
            assert record.success, (overrides, record.problem.seed)
            assert "X" in record.opening[-1].content
            assert sum(record.parts.values()) == pytest.approx(record.reward)


def test_hints_after_a_move_of_one_s_own_win_or_say_that_they_cannot():
    wins = 0
    for seed, move in itertools.product(range(10), MOVES):
        game = HumanGame(Probe(SPEC, 2, "human", 1, seed))
        game.play(write_action("", [move]))
        while not game.over:
            game.play(game.hint())
        assert game.record.success or "take turns back" in game.record.actions[1], (seed, move)
        wins += game.record.success
    assert wins >= 30
