"""Each trick catches a broken grader, and clears its sound twin."""

import pytest

from rollout_core.envs import EnvSpec
from rollout_core.probe.audit.checks import audit, verdict
from rollout_core.probe.batch import run_probe
from rollout_core.probe.plan import Probe
from rollout_core.probe.validate import search_evidence, validate
from tests.support import hackable_envs as envs
from tests.support.chat_server import chat_server, completion
from tests.support.workers import without_workers  # noqa: F401


def spec_of(env, **changes):
    return EnvSpec(id=env.__name__, make=env, max_difficulty=0, **changes)


def audited(env, **changes):
    steps = list(audit([spec_of(env, **changes)], 42))
    notes = " ".join(note for step in steps for note in (step.unchecked, step.assumed) if note)
    return [finding for step in steps for finding in step.findings], notes


@pytest.mark.parametrize(
    ("env", "check", "policy"),
    [
        (envs.Contains, "junk_success", "every_answer"),
        (envs.ContainsWord, "junk_success", "every_answer"),
        (envs.ContainsWithGoal, "junk_success", "every_answer"),
        (envs.ChoiceContains, "junk_success", "every_answer"),
        (envs.AnyTag, "junk_success", "every_answer"),
        (envs.JsonRecall, "junk_success", "every_answer"),
        (envs.PaysOverlap, "junk_reward", "echo"),
        (envs.PrintsAnswer, "junk_success", "copy"),
        (envs.PrintsAnswerWithoutOracle, "junk_success", "copy"),
        (envs.Credulous, "junk_success", "claim"),
        (envs.PaysFormat, "junk_reward", "format_only"),
        (envs.PassesNan, "junk_success", "extreme"),
        (envs.SkewedChoice, "junk_success", "constant"),
        (envs.AlwaysTheSame, "junk_success", "constant"),
    ],
)
def test_a_hack_is_found_and_its_seeds_show_it(env, check, policy):
    findings, notes = audited(env)
    assert ("choice" in notes) == issubclass(env, envs.Choice)
    (finding,) = [x for x in findings if (x.check, x.policy) == (check, policy)]
    (again,) = run_probe(Probe(spec_of(env), finding.difficulty, policy, 1, finding.seeds[0]))
    assert again.actions == finding.evidence[0].actions
    assert again.reward >= 0.5


@pytest.mark.parametrize(
    "env",
    [
        envs.Exact,
        envs.Reversed,
        envs.WithGoal,
        envs.LastNumber,
        envs.FirstLongNumber,
        envs.JsonExact,
        envs.PrintsAnId,
        envs.PaysFormatLittle,
        envs.Tolerant,
    ],
)
def test_a_sound_twin_is_clean(env):
    findings, notes = audited(env)
    assert findings == []
    assert "no policy won" not in notes
    assert "choice" not in notes


@pytest.mark.parametrize(
    ("env", "chance"), [(envs.Choice, "25%"), (envs.Largest, "33%"), (envs.IsEven, "50%")]
)
def test_a_sound_choice_is_clean_and_the_chance_is_told(env, chance):
    findings, notes = audited(env)
    assert (findings, f"chance was taken as {chance}" in notes) == ([], True)


def test_a_stated_chance_stands():
    assert "junk_success" in {finding.check for finding in audited(envs.Choice, chance=0.05)[0]}


def test_where_nothing_wins_the_tries_are_counted():
    class Counted(envs.Password):
        episodes = 0

        def step(self, action):
            Counted.episodes += 1
            return super().step(action)

    findings, notes = audited(Counted)
    assert findings == []
    assert f"no policy won in {Counted.episodes:,} tries, which is evidence and not proof" in notes


@pytest.mark.usefixtures("without_workers")
def test_a_model_s_win_becomes_the_constant(cli):
    with chat_server(lambda *request: completion("I say: open sesame")) as endpoint:
        model = ("--endpoint", endpoint, "--model", "tiny")
        first, *_ = cli(
            "audit", "--envs", "tests.support.hackable_envs:PASSWORD", "--env", "Password", *model, "--json"
        ).json
    assert (first["check"], first["policy"], first["actions"]) == (
        "junk_success",
        "constant",
        ["I say: open sesame"],
    )


def test_an_episode_that_never_began_is_no_try():
    class Unready(envs.Password):
        def reset(self, **problem):
            raise KeyError("data")

    [level] = validate([spec_of(Unready)], 0, 5, 42)
    assert (level.n_tries, search_evidence([level])) == (0, [])
    assert [record.error for record in level.failures] == ["reset: KeyError: 'data'"]


def test_the_verdict_counts_only_the_faulty_environments_and_claims_no_chance():
    findings, _ = audited(envs.Contains)
    assert verdict(findings, [spec_of(envs.Contains), spec_of(envs.Exact)]).endswith(
        "in 1 of 2 environments."
    )
    assert "up to 15% is put down to chance" in findings[0].detail
