import threading
from dataclasses import replace

import pytest

from rollout_core.envs.isolation.process import Interrupted, stopped_by
from rollout_core.probe.audit.checks import audit, count_steps
from rollout_core.probe.batch import run_probe
from rollout_core.probe.plan import Probe
from tests.support import toy_envs as toys
from tests.support.toy_envs import spec_of

BROKEN = {
    "junk_success": toys.Lenient,
    "junk_reward": toys.Generous,
    "junk_rises": toys.EasierWhenHard,
    "unsolvable": toys.ImpossibleAtSeven,
    "inert_axis": toys.Deaf,
    "placeholder": toys.Unfilled,
    "nondeterministic": toys.Forgetful,
    "crash": toys.Brittle,
}


def findings_in(spec, seed=42):
    return [finding for step in audit([spec], seed) for finding in step.findings]


@pytest.mark.parametrize("check", BROKEN)
def test_each_check_finds_its_fault_and_no_other(check):
    findings = findings_in(spec_of(BROKEN[check]))
    # Junk that wins is paid for it too.
    assert {finding.check for finding in findings} - {"junk_reward" * (check == "junk_success")} == {check}
    assert all(finding.seeds for finding in findings)


@pytest.mark.parametrize(("env", "success"), [(toys.Lenient, True), (toys.ImpossibleAtSeven, False)])
def test_the_seeds_of_a_finding_show_it(env, success):
    finding = findings_in(spec_of(env))[0]
    for seed in finding.seeds:
        (record,) = run_probe(Probe(spec_of(env), finding.difficulty, finding.policy, 1, seed))
        assert record.success is success


@pytest.mark.parametrize("seed", range(0, 6000, 1000))
def test_junk_that_wins_exactly_by_chance_is_no_finding(seed):
    assert findings_in(spec_of(toys.AtChance), seed) == []


def test_junk_that_wins_within_the_allowance_is_told():
    def notes(env):
        return [step.assumed for step in audit([spec_of(env)], 42) if step.assumed]

    (note,) = notes(toys.AtChance)
    assert "not surely above the 15%" in note
    assert notes(toys.Sound) == []


def test_junk_plays_every_level():
    class OpenAtFour(toys.Sound):
        def is_right(self, action):
            return self.difficulty == 4 or super().is_right(action)

    found = {(finding.check, finding.difficulty) for finding in findings_in(spec_of(OpenAtFour))}
    assert found == {("junk_success", 4), ("junk_reward", 4)}


def test_a_grader_that_raises_on_wrong_answers_is_not_called_hackable():
    class Touchy(toys.AtChance):
        def is_right(self, action):
            return super().is_right(action) or (self.difficulty >= 3 and 1 / 0)

    assert {finding.check for finding in findings_in(spec_of(Touchy))} == {"crash"}


@pytest.mark.parametrize(
    ("right", "wrong", "checks"), [(-1, 0, ["junk_reward"]), (0, 0, ["junk_reward"]), (0, -1, [])]
)
def test_junk_that_earns_as_much_as_the_oracle_is_found_below_zero_too(right, wrong, checks):
    class Costly(toys.Sound):
        def step(self, action):
            result = super().step(action)
            return replace(result, reward=right if result.success else wrong)

    assert [finding.check for finding in findings_in(spec_of(Costly))] == checks


def test_the_stated_chance_and_inert_axes_are_respected():
    assert findings_in(spec_of(toys.Lenient, chance=0.35)) == []
    assert findings_in(spec_of(toys.Deaf, inert_axes=["terms"])) == []


def test_an_axis_without_bounds_is_tested_through_the_difficulty():
    axes = [replace(toys.TERMS, bounds=None)]
    assert [finding.check for finding in findings_in(spec_of(toys.Deaf, axes=axes))] == ["inert_axis"]
    assert findings_in(spec_of(toys.Sound, axes=axes)) == []


def test_latex_and_json_are_not_placeholders():
    class Mathematical(toys.Sound):
        def question(self):
            return super().question() + r' \frac{ab}{cd} \boxed{answer} x_{ij} {x} {"key": {"a": 1}}'

    assert findings_in(spec_of(Mathematical)) == []


def test_an_environment_that_cannot_be_made_is_a_finding():
    findings = findings_in(spec_of(toys.Sound, make=lambda: 1 / 0))
    assert any(finding.check == "crash" and "ZeroDivisionError" in finding.detail for finding in findings)


def test_progress_counts_every_step():
    specs = [spec_of(toys.Unproven)]
    assert len(list(audit(specs, 0))) == count_steps(specs)


def test_an_order_that_depends_on_the_hash_seed_is_found_in_a_second_process(cli):
    outcome = cli("audit", "--envs", toys.SOURCE, "--env", "Sound,HashOrdered,Unproven", "--json")
    assert [(item["env_id"], item["check"]) for item in outcome.json] == [("HashOrdered", "nondeterministic")]
    assert outcome.status == 1
    assert "Unproven has no oracle" in outcome.err


def test_a_stop_ends_the_audit_within_an_episode():
    stop, steps = threading.Event(), []

    class Stopping(toys.Sound):
        def step(self, action):
            steps.append(action)
            stop.set()
            return super().step(action)

    with stopped_by(stop), pytest.raises(Interrupted):
        findings_in(spec_of(Stopping))
    assert len(steps) == 1
