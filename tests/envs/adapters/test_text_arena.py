"""Against the real package, in games that fetch nothing."""

import pytest

from rollout_core.envs.registry import load_registry
from rollout_core.errors import UsageError
from rollout_core.probe.record import pose
from rollout_core.probe.runner import Playthrough, build


def start(name, seed=0):
    spec = load_registry([f"textarena:{name}"]).one(name)
    return Playthrough(build(spec), pose(spec, 0, seed), "human")


def test_a_game_is_won_by_halving_and_each_message_holds_only_news():
    episode, low, high = start("GuessTheNumber-v0", 3), 1, 20
    while not episode.over:
        guess = (low + high) // 2
        episode.take_turns([f"I guess [{guess}]"])
        low, high = (guess + 1, high) if "higher" in episode.messages[-1].content else (low, guess - 1)
    record = episode.record
    assert (record.success, record.reward, record.reason) == (True, 1, "won")
    assert record.turns[0].result.messages[0].content in {
        f"The target number is {x}." for x in ("higher", "lower")
    }


def test_invalid_moves_are_marked_and_lose():
    episode = start("GuessTheNumber-v0")
    episode.take_turns(["no", "no"])
    assert [turn.result.valid for turn in episode.record.turns] == [False, False]
    assert (episode.record.success, episode.record.reason) == (False, "invalid_move")


def test_games_played_together_do_not_share_their_luck():
    moves = ["[up]", "[left]", "[down]", "[right]"]
    alone, together, other = (start("2048-v0", seed) for seed in (1, 1, 2))
    alone.take_turns(moves)
    for move in moves:
        together.take_turns([move])
        other.take_turns([move])
    assert alone.messages == together.messages != other.messages


def test_the_commands_probe_and_replay_it(cli, tmp_path):
    source = "textarena:GuessTheNumber-v0,TowerOfHanoi-v0"
    summaries = cli("probe", "--envs", source, "--env", source, "--out", tmp_path, "--json").json
    assert [(x["n_episodes"], x["n_errors"]) for x in summaries] == [(10, 0)] * 2
    assert cli("probe", "--envs", source, "--replay", tmp_path).status == 0


def test_a_game_for_two_is_refused():
    with pytest.raises(UsageError, match="does not start with one player"):
        load_registry(["textarena:TicTacToe-v0"])
