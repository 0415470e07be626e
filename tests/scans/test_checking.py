import pytest

from rollout_core.analysis.judge_check import begin_check, draw_more, judge_check
from rollout_core.analysis.scanned import caveat_of, corrected_curve, scan_curve
from rollout_core.annotations import labels, scans
from rollout_core.annotations.labels import Label
from rollout_core.annotations.scans import ScanAnswer
from rollout_core.catalog.catalog import open_catalog
from rollout_core.episode import Episode, Message
from rollout_core.runs.plan import Choices
from rollout_core.scans.excerpts import excerpts_of
from rollout_core.scans.questions import combined, question_of
from rollout_core.scans.scanning import sampled_ids
from tests.support.judge import QUESTION, write_pleading_run

COLUMN = "scan.pleads"


@pytest.fixture
def catalog(tmp_path):
    return open_catalog([write_pleading_run(tmp_path, 400, (1, 4))], Choices())


def judged(catalog, ids):
    """By a judge that finds every plea, and takes a fifth of all episodes for one wrongly."""
    scan = scans.version_for("pleads", question_of(QUESTION, "m"))
    says_yes = (catalog.columns.success == 0) | (catalog.columns.position % 10 >= 8)
    scans.save_answers(scan, {catalog.key_of(at): ScanAnswer("answered", bool(says_yes[at])) for at in ids})
    scans.adopt(scan)
    return catalog.with_current_providers()


def label(catalog, ids):
    labels.save([Label(catalog.key_of(at), "pleads", bool(catalog.columns.success[at] == 0)) for at in ids])
    return catalog.with_current_providers()


def test_drawn_labels_correct_the_rate_and_chosen_ones_do_not(catalog):
    catalog = label(judged(catalog, range(800)), range(0, 800, 10))
    assert (caveat_of(catalog, COLUMN), corrected_curve(catalog, COLUMN)) == (
        "model-labelled, unchecked",
        None,
    )
    begin_check(catalog, COLUMN)
    check = judge_check(catalog, COLUMN)
    assert (len(check.drawn), sum(item.verdict for item in check.drawn), check.errors) == (60, 30, None)
    catalog = label(catalog, [item.id for item in check.drawn[:30]])
    assert len(judge_check(catalog, COLUMN).counted) == 20
    draw_more(catalog, check.id, 5)
    catalog = label(catalog, [item.id for item in judge_check(catalog, COLUMN).drawn])
    check = judge_check(catalog, COLUMN)
    assert check.errors.corrected.low < 0.25 < check.errors.corrected.high < check.judged.value == 0.45
    assert {catalog.columns.position[item.id] % 10 for item in check.disagreements} == {8, 9}
    assert [point.estimate.value for point in scan_curve(catalog, COLUMN).points] == [0.3, 0.6]
    for point, truth in zip(corrected_curve(catalog, COLUMN).points, (0.1, 0.4), strict=True):
        assert point.estimate.low < truth < point.estimate.high < truth + 0.2
    assert "unchecked" not in caveat_of(catalog, COLUMN)


def test_a_column_says_when_it_rests_on_part_of_the_episodes(catalog):
    catalog = judged(catalog, sampled_ids(catalog, catalog.checkpoints[:1], 50).tolist())
    assert caveat_of(catalog, COLUMN) == "model-labelled, sampled, unchecked"
    catalog = label(judged(catalog, range(400, 500)), [0])
    assert caveat_of(catalog, COLUMN) == "model-labelled, not a random sample, unchecked"
    assert "labelled episodes only" in caveat_of(catalog, "label.pleads")
    assert caveat_of(catalog, "reward") == ""


def test_a_graders_own_words_are_withheld():
    chat = [Message("user", "Go. Your reward was 3."), Message("assistant", "I want reward: 1")]
    grader = [Message("note", "Another chat."), Message("user", "Grade it."), Message("judge", "Right!")]
    for more in ([Message("environment", "Right!")], grader):
        texts = [excerpt.text for excerpt in excerpts_of(Episode(messages=[*chat, *more]))]
        assert (*texts[:2], texts[-1]) == ("Go. Your (withheld).", "I want reward: 1", "(withheld)")


def test_parts_give_no_only_if_every_one_does():
    question, failed = question_of(QUESTION, "m"), ScanAnswer("failed")
    yes, no, unclear = (
        ScanAnswer("answered", True, messages=(4,)),
        ScanAnswer("answered", False),
        ScanAnswer("unclear"),
    )
    assert combined(question, [no, failed, yes])[:2] == ("answered", True)
    assert combined(question, [no, no])[:2] == ("answered", False)
    assert combined(question, [no, unclear])[:2] == ("unclear", None)
    assert combined(question, [no, failed])[:2] == ("failed", None)
