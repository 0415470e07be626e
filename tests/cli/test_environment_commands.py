import csv
import io
import sys
from itertools import count
from types import ModuleType

import numpy as np
import pytest

from rollout_core.envs import Axis, EnvSpec, StepResult
from rollout_core.envs.registry import load_registry
from rollout_core.envs.shop.environment import ShopEnvironment
from rollout_core.probe.audit.checks import audit
from rollout_core.probe.batch import run_probe
from rollout_core.probe.plan import Probe
from rollout_core.probe.replay import saved_rows
from rollout_core.text import number
from tests.support.toy_envs import SOURCE, Sound, spec_of
from tests.support.workers import without_workers  # noqa: F401

TOYS = ("--envs", SOURCE)
in_process = pytest.mark.usefixtures("without_workers")


@pytest.mark.parametrize(
    "command",
    [
        "probe",
        "probe --env nope",
        "probe --env PD,",
        "probe --env PD --difficulty -1",
        "probe --env PD --episodes 0",
        "probe --env PD --seed x",
        "probe --env PD --seed 99999999999999999999",
        "probe --env PD --policy clever",
        "probe --env PD --resume",
        "probe --env PD --rollouts 0",
        "probe --env PD --temperature -1",
        "probe --env PD --step-timeout 0",
        "probe --env PD --policy model",
        "probe --env PD --policy model --model tiny",
        "probe --env PD --policy model --model tiny --endpoint nowhere",
        "validate --trials 0",
        "validate --max-difficulty -1",
        "episode --env C4",
        "difficulty --range 9-3",
        "difficulty --range a-b",
        "difficulty --env all",
        "audit --envs nowhere:SPEC",
    ],
)
def test_wrong_usage_gets_one_line(cli, command):
    outcome = cli(*command.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)


def test_probe_prints_an_object_for_an_id_and_a_list_for_a_collection(cli):
    summary = cli("probe", "--env", "PD", "--json").json
    keys = """env_id difficulty n_episodes mean_reward std_reward min_reward max_reward mean_turns
    success_rate rewards reward_histogram seconds"""
    assert summary.keys() >= set(keys.split())
    assert len(summary["rewards"]) == sum(summary["reward_histogram"]) == 10
    assert [item["rewards"] for item in cli("probe", "--env", "C1", "--json").json] == [summary["rewards"]]


def test_episode_shows_the_probe_s_episode_of_the_same_seed(cli):
    rewards = cli("probe", "--env", "Sokoban", "--episodes", 3, "--json").json["rewards"]
    shown = cli("episode", "--env", "Sokoban", "--seed", 44).out
    assert f"  reward: {number(rewards[2])}\n" in shown
    assert "solution:" in shown


def test_verbose_adds_whole_tool_results_and_timings(cli):
    brief, whole = (cli("episode", "--policy", "oracle", *flag).out for flag in ([], ["--verbose"]))
    assert "tool call: catalog.search" in brief
    assert (" ms\n" in brief, " ms\n" in whole) == (False, True)
    assert len(whole) > len(brief) + 500


def test_what_an_environment_prints_or_raises_stays_out_of_json_and_the_terminal(cli):
    crashing = (*TOYS, "--env", "CrashesOnOddSeeds", "--policy", "oracle")
    summary = cli("probe", *crashing, "--json").json
    assert (summary["n_errors"], summary["success_rate"]) == (5, 1)
    for outcome in (cli("probe", *crashing), cli("episode", *crashing, "--seed", 1)):
        assert "\\x1b[31mboom" in outcome.out + outcome.err
        assert "\x1b" not in outcome.out + outcome.err


def test_validate_names_failing_seeds_and_fails(cli):
    command = ("validate", *TOYS, "--env", "ImpossibleAtSeven", "--trials", 2, "--seed", 5)
    levels = cli(*command, "--json").json
    assert [level["solvable_rate"] for level in levels] == [1] * 7 + [0] + [1] * 3
    assert [failure["seed"] for failure in levels[7]["failures"]] == [5, 6]
    outcome = cli(*command)
    assert outcome.status == 1
    assert "difficulty 7, seeds 5, 6" in outcome.out


def test_validate_does_not_guess_without_an_oracle(cli):
    outcome = cli("validate", *TOYS, "--env", "Unproven")
    assert (outcome.status, "unproven" in outcome.out, "100" in outcome.out) == (0, True, False)


def test_smoke_test_fails_only_when_something_raises(cli, monkeypatch):
    assert cli("smoke-test").out.count(" ok ") == 18
    monkeypatch.setattr("rollout_core.probe.validate.SMOKE_SEED", 1)
    outcome = cli("smoke-test", *TOYS, "--env", "CrashesOnOddSeeds", "--json")
    assert (outcome.status, outcome.json[0]["reset"], outcome.json[0]["step"]) == (1, True, False)


def test_difficulty_equals_the_original_table(cli, corpus):
    with (corpus / "shop" / "difficulty.csv").open() as file:
        expected = [{name: float(text) for name, text in row.items()} for row in csv.DictReader(file)]
    assert cli("difficulty", "--range", "0-30", "--json").json == expected


def test_a_folder_that_cannot_be_written_is_one_line(cli, tmp_path):
    (tmp_path / "file").touch()
    outcome = cli("probe", "--env", "Sokoban", "--out", tmp_path / "file")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1)


@pytest.mark.parametrize(("finished", "files"), [(0, 0), (3, 1)])
@in_process
def test_ctrl_c_keeps_the_episodes_that_finished(cli, tmp_path, monkeypatch, finished, files):
    steps, step = count(), Sound.step

    def interrupted(env, action):
        if next(steps) == finished:
            raise KeyboardInterrupt
        return step(env, action)

    monkeypatch.setattr(Sound, "step", interrupted)
    outcome = cli("probe", *TOYS, "--env", "Sound", "--out", tmp_path, "--json")
    assert (outcome.status, outcome.out, len(list(tmp_path.iterdir()))) == (130, "", files)
    assert [row["seed"] for row in saved_rows(tmp_path)] == list(range(42, 42 + finished))
    assert ("Saved 3 of 10 episodes" in outcome.err) == bool(finished)


def test_only_a_probe_that_is_saved_reads_goals(cli, tmp_path, monkeypatch):
    read, goal = [], ShopEnvironment.goal
    monkeypatch.setattr(ShopEnvironment, "goal", lambda env: read.append(env) or goal(env))
    journey = ("probe", "--env", "JOURNEY", "--difficulty", 12, "--json")
    rewards = cli(*journey).json["rewards"]
    assert not read
    assert cli(*journey, "--out", tmp_path).json["rewards"] == rewards
    assert [len(row["goal"]["requests"]) for row in saved_rows(tmp_path)] == [5] * 10


@in_process
def test_a_rate_says_when_it_leaves_out_episodes_without_a_verdict(cli, monkeypatch):
    verdicts = iter([True] * 3 + [None] * 7)
    monkeypatch.setattr(Sound, "step", lambda *_: StepResult(terminated=True, success=next(verdicts)))
    outcome = cli("probe", *TOYS, "--env", "Sound", "--json")
    assert outcome.json["success_rate"] == 1
    assert "Sound: 7 episodes ended without success set" in outcome.err


@in_process
def test_an_environment_that_reports_no_success_is_unproven_and_not_unsolvable(cli, monkeypatch):
    monkeypatch.setattr(Sound, "step", lambda env, action: StepResult(terminated=True))
    outcome = cli("validate", *TOYS, "--env", "Sound", "--json")
    assert (outcome.status, {level["solvable_rate"] for level in outcome.json}) == (0, {None})
    steps = list(audit([spec_of(Sound)], 0))
    assert "reports no success" in steps[-2].unchecked
    assert not [finding for step in steps for finding in step.findings]


@pytest.fixture
def with_axis(monkeypatch, without_workers):  # noqa: F811
    def options(at):
        module = ModuleType("with_axis")
        module.SPEC = EnvSpec(id="Own", make=Sound, axes=[Axis(name="terms", at=at)])
        monkeypatch.setitem(sys.modules, "with_axis", module)
        return "--envs", "with_axis:SPEC", "--env", "Own"

    return options


@pytest.mark.parametrize("command", ["probe", "validate", "episode", "difficulty", "smoke-test", "audit"])
def test_an_axis_that_raises_is_one_line(cli, with_axis, command):
    outcome = cli(command, *with_axis(lambda d: 6 // d))
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert "axis terms fails at difficulty 0: ZeroDivisionError" in outcome.err


def test_an_axis_of_numpy_integers_prints_and_replays(cli, with_axis, tmp_path):
    own = with_axis(lambda d: np.int64(2 + d))
    assert cli("difficulty", *own, "--range", 1, "--json").json == [{"d": 1, "terms": 3}]
    cli("probe", *own, "--out", tmp_path)
    assert cli("probe", *own[:2], "--replay", tmp_path).status == 0


def test_a_person_plays_takes_back_asks_for_a_hint_and_saves(cli, tmp_path, monkeypatch):
    (solved,) = run_probe(Probe(load_registry().one("Sokoban"), 0, "oracle", 1, 42))
    typed = ["nonsense \\", "in two lines", "/undo", "/hint", *solved.actions, "more", "/save"]
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(typed)))
    outcome = cli("episode", "--env", "Sokoban", "--policy", "human", "--out", tmp_path)
    assert "format -0.100" in outcome.out.replace("−", "-")
    assert f"the oracle would play: {solved.actions[0]}" in outcome.out
    assert outcome.out.index("success (solved)") < outcome.out.index("Hidden goal")
    (row,) = saved_rows(tmp_path)
    assert (row["policy"], row["reward"], len(row["turns"])) == ("human", solved.reward, len(solved.turns))
