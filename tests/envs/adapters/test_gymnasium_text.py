"""Against the real package."""

import pytest

from rollout_core.envs.registry import load_registry
from rollout_core.errors import UsageError
from rollout_core.probe.batch import run_probe
from rollout_core.probe.plan import Probe
from rollout_core.probe.record import pose
from rollout_core.probe.runner import Playthrough, build


@pytest.mark.parametrize("name", ["Doubling-v0", "Doubling"])
def test_a_text_environment_by_its_id_or_its_class(name):
    spec = load_registry([f"gymnasium:tests.support.gymnasium_envs:{name}"]).one(name)
    (won,), (lost,) = (run_probe(Probe(spec, 2, policy, 1, 0)) for policy in ("oracle", "random"))
    assert (won.success, won.reward, lost.success, spec.max_difficulty) == (True, 0.5, False, 2)
    assert won.opening[0].content.endswith("00.")


def test_frozen_lake_is_drawn_played_by_numbers_and_replayed(cli, tmp_path):
    lake = ("--envs", "gymnasium:FrozenLake-v1")
    summary = cli(
        "probe", *lake, "--env", "FrozenLake-v1", "--episodes", 200, "--out", tmp_path, "--json"
    ).json
    assert 0 < summary["success_rate"] == summary["mean_reward"] < 0.1
    assert cli("probe", *lake, "--replay", tmp_path).status == 0


def test_replies_without_a_number_end_an_episode():
    spec = load_registry(["gymnasium:FrozenLake-v1"]).one("FrozenLake-v1")
    episode = Playthrough(build(spec), pose(spec, 0, 0), "human")
    assert episode.messages[-1].content.split() == ["[S]FFF", "FHFH", "FFFH", "HFFG"]
    episode.take_turns(["left", "7", "I choose 3", "", "", ""])
    assert [turn.result.valid for turn in episode.record.turns] == [False, False, True, False, False, False]
    assert (episode.over, episode.record.success) == (True, False)


@pytest.mark.parametrize(
    ("name", "cause"), [("Pendulum-v1", "only Text and Discrete"), ("Nowhere-v0", "Nowhere")]
)
def test_what_cannot_be_played_is_refused(name, cause):
    with pytest.raises(UsageError, match=cause):
        load_registry([f"gymnasium:{name}"])
