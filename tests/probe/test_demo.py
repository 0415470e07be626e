import hashlib
from collections import defaultdict
from statistics import fmean

import pytest

from rollout_core.envs import sokoban
from rollout_core.formats.reading import DumpReader
from rollout_core.probe.demo import DEMO_VERSION
from rollout_core.probe.replay import replay, saved_rows

STEPS = range(0, 160, 20)


@pytest.fixture(scope="module")
def demo(written_demo):
    return written_demo


def episodes(demo, run, step):
    return list(DumpReader(demo / run / f"step_{step}" / "rollouts.jsonl").episodes())


def all_fail_groups(checkpoint):
    groups = defaultdict(list)
    for episode in checkpoint:
        groups[episode.group].append(episode.success)
    assert [len(group) for group in groups.values()] == [8] * 32
    return sum(not any(group) for group in groups.values())


def test_the_runs_do_what_their_names_say(demo):
    steady, collapsing, plateau = (
        [fmean(episode.success for episode in episodes(demo, run, step)) for step in STEPS]
        for run in ("steady", "collapsing", "plateau")
    )
    assert steady == sorted(steady)
    assert steady[-1] > 0.8
    assert collapsing[2] > steady[2] + 0.2
    assert collapsing[-1] < 0.1
    assert all(0.4 < rate < 0.6 for rate in plateau[3:])


def test_the_collapse_kills_groups_on_the_same_problems(demo):
    best, last = episodes(demo, "collapsing", 60), episodes(demo, "collapsing", 140)
    assert [episode.problem for episode in best] == [episode.problem for episode in last]
    assert all_fail_groups(best) < 4 < 24 < all_fail_groups(last)


def test_the_hacking_run_earns_more_and_solves_no_more(demo):
    before, after = episodes(demo, "hacking", 60), episodes(demo, "hacking", 140)
    assert fmean(episode.score for episode in after) > fmean(episode.score for episode in before) + 0.4
    assert fmean(episode.success for episode in after) <= fmean(episode.success for episode in before)


def test_every_seed_of_one_method_ends_above_every_seed_of_the_other(demo):
    grpo, ppo = (
        [fmean(e.success for e in episodes(demo, f"{method}/seed{seed}/val", 140)) for seed in (1, 2, 3)]
        for method in ("grpo", "ppo")
    )
    assert min(grpo) > max(ppo)


def test_remembered_turns_are_those_that_the_environment_gives(demo):
    rows = saved_rows(demo / "plateau" / "step_140")
    assert set(replay(rows, {sokoban.SPEC.id: sokoban.SPEC})) == {None}


def test_the_version_is_raised_with_any_change_since_caches_hold_the_old_demo(demo):
    content = b"".join(path.read_bytes() for path in sorted(demo.rglob("*.jsonl")))
    assert (DEMO_VERSION, hashlib.sha256(content).hexdigest()[:12]) == (4, "8dcb83907bc1")
