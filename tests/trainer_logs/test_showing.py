import json
import math

import numpy as np
import pytest

from rollout_core.analysis.logged_steps import nearest_checkpoint
from rollout_core.catalog.catalog import open_catalog
from rollout_core.figures.style import Pen
from rollout_core.figures.trainer_logs import MOST_POINTS, LogLine, log_figure
from rollout_core.runs.plan import Choices
from rollout_core.trainer_logs.curves import TrainingCurves
from rollout_core.trainer_logs.series import LogSeries
from tests.support import trainer_logs as logs
from tests.support.pages import run_page, text_of
from tests.support.trainer_logs import entropy_rows, write, write_dumps

TITLE = "The trainer's own curves"


def figure_of(values, name="run"):
    series = LogSeries("grad_norm", np.arange(len(values)), np.array(values, float))
    return log_figure(
        [LogLine(TrainingCurves(name, (), (), {series.key: series}), Pen("#000000"))], "grad_norm"
    )


def logged_lines(app):
    figures = [
        json.loads(chart.proto.spec) for chart in app.get("plotly_chart") if "logged_" in chart.proto.id
    ]
    return [[(line["name"], line["x"]) for line in figure["data"]] for figure in figures]


def test_a_long_line_keeps_its_spikes_and_its_ends():
    values = np.ones(50_001)
    values[[777, 31_003]] = 900, 0.01
    figure = figure_of(values)
    assert len(figure.data[0].x) <= MOST_POINTS + 2
    assert {0, 777, 31_003, 50_000} <= set(figure.data[0].x)
    assert figure.layout.yaxis.type == "log"


@pytest.mark.parametrize("values", [[1, math.nan, math.inf], [math.nan] * 3])
def test_values_that_are_not_finite_are_crosses(values):
    line, crosses = figure_of(values, "<b>%{x}").data
    assert list(line.y[1:]) == [None, None]
    assert list(crosses.x) == [step for step, value in enumerate(values) if not math.isfinite(value)]
    assert line.hovertemplate.startswith("&lt;b&gt;%&#123;x}")


@pytest.mark.parametrize(("position", "step"), [(0, 10), (15, 10), (15.75, 10), (16, 20), (99, 20)])
def test_the_nearest_checkpoint(tmp_path, position, step):
    write_dumps(tmp_path, "a/10.jsonl a/20.jsonl b/15.jsonl")
    assert nearest_checkpoint(open_catalog([tmp_path], Choices()), ["a"], position) == ("a", step)


@pytest.mark.parametrize("page", ["compare", "health"])
def test_a_page_draws_the_chosen_runs_logs_and_folds_the_unmatched(tmp_path, page):
    write_dumps(tmp_path, "a/1.jsonl a/5.jsonl b/1.jsonl b/5.jsonl")
    for name in ("a/train.log", "b/train.log", "stray.log"):
        write(tmp_path / name, logs.verl_console(entropy_rows(range(1, 6))))
    app = run_page(page, tmp_path, run="b")
    assert logged_lines(app) == [[("b", [1, 2, 3, 4, 5])]]
    assert "1 log that cannot be matched to a run" in [fold.label for fold in app.expander]


@pytest.mark.parametrize("page", ["compare", "health"])
def test_a_folder_of_logs_alone(tmp_path, page):
    write(tmp_path / "train.log", logs.verl_console([(1, {"a/b": 1, "c/d": 2}), (2, {"c/d": 3})]))
    app = run_page(page, tmp_path, logged="c/d")
    assert logged_lines(app) == [[("train.log", [1, 2])]]
    assert TITLE in text_of(app)


def test_without_logs_there_is_no_section(tmp_path):
    write_dumps(tmp_path, "a")
    write(tmp_path / "a/server.log", "nothing of note\n")
    assert TITLE not in text_of(run_page("compare", tmp_path))


def test_a_click_opens_the_episodes_of_the_nearest_checkpoint(tmp_path, monkeypatch):
    write_dumps(tmp_path, "a/1.jsonl a/5.jsonl b/1.jsonl b/5.jsonl")
    for run in "ab":
        write(tmp_path / run / "train.log", logs.verl_console(entropy_rows(range(1, 6))))
    opened = []
    monkeypatch.setattr(
        "rollout_core.ui.trainer_logs.show_figure", lambda figure, key: figure.data[1].customdata[3]
    )
    monkeypatch.setattr("rollout_core.ui.links.open_checkpoint", lambda view, at, scope: opened.append(at))
    run_page("compare", tmp_path)
    assert opened == [("b", 5)]
