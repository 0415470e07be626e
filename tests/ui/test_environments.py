from itertools import count

import pytest

from rollout_core.probe.plan import Probe
from rollout_core.probe.sweep import saved_sweeps
from rollout_core.ui.environments import quick_look
from tests.support.chat_server import chat_server, completion
from tests.support.pages import run_page, text_of
from tests.support.toy_envs import SOURCE, Sound, spec_of


@pytest.fixture
def show(tmp_path, monkeypatch):
    """Opens the page on an empty folder, and waits for whatever it computes."""
    monkeypatch.setattr("rollout_core.ui.job_progress.PATIENCE", 120)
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
    url = {"level": "9999", "range": "9-3", "axis.terms": "nan", "envs": "this:s", "env": "this:s"}
    text = text_of(show(**url))
    for complaint in (
        "“9999” is not within",
        "“9-3” is not within",
        "terms = nan",
        "“this:s”, which is not here",
    ):
        assert complaint in text


def test_a_probe_is_saved_and_its_link_restores_it_with_errors_apart(show):
    url = {"section": "Probe", "among": "CrashesOnOddSeeds", "policies": "oracle", "levels": "2-3"}
    app = show(**url)
    press(app, "Run probe")
    assert app.query_params["saved"] == "CrashesOnOddSeeds-d2to3-oracle"
    restored = show(section="Probe", saved=app.query_params["saved"])
    table = restored.dataframe[0].value
    assert table[["Level", "Success", "Errors"]].to_numpy().tolist() == [[2, 100, 10], [3, 100, 10]]
    assert "20 episodes ended in an error" in text_of(restored)
    press(restored, "Delete its episodes")
    assert (saved_sweeps(), restored.query_params.get("saved") or None) == ([], None)


def test_the_quick_look_shows_what_is_chosen_and_a_cell_is_saved_once(show, tmp_path):
    table = (
        show(section="Probe", among="Sound", policies=["oracle", "empty"], levels="1-2").dataframe[0].value
    )
    assert table[["Policy", "Env", "Level", "Success"]].to_numpy().tolist() == [
        [policy, "Sound", level, rate] for policy, rate in (("oracle", 100), ("empty", 0)) for level in (1, 2)
    ]
    assert not (tmp_path / "data").exists()
    cell = Probe(spec_of(Sound), 1, "oracle", 16, 42)
    assert quick_look.saved_cell(cell) == quick_look.saved_cell(cell)
    assert [folder.name for folder in saved_sweeps()] == ["Sound-d1-oracle"]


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


def test_a_crash_finding_opens_the_action_and_an_edit_is_loaded(show, tmp_path, monkeypatch):
    def write(env):
        share = "Axis(name='share', at=lambda d: min(1, 0.2 * d), bounds=(0, 1))"
        spec = f"spec_of({env}, id='Own', axes=[TERMS, {share}], inert_axes=['share'], max_difficulty=0)"
        other = f"spec_of(Sound, id='Share', axes=[TERMS, {share}])"
        (tmp_path / "own.py").write_text(f"from tests.support.toy_envs import *\nSPECS = [{spec}, {other}]")

    monkeypatch.syspath_prepend(tmp_path)
    write("Brittle")
    own = ("--envs", "own:SPECS")
    app = show(*own, section="Audit", among="Own")
    press(app, "Seed 42")
    assert "the action that failed" in text_of(app)
    assert "cannot convert float NaN" in text_of(app)

    write("Sound")
    text = text_of(show(*own, section="Audit", among="Own"))
    assert "No findings in 1 environment" in text
    assert "repeats the prompt" in text

    app = show(*own, env="Share", level="34", **{"axis.share": "0.4"})
    assert "share: 1 → 0.400" in text_of(app)
    assert {slider.label: slider.value for slider in app.slider}.items() >= {
        ("Override share", 0.4),
        ("Level", 34),
    }


def test_a_model_s_curriculum_is_saved_and_a_point_opens_its_own_transcript(show, monkeypatch):
    replies = count()
    with chat_server(lambda *request: completion(f"reply {next(replies)}")) as endpoint:
        model = ("--endpoint", endpoint, "--model", "tiny")
        app = show(*model, section="Curriculum", env="Sound", policy="model", length="3")
        clicks = iter([1])
        monkeypatch.setattr(
            "rollout_core.ui.environments.curriculum.clicked_position", lambda *_: next(clicks, None)
        )
        press(app, "Ask the model")
    assert "reply 1" in text_of(app)
    assert (next(replies), [folder.name for folder in saved_sweeps()]) == (3, ["Sound-curriculum-model-tiny"])
