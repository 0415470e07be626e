import numpy as np
import pytest

import rollout_core
from rollout_core.analysis.health.absences import silences
from rollout_core.analysis.health.error_doubts import with_error_doubts
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.finding import Finding
from rollout_core.analysis.scope import EVERYTHING
from tests.support.health_runs import catalog_of, diagnosis_of, groups_of, write_run, write_step

GOOD, BAD = [3, 2] * 10, [0, 0, 0, 1] * 5


def kinds_of(folder, *steps, **choices):
    findings = diagnosis_of(write_run(folder, *steps), **choices).findings
    return {(finding.kind, finding.signal): finding for finding in findings}


def test_a_run_that_never_succeeds_is_stuck_from_its_first_step(tmp_path):
    found = kinds_of(tmp_path, *[groups_of([0] * 20)] * 3)
    assert {key: (item.severity, item.onset) for key, item in found.items()} == {
        ("stuck", "success"): ("warning", 0),
        ("stuck", "dead_groups"): ("warning", 0),
    }


def test_a_run_that_gets_going_late_or_is_tiny_is_not_stuck(tmp_path):
    late = kinds_of(tmp_path / "late", *[groups_of([0] * 20)] * 11, groups_of([1] * 12 + [0] * 8))
    tiny = kinds_of(tmp_path / "tiny", *[groups_of([0] * 3)] * 3)
    assert "stuck" not in {kind for kind, _ in [*late, *tiny]}


@pytest.mark.parametrize(
    ("wins", "why"), [([0] * 16 + [1] * 4, "too hard"), ([4] * 16 + [3] * 4, "too easy"), (GOOD, "Neither")]
)
def test_a_plateau_is_a_note_that_says_why(tmp_path, wins, why):
    [finding] = kinds_of(tmp_path, *[groups_of(wins)] * 6).values()
    assert (finding.kind, finding.severity, finding.onset) == ("plateau", "note", 0)
    assert why in finding.text


@pytest.mark.parametrize("growth", [1.48, 1 / 1.48])
def test_a_trend_through_small_batches_counts_alike_up_and_down(tmp_path, growth):
    random = np.random.default_rng(0)
    steps = [
        [
            row | {"output": "x" * int(random.lognormal(5, 0.4) * growth ** (at / 19))}
            for row in groups_of([1] * 6, name=at)
        ]
        for at in range(20)
    ]
    found = kinds_of(tmp_path, *steps)
    assert [key for key in found if key[0] != "plateau"] == [("trend", "length_of_episodes")]
    assert found["trend", "length_of_episodes"].onset == 10


@pytest.mark.filterwarnings("ignore:.*all identical")
def test_findings_come_by_onset_and_a_crash_is_dated_to_its_own_steps(tmp_path, cli):
    def rows(at):
        wins = [4, 2] * 10 if at == 3 else [0] * 20 if at == 11 else GOOD if at < 8 else BAD
        looping = (
            "again and again and " * 5 if at in (5, 6) else " ".join(f"w{number:03}" for number in range(20))
        )
        return [row | {"output": looping} for row in groups_of(wins)]

    items = cli("health", write_run(tmp_path / "r", *map(rows, range(12))), "--json").json
    assert [item["onset"] for item in items] == sorted(item["onset"] for item in items)
    spike = next(item for item in items if item["signal"] == "repetition")
    crash = next(item for item in items if item["level"] == "collapse")
    assert (spike["kind"], spike["onset"], spike["last_good"]) == ("spike", 50, 40)
    assert "at steps 50 to 60, and then went back to 0.0%" in spike["text"]
    assert (crash["run"], crash["kind"], crash["signal"], crash["onset"]) == ("r", "change", "success", 80)
    assert "from 62.5% to 6.2% between steps 70 and 80" in crash["text"]
    assert rollout_core.health(tmp_path / "r") == items


def test_a_signal_that_improves_and_then_relapses_is_found(tmp_path):
    def rows(cut):
        return [
            row | {"finish_reason": "length" if at % 4 < cut else "stop"}
            for at, row in enumerate(groups_of(GOOD))
        ]

    found = kinds_of(tmp_path, *map(rows, [3] * 4 + [0] * 5 + [1] * 3))
    assert found["change", "at_token_limit"].onset == 90


@pytest.mark.parametrize(
    ("steps", "statuses"), [((GOOD, GOOD), [0, 0]), (([0] * 20,) * 2, [0, 1]), ((GOOD, BAD), [1, 1])]
)
def test_fail_on_a_level_or_a_graver_one(tmp_path, cli, steps, statuses):
    write_run(tmp_path, *map(groups_of, steps))
    assert [
        cli("health", tmp_path, "--fail-on", level).status for level in ("collapse", "warning")
    ] == statuses
    assert cli("health", tmp_path).status == 0


def test_a_gap_needs_validation_to_stall(tmp_path, cli):
    def rows(at):
        return groups_of([1 + (at + problem % 4) // 4 for problem in range(40)])

    for name, last_rise in (("stalls", 3), ("follows", 9)):
        write_run(tmp_path / name / "train", *map(rows, range(10)))
        write_run(tmp_path / name / "val", *(rows(min(at, last_rise)) for at in range(10)))
    for split in ("train", "val"):
        items = cli("health", tmp_path, "--split", split, "--json").json
        assert [(item["run"], item["onset"]) for item in items if item["kind"] == "gap"] == [
            (f"stalls/{split}", 40)
        ]


@pytest.mark.parametrize(
    ("norm", "words"), [("40", "rose from about 1.000 to 40.00 at step 25"), ("nan", "was NaN"), ("2", None)]
)
def test_a_spike_of_the_gradient_norm_in_the_log(tmp_path, cli, norm, words):
    write_run(tmp_path / "r", *[groups_of(GOOD)] * 4)
    norms = dict.fromkeys(range(1, 40), "1") | {1: "30", 2: "9", 25: norm}
    log = "".join(
        f"step:{step} - actor/entropy:0.5 - actor/grad_norm:{value}\n" for step, value in norms.items()
    )
    (tmp_path / "r" / "train.log").write_text(log)
    items = cli("health", tmp_path, "--json").json
    assert [(item["kind"], item["signal"], item["onset"], item["last_good"]) for item in items] == [
        ("spike", "grad_norm", 25, 20)
    ] * bool(words)
    assert (words or "and at the gradient norm") in cli("health", tmp_path).out


@pytest.mark.parametrize(
    ("norm_at", "onsets"),
    [
        (lambda at: 0.5 if at < 25 else 30, [25]),
        (lambda at: 0.5 * 1.2 ** max(at - 20, 0), [24]),
        (lambda at: 0.5 + at / 30, []),
        (lambda at: 50 / at, []),
    ],
)
def test_a_gradient_norm_that_explodes_and_stays_high(tmp_path, cli, norm_at, onsets):
    assert [item["onset"] for item in gradient_findings_of(tmp_path, cli, norm_at)] == onsets


def gradient_findings_of(folder, cli, norm_at):
    write_run(folder / "r", *[groups_of(GOOD)] * 4)
    lines = [f"step:{at} - actor/entropy:0.5 - actor/grad_norm:{norm_at(at)}\n" for at in range(1, 61)]
    (folder / "r" / "train.log").write_text("".join(lines))
    return cli("health", folder, "--json").json


@pytest.mark.parametrize(
    ("after", "words", "kinds"),
    [
        (1, "It then came back.", {"spike"}),
        (5, "It then settled near 5.000.", {"spike"}),
        (30, "It then settled near 30.00.", {"spike", "change"}),
    ],
)
def test_a_gradient_spike_says_where_the_norm_settles(tmp_path, cli, after, words, kinds):
    found = gradient_findings_of(tmp_path, cli, lambda at: 1 if at < 25 else 600 if at == 25 else after)
    assert {item["kind"] for item in found} == kinds
    assert any(f"from about 1.000 to 600.0 at step 25. {words}" in item["text"] for item in found)


def test_a_gradient_norm_that_starts_near_zero_and_settles_is_a_note(tmp_path, cli):
    found = gradient_findings_of(tmp_path, cli, lambda at: 0.001 if at < 15 else 0.3)
    assert [(item["level"], "last good" in item["text"]) for item in found] == [("note", False)]


def test_a_large_validation_set_does_not_excuse_a_gap(tmp_path, cli):
    write_run(tmp_path / "train", *(groups_of([2 + at] * 60, 10) for at in range(8)))
    write_run(tmp_path / "val", *(groups_of([n < 400 + 12 * at for n in range(1000)], 1) for at in range(8)))
    assert "gap" in [item["kind"] for item in cli("health", tmp_path, "--json").json]
    assert "No warning" not in cli("health", tmp_path).out


@pytest.mark.parametrize(("idle_from", "onsets"), [(1, [1]), (25, [25]), (36, [])])
def test_a_gradient_norm_that_stays_at_zero(tmp_path, cli, idle_from, onsets):
    write_run(tmp_path / "r", *[groups_of(GOOD)] * 4)
    lines = [
        f"step:{at} - actor/entropy:0.5 - actor/grad_norm:{int(at < idle_from)}\n" for at in range(1, 40)
    ]
    (tmp_path / "r" / "train.log").write_text("".join(lines))
    items = cli("health", tmp_path, "--json").json
    assert [
        item["onset"] for item in items if (item["kind"], item["signal"]) == ("stuck", "grad_norm")
    ] == onsets


def test_a_partial_checkpoint_is_named_and_makes_no_finding(tmp_path):
    write_run(tmp_path / "r", *[groups_of([4, 3] * 30)] * 2)
    write_step(tmp_path / "r", 20, groups_of([0] * 25))
    diagnosis = diagnosis_of(tmp_path)
    assert not diagnosis.findings
    checked, left_out = silences(diagnosis)
    assert (
        "we looked for lasting changes and ruinous levels in the outcome, dead groups and length" in checked
    )
    assert "Not checked: spikes (that takes 3 checkpoints)" in checked
    assert left_out == "Partial, and so left out of the findings: r @ 20."


def test_a_finding_that_depends_on_errored_episodes_says_so(tmp_path):
    crashed = [
        row | {"score": 0, "error": "timed out"} if at < 60 else row for at, row in enumerate(groups_of(GOOD))
    ]
    found = kinds_of(tmp_path, groups_of(GOOD), crashed)
    assert found["change", "success"].text.endswith(
        "This depends on the 60 episodes with an error: with those left out, there is no such finding."
    )
    assert "depends" not in found["change", "errors"].text
    assert list(kinds_of(tmp_path, errors="exclude")) == [("change", "errors")]


def test_a_fall_that_is_a_spike_without_the_errors_does_not_depend_on_them(tmp_path):
    catalog = catalog_of(write_run(tmp_path, [row | {"error": "timed out"} for row in groups_of(GOOD)]))
    fall = Finding(catalog.runs[0], "warning", "change", "reward", "It fell.", 10, None, None, None)
    evidence, spike = Evidence(catalog, EVERYTHING), fall._replace(kind="spike")
    assert with_error_doubts(evidence, [fall], lambda _: [spike]) == [fall]
    assert len(with_error_doubts(evidence, [fall], lambda _: [spike._replace(onset=50)])) == 2
