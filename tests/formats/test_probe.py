import gzip
import json
from pathlib import Path

import pytest

from rollout_core.envs.registry import load_registry
from rollout_core.errors import ReadError
from rollout_core.formats.reading import DumpReader
from rollout_core.probe.batch import run_probe
from rollout_core.probe.plan import Probe
from rollout_core.probe.saved import save
from tests.support.toy_envs import Sound, spec_of

# Written by the first release, and never to be regenerated.
VERSION_1 = Path(__file__).with_name("probe_v1.jsonl")


def test_version_1_opens_whole():
    reading = DumpReader(VERSION_1)
    won, with_tools, crashed = reading.episodes()
    assert (won.env, won.success, won.success_source, won.reward, won.turns) == (
        "Sokoban",
        True,
        "recorded",
        0.96,
        2,
    )
    assert [message.role for message in won.messages] == ["system", "user", *["assistant", "user"] * 2]
    assert [(turn.reward, turn.valid) for turn in won.turn_records] == [(-0.025, True), (0.985, True)]
    assert [won.fields[name] for name in ("difficulty", "seed", "policy", "reason")] == [
        0,
        42,
        "oracle",
        "solved",
    ]
    assert won.fields["parts"] == {"solved": 0.7, "boxes": 0.3, "moves": -0.04, "format": 0}
    assert won.fields["goal"] == {"solution": "Left Left Down Down Right Up Right Down"}
    assert with_tools.messages[1].tool_calls == (("look.up", '{"id": 7}'),)
    assert with_tools.messages[2][:2] == ("tool", "café")
    assert (crashed.success, crashed.reward, crashed.score, crashed.turns) == (None, None, None, None)
    assert "boom" in crashed.fields["error"]
    assert ["1 episode ended in an error" in fault.cause for fault in reading.notes.faults] == [True]


def test_a_newer_version_is_refused(tmp_path):
    (tmp_path / "new.jsonl").write_text(json.dumps({"rollout_lens_probe": 3, "messages": []}) + "\n")
    with pytest.raises(ReadError, match=r"format version 3.*upgrade"):
        list(DumpReader(tmp_path / "new.jsonl").episodes())


def test_a_problem_is_shared_only_across_policies(tmp_path):
    base = Probe(spec_of(Sound), 0, "oracle", 1, 0)
    probes = [
        base,
        base._replace(policy="empty"),
        base._replace(seed=1),
        base._replace(difficulty=1, overrides={"terms": 2}),
        base._replace(overrides={"terms": 3}),
        base._replace(spec=spec_of(Sound, id="Other")),
        base._replace(spec=spec_of(Sound, version=2)),
    ]
    episodes = list(
        DumpReader(save([next(run_probe(probe)) for probe in probes], tmp_path, "all")).episodes()
    )
    assert episodes[0].problem == episodes[1].problem
    assert len({episode.problem for episode in episodes}) == len(probes) - 1
    assert len({episode.group for episode in episodes}) == len(probes)


def test_probes_of_retired_shop_versions_still_replay(cli, tmp_path):
    """STATUS, BUNDLE and JOURNEY, as the first release saved them."""
    saved = tmp_path / "shop.jsonl"
    saved.write_bytes(gzip.decompress(VERSION_1.with_name("probe_v1_shop.jsonl.gz").read_bytes()))
    assert cli("probe", "--replay", saved, "--json").json == {"n_episodes": 12, "mismatches": []}
    assert {episode.fields["env_version"] for episode in DumpReader(saved).episodes()} == {1}
    assert {load_registry().one(env).version for env in ("STATUS", "BUNDLE", "JOURNEY")} == {2}
