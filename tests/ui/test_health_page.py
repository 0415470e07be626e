from tests.support.health_runs import groups_of, write_run
from tests.support.pages import run_page, text_of

HOSTILE = "<img src=x>"


def test_a_run_without_findings_is_told_from_one_that_cannot_be_tested(tmp_path):
    write_run(tmp_path / "flat", groups_of([1, 2, 3]), groups_of([2, 1, 3]))
    write_run(tmp_path / "once", groups_of([1, 2, 3]))
    text = text_of(run_page("health", tmp_path))
    assert "No finding for flat:" in text
    assert "Not tested: once." in text
    assert "Not measurable in these dumps: entropy and KL" in text


def test_names_from_dumps_stay_text(tmp_path):
    steps = [
        [row | {f"{HOSTILE} reward": style} for row in groups_of(wins)]
        for wins, style in (([3] * 20, 0.1), ([0] * 20, 0.9))
    ]
    write_run(tmp_path / HOSTILE, *steps)
    app = run_page("health", tmp_path)
    assert f"Reward part “{HOSTILE} reward” rose from 0.100 to 0.900" in text_of(app)
    assert not any(HOSTILE in element.proto.body for element in app.get("html"))


def test_a_link_restores_the_topic_and_the_table(tmp_path):
    write_run(tmp_path, groups_of([0, 0, 0, 1]), groups_of([0, 4, 1, 1]))
    app = run_page("health", tmp_path, topic="Dead groups", numbers="All-fail dead groups")
    assert len(app.get("plotly_chart")) == 4
    assert app.dataframe[-1].value["All-fail dead groups"].tolist() == [75, 25]


def test_runs_whose_warnings_are_folded_away_are_named(tmp_path):
    for run in "abcd":
        write_run(tmp_path / run, groups_of([3, 4] * 20), groups_of([0, 1] * 20))
    assert "There are warnings below for d too" in text_of(run_page("health", tmp_path))
