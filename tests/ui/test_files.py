import io

import numpy as np

from rollout_core.index.uploads import save_uploads
from rollout_core.text import count_of
from rollout_core.ui import folder_choice
from tests.formats.samples.released import write_one_episode_files
from tests.support.dataproto_files import write_dataproto
from tests.support.dumps import verl_row, write_lines, write_ragen, write_scores
from tests.support.pages import run_page, text_of


def visit(app, **parameters):
    app.query_params.clear()
    app.query_params.update(parameters)
    assert not app.run().exception, parameters
    return app


def test_every_file_of_the_corpus_opens(corpus):
    app = run_page("files", corpus)
    plan = app.session_state["view"].catalog.plan
    assert len(plan.dumps) > 80
    for dump in plan.dumps:
        is_pickle = dump.info.traits.has_tensors
        sections = ["Fields", *["Tensors", "Metadata"] * is_pickle, *["Metrics"] * bool(dump.info.metrics)]
        for section in sections:
            visit(app, file=dump.file.name, section=section, tensor="responses")
            assert not any("lens-box lens-error" in element.proto.body for element in app.get("html"))
            assert count_of(dump.info.episodes, "episode") in text_of(app)
    for file in plan.unused:
        if file.file:
            assert file.cause in text_of(visit(app, file=file.name, section="Tensors", tensor="responses"))


def test_files_that_give_no_episodes_are_listed_with_their_cause(tmp_path):
    results = tmp_path / "results"
    write_scores(results / "1.jsonl", [1])
    (results / "2.jsonl").touch()
    (results / "notes").write_text("plain words")
    (results / "out.jsonl").symlink_to(write_scores(tmp_path / "elsewhere.jsonl", [1]))
    app = run_page("files", results)
    listed = app.dataframe[1].value.set_index("Name")
    assert listed["Status"].to_dict() == {
        "2.jsonl": "being written",
        "out.jsonl": "skipped",
        "notes": "not a dump, nothing lost",
    }
    assert "--follow-symlinks" in listed["Cause"]["out.jsonl"]
    assert "2 files could not be counted" in text_of(app)
    assert "Question" not in text_of(visit(app, file="out.jsonl"))


def test_a_link_is_looked_up_and_never_opened_as_a_path(tmp_path):
    write_scores(tmp_path / "results" / "1.jsonl", [1, 0])
    outside = write_scores(tmp_path / "outside.jsonl", [1])
    app = run_page("files", tmp_path / "results")
    for name in ("../outside.jsonl", str(outside), "2.jsonl"):
        text = text_of(visit(app, file=name))
        assert ("is not here" in text, "Question" in text) == (True, False)
    assert "Question 1?" in text_of(visit(app, file="1.jsonl", row="1"))
    for row in ("2", "-1", "x"):
        text = text_of(visit(app, file="1.jsonl", row=row))
        assert ("Choose a row from 0 to 1" in text, "Question" in text) == (True, False)


def test_values_stay_text_and_bounded(tmp_path):
    loop = {"<img src=x>": "<b>bold</b>\n  two", "long": "x" * 5_000_000}
    loop["again"] = loop
    write_dataproto(tmp_path / "a.pkl", {"t": np.zeros((1, 1))}, {"extra": [loop]}, {})
    app = run_page("files", tmp_path, file="a.pkl")
    markup = "".join(element.proto.body for element in app.get("html"))
    assert "&lt;b&gt;bold&lt;/b&gt;&#10;  two" in markup
    assert "&lt;cycle&gt;" in markup
    assert "<img" not in markup
    assert len(markup) < 1_000_000


def test_tensors_and_metrics_are_those_of_the_chosen_row_and_file(tmp_path):
    columns = {"messages_list": [[], []], "metrics": [{"Box/success": 1}, {"Box/success": 0}]}
    write_ragen(tmp_path / "a.pkl", columns, [10.5, -0.25], {"Box/success": 0.75})
    app = run_page("files", tmp_path, file="a.pkl", section="Tensors", tensor="rm_scores", row="1")
    assert app.dataframe[0].value["Row 1"].tolist() == ["0, -0.25"]
    assert "least -0.25, greatest 0, sum -0.25" in text_of(app)
    visit(app, file="a.pkl", section="Metrics")
    assert app.dataframe[0].value.to_numpy().tolist() == [["Box/success", 0.75, 0.5]]
    assert "but its episodes give 0.500" in text_of(app)


def test_a_folder_dump_names_the_file_of_each_row(tmp_path):
    write_one_episode_files(tmp_path / "run")
    text = text_of(run_page("files", tmp_path, file="run", row="2"))
    assert all(words in text for words in ("in 3 files", "From 2.json.", "Question 1?"))


def test_uploads_stay_with_their_folder_and_none_is_being_written(tmp_path, monkeypatch):
    monkeypatch.setattr(folder_choice, "on_loopback", lambda: True)
    for name in ("first", "second"):
        write_scores(tmp_path / name / "1.jsonl", [1])
    whole = (tmp_path / "first" / "1.jsonl").read_bytes()
    app = run_page("files", tmp_path / "first")
    workspace = app.session_state["view"].workspace
    contents = {"whole.jsonl": whole, "empty.jsonl": b"", "cut.jsonl": whole[:-9]}
    save_uploads(
        workspace.library.roots[-1].path, [(name, io.BytesIO(data)) for name, data in contents.items()]
    )
    workspace.refresh(wait=120)
    assert app.run().dataframe[1].value["Status"].tolist() == ["unreadable"] * 2
    assert len(app.session_state["view"].catalog) == 2

    app.query_params["folder"] = folder_choice._opened_folders().open(str(tmp_path / "second"))
    catalog = app.run().session_state["view"].catalog
    assert (len(catalog), catalog.plan.warnings()) == (1, [])

    next(button for button in visit(app).button if button.label == "Remove all").click().run()
    catalog = app.session_state["view"].catalog
    assert (len(catalog), catalog.plan.warnings()) == (1, [])


def test_a_file_that_has_gone_says_so(tmp_path):
    path = write_lines(tmp_path / "1.jsonl", [verl_row(0, 1)])
    app = run_page("files", tmp_path, file="1.jsonl")
    path.unlink()
    assert "it no longer exists" in text_of(visit(app, file="1.jsonl"))
