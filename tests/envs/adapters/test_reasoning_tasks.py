import pytest

from rollout_core.envs.registry import load_registry
from rollout_core.probe.batch import run_probe
from rollout_core.probe.plan import Probe
from tests.support.workers import without_workers  # noqa: F401

pytestmark = pytest.mark.usefixtures("without_workers")

TASKS = "chain_sum,basic_arithmetic,leg_counting,spell_backward,gcd"
GYM = ("--envs", "reasoning_gym")


@pytest.mark.parametrize(("policy", "rate"), [("oracle", 1), ("empty", 0)])
def test_probing_real_tasks(cli, policy, rate):
    summaries = cli("probe", *GYM, "--env", TASKS, "--difficulty", 1, "--policy", policy, "--json").json
    assert [summary["success_rate"] for summary in summaries] == [rate] * 5


def test_the_audit_finds_that_most_greatest_common_divisors_are_alike(cli, monkeypatch):
    from reasoning_gym.algorithmic import spell_backward

    # spell_backward sifts its whole dictionary for each problem, which would take over a minute.
    words = "\n".join(spell_backward.read_data_file("words3to10.txt").splitlines()[::40])
    monkeypatch.setattr(spell_backward, "read_data_file", lambda name: words)
    findings = cli("audit", *GYM, "--env", TASKS, "--json").json
    # spell_backward pays for each letter in its place, and copying the word gets many of those.
    assert {finding["env_id"] for finding in findings} == {
        "reasoning_gym/gcd",
        "reasoning_gym/spell_backward",
    }
    assert "junk_success" in {finding["check"] for finding in findings}


def test_an_axis_states_what_the_questions_reach():
    spec = load_registry(["reasoning_gym"]).one("chain_sum")
    for level in (0, spec.max_difficulty):
        records = list(run_probe(Probe(spec, level, "empty", 60, 0)))
        questions = [record.opening[-1].content for record in records]
        most_terms = max(1 + text.count(" + ") + text.count(" - ") for text in questions)
        assert most_terms == records[0].problem.axes["num_terms"]


def test_a_task_without_answers_is_unproven(cli):
    levels = cli("validate", *GYM, "--env", "graph_color", "--json").json
    assert {level["solvable_rate"] for level in levels} == {None}


def test_a_level_beyond_the_curriculum_is_refused(cli):
    assert cli("probe", *GYM, "--env", "gcd", "--difficulty", 40).status == 2
