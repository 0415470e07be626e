import numpy as np
import pytest

from rollout_core.analysis.health import diagnose
from rollout_core.analysis.scope import Scope
from rollout_core.runs.plan import Checkpoint
from tests.support.dumps import verl_row, write_lines
from tests.support.health_runs import catalog_of, diagnosis_of, groups_of, write_run

GOOD, BAD, PERFECT = [3, 2] * 10, [0, 0, 0, 1] * 5, [4] * 19 + [3]


def findings_of(folder, *steps):
    """Those about a change, gravest first."""
    findings = diagnosis_of(write_run(folder, *steps)).findings
    return sorted(
        (item for item in findings if item.kind not in ("stuck", "plateau")), key=lambda f: f.gravity
    )


def runs_by_severity(findings, severity):
    return {finding.run for finding in findings if finding.severity == severity}


def test_a_collapse_is_told_from_the_last_good_checkpoint(tmp_path):
    first, *rest = findings_of(tmp_path / "r", *map(groups_of, ([1] * 20, GOOD, [3, 2] * 9 + [2, 2], BAD)))
    assert (first.severity, first.checkpoint, first.key) == (
        "collapse",
        Checkpoint("r", 30),
        "unsolved_groups",
    )
    assert first.text == (
        "Success rate fell from 61.2% to 6.2% between steps 20 and 30 (on the same 20 problems), and groups "
        "without a success rose from 0.0% to 75.0%. Dead groups rose from 0.0% to 75.0%. "
        "By this signal, the last good checkpoint is step 20."
    )
    assert {finding.key for finding in rest} == {"reward_spread", "dead_groups", "dead_all_fail"}


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([groups_of([1] * 19 + [0], 1), groups_of([0] * 19 + [1], 1)], "several rollouts of each problem"),
        ([groups_of(GOOD), groups_of(BAD, name="other")], "cannot be paired"),
        ([groups_of([4] * 20), groups_of([0] * 20, name="other")], "cannot be paired"),
        ([groups_of(PERFECT), groups_of([1, 2] * 10)], "as many groups still find a success"),
        ([groups_of([4] * 300), groups_of([0] * 18 + [4] * 282)], "the fall is small"),
        ([groups_of(GOOD), groups_of(BAD), groups_of(GOOD)], "At step 20 it is back at 62.5%"),
        (
            [[row | {"score": row["score"] + 0.1} for row in groups_of(wins)] for wins in (GOOD, BAD)],
            "success is unknown",
        ),
    ],
)
def test_a_fall_that_is_not_a_present_collapse_is_a_warning_that_says_why(tmp_path, steps, words):
    first = findings_of(tmp_path, *steps)[0]
    assert first.severity == "warning"
    assert words in first.text


def test_a_tiny_lucky_checkpoint_does_not_hide_a_collapse(tmp_path):
    first = findings_of(tmp_path, *map(groups_of, (GOOD, [4, 4], BAD)))[0]
    assert first.severity == "collapse"
    assert "between steps 0 and 20" in first.text


def test_a_tiny_last_checkpoint_does_not_pass_for_a_recovery(tmp_path):
    first = findings_of(tmp_path, *map(groups_of, (GOOD, BAD, [4, 0])))[0]
    assert (first.severity, first.checkpoint.step) == ("collapse", 10)


def test_groups_that_die_of_mastery_get_one_note_and_no_warning(tmp_path):
    [finding] = findings_of(tmp_path, groups_of(GOOD), groups_of(PERFECT))
    assert (finding.severity, finding.key) == ("note", "dead_all_pass")
    assert "rose from 0.0% to 95.0%. Groups die here because all their rollouts pass" in finding.text


def test_a_few_solved_groups_are_not_yet_mastery(tmp_path):
    findings = findings_of(tmp_path, groups_of([1] * 20), groups_of([3] * 17 + [4] * 3))
    assert findings == []


def test_the_checkpoints_tried_count_against_a_fall(tmp_path):
    # McNemar's p for 8 lost and none gained is 2/256: enough for one pair of steps, and not for ten.
    high, low = groups_of([1] * 8 + [0] * 8, 1), groups_of([0] * 16, 1)
    [finding] = findings_of(tmp_path / "short", high, low)
    assert finding.p_value == pytest.approx(3 * 2 / 256)
    assert findings_of(tmp_path / "long", high, high, high, high, low) == []


@pytest.mark.parametrize(("length", "keys"), [(110, []), (200, ["length_of_episodes"])])
def test_a_certain_change_must_also_be_large(tmp_path, length, keys):
    steps = [[{"input": f"q{n}", "output": "x" * size} for n in range(30)] for size in (100, length)]
    assert [finding.key for finding in findings_of(tmp_path, *steps)] == keys


def test_a_reward_part_is_reported_only_when_it_does_not_follow_success(tmp_path):
    steps = [
        [row | {"task_reward": row["score"], "style_reward": style} for row in groups_of(wins)]
        for wins, style in ((GOOD, 0.1), (BAD, 0.9))
    ]
    keys = [finding.key for finding in findings_of(tmp_path, *steps)]
    assert [key for key in keys if key.startswith("part:")] == ["part:style_reward"]


def test_a_runs_findings_do_not_depend_on_the_others_and_each_runs_gravest_comes_first(tmp_path):
    for run in "ab":
        write_run(tmp_path / run, groups_of(GOOD), groups_of(BAD))
    catalog = catalog_of(tmp_path)
    both, alone = (diagnose(catalog, Scope(runs)).findings for runs in ((), ("b",)))
    assert [(finding.run, finding.severity) for finding in both[:2]] == [("a", "collapse"), ("b", "collapse")]
    assert [finding for finding in both if finding.run == "b"] == alone


def flat_run(random, steps, problems, size, paired):
    """Nothing changes but the sampling, and the problems too unless `paired`."""
    rows = []
    for step in range(steps):
        if not step or not paired:
            rates, lengths = random.beta(0.5, 0.5, problems), random.lognormal(2, 0.5, problems)
        for problem in np.repeat(np.arange(problems), size):
            words = " ".join(random.choice(list("abcde"), 3 + random.poisson(lengths[problem])))
            rows.append(
                {
                    "input": f"<answer></answer> {problem} {0 if paired else step}",
                    "output": words + " <answer>1</answer>" * (random.random() < 0.85),
                    "score": int(random.random() < rates[problem]),
                    "style_reward": random.normal(),
                    "step": step,
                }
            )
    return rows


@pytest.mark.parametrize("paired", [True, False])
def test_a_flat_run_of_small_batches_rarely_gets_more_than_a_plateau(tmp_path, paired):
    random, runs = np.random.default_rng(7), 60
    for run in range(runs):
        write_run(tmp_path / f"run{run}", flat_run(random, 4 + run % 2 * 4, 16, 4, paired))
    diagnosis = diagnosis_of(tmp_path)
    assert len(diagnosis.tested_runs) == runs
    assert len({finding.run for finding in diagnosis.findings if finding.kind != "plateau"}) <= 0.05 * runs


def test_of_the_demos_runs_only_the_collapsing_and_the_hacking_one_are_in_trouble(written_demo):
    findings = diagnosis_of(written_demo).findings
    assert runs_by_severity(findings, "collapse") == {"collapsing"}
    assert runs_by_severity(findings, "warning") == {"collapsing", "hacking"}


def test_ragens_collapsing_run_is_told_from_the_one_that_masters_its_task(corpus):
    findings = diagnosis_of(corpus / "ragen" / "runs").findings
    assert runs_by_severity(findings, "collapse") == {"collapsing"}
    steady = [item for item in findings if item.run == "steady"]
    assert {item.severity for item in steady} == {"note"}
    assert "dead_all_pass" in {item.key for item in steady}


def test_a_plateau_counts_groups_that_always_succeed_though_their_scores_differ(tmp_path):
    for step in range(8):
        rows = [
            verl_row(p, r / 10 + (p < 16), acc=p < 16, output=f"{r}") for p in range(64) for r in range(4)
        ]
        write_lines(tmp_path / f"{step}.jsonl", rows)
    (plateau,) = (finding for finding in diagnosis_of(tmp_path).findings if finding.kind == "plateau")
    assert "75.0% of groups have no success, and 25.0% always succeed" in plateau.text
