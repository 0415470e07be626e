import json
import re
from dataclasses import replace
from html import unescape
from unittest import mock

import pytest
import streamlit as st

import rollout_core
from rollout_core.ui import shell
from rollout_core.ui.episodes import keys, messages
from tests.support.dumps import verl_row, write_lines, write_scores
from tests.support.pages import run_page, text_of
from tests.support.tokens import write_id_dump, write_tokenizer

TABS = ("Transcript", "Replay", "Group", "Checkpoints", "Tokens", "Fields", "Raw")


def words(app):
    return " ".join(text_of(app).split())


def shown(app):
    """The open transcript."""
    return "".join(element.proto.body for element in app.get("html") if '"ep-episode"' in element.proto.body)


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
    assert "Reply 2.45." in shown(app)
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
    assert "Reply 1.1." in shown(app)


def test_a_signal_keeps_the_episodes_behind_it(tmp_path):
    write_scores(tmp_path / "1.jsonl", [[0, 1], [0, 0], [1, 1]])
    assert listed(run_page("episodes", tmp_path, signal="dead_all_fail")) == ["1.jsonl:2", "1.jsonl:3"]


def test_an_episode_outside_the_filters_is_shown_as_such(folder):
    text = words(run_page("episodes", folder, outcome="success", episode="ppo/1.jsonl:0"))
    assert "Reply 1.0." in text
    assert "leave this episode out" in text


def test_a_link_is_not_called_stale_while_dumps_are_being_indexed(folder):
    open_view = shell._open_view
    with mock.patch.object(shell, "_open_view", lambda *given: replace(open_view(*given), partial=True)):
        app = run_page("episodes", folder, episode="ppo/3.jsonl:0")
    assert "still being indexed" in words(app)
    assert not shown(app)
    assert "This link is stale" in words(app.run())


def test_the_reader_keeps_their_place_when_an_earlier_dump_arrives(folder):
    app = run_page("episodes", folder)
    app.button(key="episode_next").click().run()
    write_scores(folder / "ppo" / "0.jsonl", [0] * 7)
    next(button for button in app.button if button.label == "Reload").click().run()
    assert "127 episodes" in words(app)
    assert "Reply 1.1." in shown(app)
    assert "Reply 1.2." in shown(app.button(key="episode_next").click().run())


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


def test_a_decoded_response_is_in_the_group_the_list_the_search_and_the_download(tmp_path):
    launch = write_id_dump(tmp_path / "a.pkl"), "--tokenizer", write_tokenizer(tmp_path / "bytes")
    app = run_page("episodes", *launch, tab="Group")
    assert re.search(r"last words .* #0 ok .* #1 no ", words(app))
    with mock.patch.object(messages, "_show_download") as download:
        visit(app, tab="Fields")
    assert download.call_args.args[0].messages[-1].content == "ok"
    visit(app, q="NO", nocase="1")
    assert listed(app) == ["a.pkl:1"]


def test_fields_keep_every_digit(tmp_path):
    app = run_page("episodes", write_scores(tmp_path / "a.jsonl", [1], seed=2**53 + 1, few=7), tab="Fields")
    fields = json.loads(app.json[0].value)["fields"]
    assert (fields["seed"], fields["few"]) == ("9007199254740993", 7)


def test_errors_are_shown_and_can_be_listed(tmp_path):
    write_lines(
        tmp_path / "a.jsonl", [verl_row(0, 1), verl_row(1, 0, error="the sandbox died"), verl_row(2, 0)]
    )
    app = run_page("episodes", tmp_path)
    assert "1 error" in words(app)
    assert "Error the sandbox died" in visit(app, outcome="error")
    assert listed(app) == ["a.jsonl:1"]


def test_a_checkpoint_with_few_episodes_is_marked(folder):
    write_scores(folder / "ppo" / "3.jsonl", [1, 1])
    app = run_page("episodes", folder, step="2")
    assert "partial" not in words(app)
    assert visit(app, step="3").count("partial") == 3  # the header and two rows
    assert "@ 3 partial" in visit(app, step="2", tab="Checkpoints")


def test_rows_name_their_dump_where_a_checkpoint_has_several(tmp_path):
    for rank in (0, 1):
        write_scores(tmp_path / "step_5" / f"rank{rank}.jsonl", [0, 1])
    text = words(run_page("episodes", tmp_path))
    assert re.findall(r"rank\d #\d", text) == ["rank0 #0", "rank0 #1", "rank1 #0", "rank1 #1"]


def test_a_key_opens_its_episode_and_stays_in_the_link(folder):
    key = rollout_core.load(folder).episodes[70].key
    app = run_page("episodes", folder, key=key)
    assert "Reply 2.10." in shown(app)
    assert f"ppo/2.jsonl:10~{key}" in str(app.query_params["episode"])


def test_values_for_each_token_reach_the_tokens_tab_without_tensors(tmp_path):
    row = {"prompt": "Q", "response": "ab", "reward": 1, "step": 1, "response_tokens": ["a", "b"]}
    path = write_lines(tmp_path / "a.jsonl", [row | {"logprobs": [-1, -2], "values": [0.5, 0.25]}])
    text = words(run_page("episodes", path, tab="Tokens"))
    assert "the mean is −1.500 and the sum −3.000. a b" in text


def test_every_dump_of_the_corpus_opens(corpus):
    app = run_page("episodes", corpus)
    dumps = app.session_state["view"].catalog.dumps
    assert len(dumps) > 90
    for number, dump in enumerate(dumps):
        # Every dump's transcript, and the other tabs in turn, which keeps this quick.
        for tab in ("Transcript", TABS[1 + number % 6]):
            visit(app, episode=f"{dump.file.name}:0", tab=tab)
            assert "~" in str(app.query_params["episode"]), dump.file.name


def test_turns_that_were_told_from_role_lines_say_so(tmp_path):
    outputs = ("An answer.", "Checking.\nuser\n<tool_response>Right!</tool_response>\nassistant\nDone.")
    write_lines(tmp_path / "1.jsonl", [verl_row(0, 1, output=output) for output in outputs])
    said = [words(run_page("episodes", tmp_path, episode=f"1.jsonl:{index}")) for index in (0, 1)]
    assert ["whether the model wrote such a line" in text for text in said] == [False, True]


def test_a_press_counts_though_it_cuts_a_run_short(folder):
    app = run_page("episodes", folder)
    first = listed(app)
    with mock.patch("rollout_core.ui.episodes.results.find", side_effect=lambda *_: st.stop()):
        app.run()
    with mock.patch("rollout_core.ui.episodes.keys.show_outcome", side_effect=lambda: keys.press("j")):
        app.run()
    assert "Reply 1.1." in shown(app)
    assert listed(app) == first
