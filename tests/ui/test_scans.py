import re
import shlex
from unittest import mock

import pytest

from rollout_core.annotations import labels, scans
from rollout_core.jobs.board import BOARD
from rollout_core.ui.episodes import download
from tests.support.chat_server import Hang, chat_server
from tests.support.dumps import write_scores
from tests.support.judge import PLEA, QUESTION, StandInJudge, reply_in, verdict, write_pleading_run
from tests.support.pages import run_page, text_of


@pytest.fixture
def folder(tmp_path):
    yield write_pleading_run(tmp_path, 20)
    for name in BOARD.named("scan"):
        BOARD.forget(name)


@pytest.fixture
def on_loopback():
    with mock.patch("rollout_core.ui.server.on_loopback", return_value=True):
        yield


def words(app):
    assert not app.exception
    return " ".join(text_of(app).split())


def press(app, title):
    next(button for button in app.button if button.label.startswith(title)).click().run()
    for job in BOARD.named("scan").values():
        job.wait()
    return words(app.run())


def test_a_question_is_tried_run_and_checked(folder, on_loopback):
    judge = StandInJudge()
    with chat_server(judge) as endpoint:
        app = run_page(
            "episodes", folder, "--endpoint", endpoint, "--model", "m", view="scans", name="pleads"
        )
        app.text_area[0].set_value(QUESTION).run()
        assert (judge.asked, "about 40 requests" in words(app)) == ([], True)
        assert "about 30 requests" in press(app, "Try it on 10")
        assert scans.current_scans() == {}
        text = press(app, "Run")
    assert len(judge.asked) == 40
    assert re.search("34 no · 6 yes .* model-labelled, unchecked", text)
    text = press(app, "Draw episodes")
    for done in range(20):
        assert (f"{done} of 40 done" in text, "It says so" in text) == (True, False)
        text = words(app.button(key=f"episode_key_{'y' if PLEA in text else 'n'}").click().run())
    text = press(app, "Stop for now")
    assert re.search(r"Corrected rate 15\.0% .* Precision 100\.0% .* From 20 labels", text)
    app.query_params.clear()
    app.query_params["where"] = "scan.pleads == 1"
    assert re.search(
        "pleads: yes It says so. model-labelled by m · cites 2 .* cited by scan.pleads", words(app.run())
    )


def test_a_check_says_what_it_leaves_out_and_what_it_pools(cli, folder, on_loopback):
    ducked = ("2.0", "2.1", "2.10", "2.11")  # four of the six pleas
    with chat_server(StandInJudge(lambda body: reply_in(body) in ducked and verdict("unclear"))) as endpoint:
        cli(
            "scan", folder, "--name", "pleads", "--question", QUESTION, "--endpoint", endpoint, "--model", "m"
        )
    app = run_page("episodes", folder, view="scans")
    text = press(app, "Draw episodes")
    for _ in range(36):
        text = words(app.button(key=f"episode_key_{'y' if PLEA in text else 'n'}").click().run())
    assert "no answer on 4 of 40 episodes" in text
    assert "the rate is 15.0% and the recall 33.3%" in text
    assert "10.0% unanswered and left out (up to 20.0% at one checkpoint)" in text
    assert "not of the chosen" not in text
    assert "16 of their 36 episodes are from others" in words(
        run_page("episodes", folder, view="scans", step="1")
    )
    listed = run_page("episodes", folder, step="2", where="scan.pleads == 0")
    assert "scan.pleads is unknown for 4 of 20 episodes" in words(listed)


def test_a_scan_goes_on_for_another_browser_and_can_be_cancelled_there(folder, on_loopback):
    hang = Hang()
    with chat_server(lambda body, headers: hang) as endpoint:
        launch = folder, "--endpoint", endpoint, "--model", "m"
        app = run_page("episodes", *launch, view="scans", name="pleads")
        app.text_area[0].set_value(QUESTION).run()
        next(button for button in app.button if button.label == "Run").click().run()
        assert hang.waiting.acquire(timeout=60)
        assert "Cancelled after 0 of 40" in press(run_page("episodes", *launch, view="scans"), "Cancel")


def test_off_loopback_nothing_is_labelled_or_scanned(folder):
    with mock.patch("rollout_core.ui.server.on_loopback", return_value=True):
        app = run_page("episodes", folder, label="rude")
    with mock.patch("rollout_core.ui.server.on_loopback", return_value=False):
        assert "nobody can write labels" in words(app.button(key="episode_key_y").click().run())
        app.query_params.update(view="new-scan", q="Dear", name="dear")
        assert "nobody can write labels or start scans" in words(app.run())
    assert (labels.all_labels(), "Run" in [button.label for button in app.button]) == ([], False)


def test_the_download_is_the_list_and_the_command_gives_the_same(cli, folder, tmp_path_factory, monkeypatch):
    filters = {"q": "-?dear", "regex": "1", "nocase": "1", "where": "step > 1", "sort": "-index"}
    app = run_page("episodes", folder, **filters)
    app.session_state["exporting"] = True
    with mock.patch.object(download, "_offer") as offer:
        app.run()
    name, data = offer.call_args.args
    assert re.findall(rb"Reply (\S+)\.", data()) == [b"2.11", b"2.10", b"2.1", b"2.0"]
    monkeypatch.chdir(elsewhere := tmp_path_factory.mktemp("downloads"))
    assert cli(*shlex.split(app.code[0].value)[1:]).status == 0
    assert (elsewhere / name).read_bytes() == data()


def test_a_note_can_carry_a_label_and_be_undone(folder, on_loopback):
    app = run_page("episodes", folder, label="rude")
    app.button(key="episode_note").click().run()
    next(box for box in app.selectbox if box.label == "On").set_value(2).run()
    app.text_area[0].set_value("See this.")
    next(group for group in app.get("button_group") if group.label == "Label").set_value("Yes")
    assert "rude: yes See this." in press(app, "Save")
    assert [label[1:5] for label in labels.all_labels()] == [("rude", True, "See this.", 2)]
    press(app, "Undo")
    assert labels.all_labels() == []


def test_a_damaged_store_is_named_and_episodes_still_open(folder, on_loopback, empty_store):
    empty_store.write_bytes(b"not a database" * 100)
    assert re.search("labels and scans cannot be read.* Question 0", words(run_page("episodes", folder)))


def test_a_search_is_saved_as_a_scan_and_a_link_alone_starts_none(folder, on_loopback):
    app = run_page("episodes", folder, view="new-scan", name="dear", q="DEAR", nocase="1")
    assert scans.current_scans() == {}
    assert re.search("A search for “DEAR”, in any letter case. 34 no · 6 yes", press(app, "Run"))
    write_pleading_run(folder, 20, [3])
    press(app, "Reload")
    assert "48 no · 12 yes" in press(app, "Scan the rest")


def test_undo_stays_with_the_folder_in_which_the_label_was_given(folder, on_loopback, tmp_path_factory):
    def offers_undo():
        return any(button.key == "episode_key_u" for button in app.button)

    app = run_page("episodes", folder, label="rude")
    app.button(key="episode_key_y").click().run()
    assert offers_undo()
    other = write_scores(tmp_path_factory.mktemp("other") / "1.jsonl", [0]).parent
    app.text_input(key="folder_to_open").set_value(str(other))
    next(button for button in app.button if button.label == "Open").click().run()
    assert ("other" in text_of(app), offers_undo()) == (True, False)
