"""The output of every trainer and harness, opened as it lies, against its true values."""

import json
import shutil
from statistics import fmean

import pytest

import rollout_core
from tests.conftest import CORPUS

NAMES = sorted(path.parent.name for path in CORPUS.glob("trainers/*/truth.json")) or ["absent"]
# What each sample's notes allow.
SUCCESS_MAY_BE_UNKNOWN = {"art-parquet", "prime-rl", "verifiers-v1"}
TRUNCATION_NOT_RECORDED = {"areal", "nemo-rl-train", "nemo-rl-val", "tinker", "tinker-tools", "trl-grpo-text"}
NO_PROMPT_STORED = {"tinker", "tinker-tools"}


def mean_reward(episodes):
    rewards = [episode.reward for episode in episodes if episode.reward is not None]
    return pytest.approx(fmean(rewards), abs=1e-5) if rewards else None


def replies(episode):
    said = [message for message in episode.messages if message.role == "assistant"]
    return " ".join(f"{message.reasoning or ''} {message.content}" for message in said)


@pytest.mark.parametrize("name", NAMES)
def test_a_sample_gives_its_true_values(corpus, name, tmp_path):
    source = corpus / "trainers" / name
    truth = json.loads((source / "truth.json").read_text())
    folder = shutil.copytree(source, tmp_path / name, ignore=shutil.ignore_patterns("truth.json"))
    dump = rollout_core.load(folder)
    episodes = dump.episodes
    assert dump.warnings == []
    assert len(episodes) == truth["episodes"]
    assert len({episode.run for episode in episodes}) == 1
    assert len({(episode.dump, episode.key) for episode in episodes}) == len(episodes)
    assert {episode.step for episode in episodes} == set(truth["steps"] or [None])

    problems = {(e.step, e.group) if name in NO_PROMPT_STORED else e.problem for e in episodes}
    assert len(problems) == truth["problems"]

    known = [episode.success for episode in episodes if episode.success is not None]
    if known or name not in SUCCESS_MAY_BE_UNKNOWN:
        assert (sum(known) if known else None) == truth["successes"]
    assert mean_reward(episodes) == truth["mean_reward"]
    for step, values in truth.get("by_step", {}).items():
        at_step = [episode for episode in episodes if episode.step == int(step)]
        assert (len(at_step), mean_reward(at_step)) == (values["episodes"], values["mean_reward"])

    if "truncated" in truth and name not in TRUNCATION_NOT_RECORDED:
        assert sum(episode.truncated is True for episode in episodes) == truth["truncated"]
    if "turns" in truth:
        assert sorted(episode.turns for episode in episodes) == sorted(truth["turns"])
    if phrase := truth["first_assistant_contains"]:
        assert any(phrase in replies(episode) for episode in episodes)

    summary = rollout_core.summarize(folder)
    assert sum(row["episodes"] for row in summary) == truth["episodes"]
