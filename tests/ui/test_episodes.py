import re
from dataclasses import replace
from html import unescape
from unittest import mock

import pytest

from rollout_core.ui import shell
from tests.support.dumps import verl_row, write_lines, write_scores
from tests.support.pages import run_page, text_of
from tests.support.tokens import write_id_dump, write_tokenizer

TABS = ("Transcript", "Replay", "Group", "Checkpoints", "Tokens", "Fields", "Raw")


def words(app):
    return " ".join(text_of(app).split())


def listed(app):
    [table] = [
        element.proto.body for element in app.get("html") if '"ep-table ep-list"' in element.proto.body
    ]
    return [unescape(name) for name in re.findall('<tr class="[^"]*" title="([^"]*)"', table)]


def visit(app, **parameters):
    app.query_params.clear()
    app.query_params.update(parameters)
    app.run()
    assert not app.exception, parameters
    return words(app)


@pytest.fixture
def folder(tmp_path):
    for step in (1, 2):
        rows = [verl_row(n // 2, n % 2, level=n % 5, output=f"Reply {step}.{n}.") for n in range(60)]
        write_lines(tmp_path / "ppo" / f"{step}.jsonl", rows)
    return tmp_path


def test_a_link_opens_the_list_on_the_page_of_its_episode(folder):
    app = run_page("episodes", folder, episode="ppo/2.jsonl:45")
    assert "Reply 2.45." in words(app)
    assert listed(app) == [f"ppo/2.jsonl:{n}" for n in range(40, 60)]


def test_filters_from_a_link_all_apply(folder):
    filters = {"run": "p*", "step": "2", "outcome": "success", "where": ["level == 3", "reward > 0"]}
    app = run_page("episodes", folder, **filters, q=r"\.[1-3]3", regex="1", sort="-index")
    assert listed(app) == ["ppo/2.jsonl:33", "ppo/2.jsonl:23", "ppo/2.jsonl:13"]
    assert "3 of 6 episodes match (50.0%)" in words(app)
    assert "level == 3 ✕" in words(app)


def test_a_wrong_filter_shows_no_episode(folder):
    app = run_page("episodes", folder)
    for name, value, cause in (
        ("where", "levle == 3", "try level"),
        ("where", "level >", "cannot read"),
        ("outcome", "won", "not 'won'"),
        ("signal", "absent", "no health signal"),
        ("sort", "absent", "no dump has a field"),
        ("step", "3", "No episodes match"),
        ("dump", "gone", "No episodes match"),
    ):
        text = visit(app, **{name: value})
        assert cause in text
        assert "Reply" not in text
    assert "not a regular expression" in visit(app, q="(", regex="1")


def test_bounds_become_conditions_and_move_the_reader_to_the_first_match(folder):
    app = run_page("episodes", folder)
    next(box for box in app.number_input if box.label == "Reward, at least").set_value(0.5).run()
    assert "60 episodes" in words(app)
    assert "Reply 1.1." in words(app)


def test_a_signal_keeps_the_episodes_behind_it(tmp_path):
    write_scores(tmp_path / "1.jsonl", [[0, 1], [0, 0], [1, 1]])
    assert listed(run_page("episodes", tmp_path, signal="dead_all_fail")) == ["1.jsonl:2", "1.jsonl:3"]


def test_an_episode_outside_the_filters_is_shown_as_such(folder):
    text = words(run_page("episodes", folder, outcome="success", episode="ppo/1.jsonl:0"))
    assert "Reply 1.0." in text
    assert "leave this episode out" in text


def test_a_link_is_not_called_stale_while_dumps_are_being_indexed(folder):
    open_view = shell._open_view
    with mock.patch.object(shell, "_open_view", lambda pages: replace(open_view(pages), partial=True)):
        app = run_page("episodes", folder, episode="ppo/3.jsonl:0")
    assert "still being indexed" in words(app)
    assert "Reply" not in words(app)
    assert "This link is stale" in words(app.run())


def test_the_reader_keeps_their_place_when_an_earlier_dump_arrives(folder):
    app = run_page("episodes", folder)
    app.button(key="episode_next").click().run()
    write_scores(folder / "ppo" / "0.jsonl", [0] * 7)
    next(button for button in app.button if button.label == "Reload").click().run()
    assert "127 episodes" in words(app)
    assert "Reply 1.1." in words(app)
    assert "Reply 1.2." in words(app.button(key="episode_next").click().run())


def test_computed_advantages_are_labelled(folder):
    text = words(run_page("episodes", folder, tab="Group"))
    assert "GRPO's, computed from the scores" in text
    assert re.search(r"Reply 1\.0\. 0 1 −0\.707 .* Reply 1\.1\. 1 1 \+0\.707", text)


def test_ids_become_text_only_with_a_tokenizer(tmp_path):
    dump = write_id_dump(tmp_path / "a.pkl")
    text = words(run_page("episodes", dump, tab="Tokens"))
    assert "--tokenizer" in text
    assert "72 105 63 103 111" in text
    app = run_page("episodes", dump, "--tokenizer", write_tokenizer(tmp_path / "bytes"))
    assert re.search("Hi\\? .* go .* 12 .* ok", words(app))
    assert "H i ? g o 1 2 o k <end>" in visit(app, tab="Tokens", colour="advantages")
    assert "the mean is 0.250" in words(app)
    assert "no such folder" in words(run_page("episodes", dump, "--tokenizer", tmp_path / "absent"))


def test_every_dump_of_the_corpus_opens(corpus):
    app = run_page("episodes", corpus)
    dumps = app.session_state["view"].catalog.dumps
    assert len(dumps) > 90
    for number, dump in enumerate(dumps):
        # Every dump's transcript, and the other tabs in turn, which keeps this quick.
        for tab in ("Transcript", TABS[1 + number % 6]):
            visit(app, episode=f"{dump.file.name}:0", tab=tab)
            assert "~" in str(app.query_params["episode"]), dump.file.name
