import threading

import pytest

from rollout_core.ui.environments.jobs import Job
from tests.support.chat_server import chat_server, completion
from tests.support.pages import run_page, text_of
from tests.support.toy_envs import SOURCE


@pytest.fixture
def show(tmp_path, monkeypatch):
    """Opens the page on an empty folder, and waits for whatever it computes."""
    monkeypatch.setattr("rollout_core.ui.environments.jobs._PATIENCE", 120)
    monkeypatch.setenv("ROLLOUT_LENS_DATA", str(tmp_path / "data"))
    (tmp_path / "results").mkdir()
    return lambda *words, **url: run_page(
        "environments", tmp_path / "results", "--envs", SOURCE, *words, **url
    )


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert not app.exception


def test_an_override_is_tested_against_the_default_on_the_same_seeds(show):
    text = text_of(show(env="Sokoban", level="0", **{"axis.boxes": "4"}))
    assert "boxes: 1 → 4" in text
    assert "Default: 100.0% succeed" in text
    assert "200 seeds, 0 were gained" in text
    assert "p-value < 0.001" in text


def test_a_link_with_wrong_values_says_so_and_loads_nothing(show):
    url = {"level": "99", "range": "9-3", "axis.terms": "nan", "envs": "this:s", "env": "this:s"}
    text = text_of(show(**url))
    for complaint in (
        "“99” is not within",
        "“9-3” is not within",
        "terms = nan",
        "“this:s”, which is not here",
    ):
        assert complaint in text


def test_a_probe_is_saved_and_its_link_restores_it_with_errors_apart(show):
    url = {"section": "Probe", "among": "CrashesOnOddSeeds", "policies": "oracle", "levels": "2-3"}
    app = show(**url)
    press(app, "Run probe")
    restored = show(section="Probe", saved=app.query_params["saved"])
    table = restored.dataframe[0].value
    assert table[["Level", "Success", "Errors"]].to_numpy().tolist() == [[2, 100, 10], [3, 100, 10]]
    assert "20 episodes ended in an error" in text_of(restored)


def test_the_quick_look_shows_results_at_once_and_saves_nothing(show, tmp_path):
    table = show(section="Probe").dataframe[0].value
    assert table[table.Env == "Sound"].groupby("Policy").Success.mean().to_dict() == {
        "oracle": 100,
        "random": 0,
    }
    assert not (tmp_path / "data").exists()


def test_solvability_lists_failures_and_leaves_the_rest_unproven(show):
    app = show(section="Solvability", among=["ImpossibleAtSeven", "Unproven"], trials="2")
    levels, failures, _ = (table.value for table in app.dataframe)
    assert levels["7"].tolist() == ["0%", "unproven"]
    assert failures[["Level", "Seed"]].to_numpy().tolist() == [[7, 42], [7, 43]]


def test_a_finding_opens_the_episode_that_shows_it(show):
    app = show(section="Audit", among="ImpossibleAtSeven")
    press(app, "Seed 43")
    assert (app.query_params["level"], app.query_params["seed"]) == ("7", "43")
    assert "Failure (answered) after 1 turn" in text_of(app)
    assert "Hidden goal" in text_of(app)


def test_the_curriculum_says_how_far_a_policy_gets(show):
    assert "up to level 7. It solved 0.0%" in text_of(show(section="Curriculum", env="ImpossibleAtSeven"))


def test_a_link_alone_sends_nothing_to_the_model(show, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    requests = []
    with chat_server(lambda body, _: requests.append(body) or completion("<img src=x>")) as endpoint:
        app = show("--endpoint", endpoint, "--model", "tiny", section="Episode", policy="model")
        assert requests == []
        press(app, "Ask the model")
    assert len(requests) == 1
    assert "<img src=x>" in text_of(app)


def test_a_cancelled_job_keeps_what_it_has_and_is_not_whole():
    reached, cancelled = threading.Event(), threading.Event()

    def items():
        yield 1
        reached.set()
        cancelled.wait()
        yield from (2, 3)

    job = Job(None, 3, lambda job: list(job.track(items())), saves=True)
    reached.wait()
    job.cancel()
    cancelled.set()
    job.thread.join()
    assert (job.result, job.whole) == ([1, 2], False)
