import json
import os

import pytest

from rollout_core.probe.batch import run_probe
from rollout_core.probe.plan import Probe
from rollout_core.probe.saved import save
from tests.support.toy_envs import SOURCE, Sound, spec_of


def records(seed=0):
    return run_probe(Probe(spec_of(Sound), 0, "oracle", 2, seed))


@pytest.mark.parametrize("links", [True, False])
def test_an_earlier_probe_is_never_replaced(tmp_path, monkeypatch, links):
    def no_links(*paths):
        raise PermissionError

    if not links:
        monkeypatch.setattr(os, "link", no_links)
    first = save(records(), tmp_path, "../a name")
    before = first.read_bytes()
    save(records(seed=9), tmp_path, "../a name")
    assert first.read_bytes() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a-name-2.jsonl", "a-name.jsonl"]


def test_an_interrupted_save_leaves_nothing(tmp_path):
    def interrupted():
        yield from records()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        save(interrupted(), tmp_path, "probe")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("tamper", "detail"),
    [
        (lambda row: row.update(reward=0.123), "reward was 0.123"),
        (lambda row: row["turns"][0].update(reward=0.123), "reward of turn 1 was 0.123"),
        (lambda row: row.update(seed=999), "opening messages differ"),
        (lambda row: row["turns"].pop(), "ends at another turn"),
        (lambda row: row.update(env_version=99), "version 99"),
        (lambda row: row.update(env="Gone"), "--envs"),
    ],
)
def test_replay_names_the_episode_that_differs(cli, tmp_path, tamper, detail):
    cli("probe", "--env", "Sokoban", "--episodes", 3, "--out", tmp_path)
    (path,) = tmp_path.iterdir()
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    tamper(rows[1])
    path.write_text("\n".join(map(json.dumps, rows)))
    outcome = cli("probe", "--replay", path, "--json")
    (mismatch,) = outcome.json["mismatches"]
    assert (outcome.status, mismatch["seed"]) == (1, rows[1]["seed"])
    assert detail in mismatch["detail"]


def test_a_crash_replays_as_the_same_crash(cli, tmp_path):
    cli("probe", "--envs", SOURCE, "--env", "CrashesOnOddSeeds", "--out", tmp_path)
    outcome = cli("probe", "--envs", SOURCE, "--replay", tmp_path, "--json")
    assert outcome.json == {"n_episodes": 10, "mismatches": []}


def test_replay_of_nothing_or_of_a_cut_file_fails(cli, tmp_path):
    assert "holds no saved probe" in cli("probe", "--replay", tmp_path).err
    path = save(records(), tmp_path, "probe")
    path.write_bytes(path.read_bytes()[:-20])
    outcome = cli("probe", "--replay", path)
    assert (outcome.status, "line 2" in outcome.err) == (1, True)


def test_a_file_that_an_editor_saved_is_resumed_whole(cli, tmp_path):
    probe = ("probe", "--env", "Sokoban", "--episodes", 4, "--out", tmp_path)
    cli(*probe)
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    first, _, third, _ = whole.splitlines()
    path.write_bytes(first + b"\r\n\r\n" + third)
    assert "2 of 4 episodes are already saved" in cli(*probe, "--resume").err
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [whole]
