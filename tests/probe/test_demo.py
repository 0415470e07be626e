import hashlib
from collections import defaultdict
from statistics import fmean

import pytest

from rollout_core.formats.reading import DumpReader
from rollout_core.probe.demo import DEMO_VERSION, write_demo

STEPS = range(0, 160, 20)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_demo(folder)
    return folder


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


def test_the_version_is_raised_with_any_change_since_caches_hold_the_old_demo(demo):
    content = b"".join(path.read_bytes() for path in sorted(demo.rglob("*.jsonl")))
    assert (DEMO_VERSION, hashlib.sha256(content).hexdigest()[:12]) == (1, "7766fa9d1cff")
