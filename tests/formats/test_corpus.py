"""Files written by real tools, against their true values."""

import json

import pytest

import rollout_core


def exported(cli, path):
    return [json.loads(line) for line in cli("export", path).out.splitlines()]


def test_every_ragen_episode(corpus, cli):
    truths = json.loads((corpus / "ragen" / "truth.json").read_text())
    assert len(truths) >= 19
    for name, truth in truths.items():
        rows = exported(cli, corpus / "ragen" / name)
        for key in ("env", "group", "success", "turns"):
            assert [row[key] for row in rows] == truth[key], (name, key)
        for key in ["score"] * name.endswith(".pkl") + ["reward"] * truth["reward_recorded"]:
            assert [row[key] for row in rows] == pytest.approx(truth[key], abs=1e-4), (name, key)
        if name.endswith(".jsonl"):
            assert {row["reward"] for row in rows} == {None}
        assert {row["success_source"] for row in rows} == {
            "recorded" if truth["success_recorded"] else "inferred"
        }
        assert [sum(m["role"] == "assistant" for m in row["messages"]) for row in rows] == truth["turns"], (
            name
        )


def test_every_awkward_file(corpus, cli):
    for name, truth in json.loads((corpus / "awkward" / "truth.json").read_text()).items():
        outcome = cli("export", corpus / "awkward" / name)
        assert [json.loads(line)["success"] for line in outcome.out.splitlines()] == truth["success"], name
        assert (name in outcome.err) == truth.get("warns", False), name
    assert "line 2" in cli("export", corpus / "awkward" / "bad-middle-line.jsonl").err
    assert exported(cli, corpus / "awkward" / "sparse-keys.jsonl")[1]["fields"]["pred"] == "5"


def test_every_trainer_pickle(corpus):
    for name, truth in json.loads((corpus / "dataproto" / "truth.json").read_text()).items():
        episodes = rollout_core.load(corpus / "dataproto" / name).episodes
        assert len(episodes) == truth["rows"], name
        if truth.get("acc"):
            assert [episode.success for episode in episodes] == truth["acc"], name
        if truth.get("row_score_sum"):
            assert [episode.score for episode in episodes] == pytest.approx(truth["row_score_sum"]), name
        if truth.get("uid"):
            assert [episode.group for episode in episodes] == truth["uid"], name


def test_shop_traces_are_one_dump(corpus):
    truths = json.loads((corpus / "shop" / "traces" / "truth.json").read_text()).values()
    episodes = rollout_core.load(corpus / "shop" / "traces").episodes
    assert [(e.env, e.reward, e.success) for e in episodes] == [
        (t["env"], t["reward"], t["success"]) for t in truths
    ]
    assert len({episode.dump for episode in episodes}) == 1


def test_the_public_figures(corpus):
    public = corpus / "public"
    judged = rollout_core.summarize(public / "verifiers", success="check_answer_reward_func")
    solved = {row["run"].split("/")[0]: round(row["success_rate"] * row["episodes"]) for row in judged}
    assert solved == {
        "wiki-search--gpt-4.1-mini": 78,
        "wordle--gpt-4.1-mini": 11,
        "wordle--gpt-5-mini": 15,
        "wordle--qwen--qwen3-30b-a3b-thinking-2507": 8,
    }
    board = rollout_core.load(public / "rlloggingboard").to_pandas()
    assert (len(board), board["step"].nunique(), board["success"].count()) == (3000, 24, 0)
    assert board["reward"].mean() == pytest.approx(-0.076289, abs=1e-6)
    math = rollout_core.load(public / "verl-math").to_pandas()
    assert (len(math), math["success"].sum()) == (128, 2)
