"""Formats from outside, beginning with the docs' own example."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import rollout_core
from rollout_core.formats import file_rules, manifest, plugins
from tests.support.dumps import write_lines, write_scores
from tests.support.pages import run_page, text_of

CHECKOUT = Path(__file__).parents[2]
(EXAMPLE,) = re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs" / "formats.md").read_text(), re.DOTALL)


@pytest.fixture
def results(tmp_path):
    for step, marks in ((1, [9, 2, 2, 2]), (2, [9, 9, 9, 2])):
        rows = [
            {"asked": f"What is {n // 2} + 2?", "replied": f"Let me see: {n}", "marks": mark, "round": step}
            for n, mark in enumerate(marks)
        ]
        write_lines(tmp_path / "results" / "quiz" / f"round{step}.jsonl", rows)
    write_scores(tmp_path / "results" / "verl" / "1.jsonl", [1])
    return tmp_path / "results"


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """Writes a module, and gives its name as a new process would find it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("ROLLOUT_LENS_FORMATS", "")

    def forget():
        sys.modules.pop("quiz_format", None)
        plugins._loaded.cache_clear()

    def write(source):
        (tmp_path / "quiz_format.py").write_text(source)
        forget()
        return "quiz_format:QUIZ"

    yield write
    forget()


def rates(rows):
    return [(row["run"], row["step"], row["success_rate"]) for row in rows]


def run_outside(folder, *words):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(CHECKOUT), str(folder / "site")])}
    return subprocess.run(
        [sys.executable, *words], cwd=folder, env=environment, capture_output=True, text=True, check=True
    )


def test_the_example_works_as_an_entry_point_though_the_cache_says_not_a_dump(results, tmp_path, cli):
    assert len(EXAMPLE.splitlines()) < 25
    before = cli("summary", results, "--json")
    assert rates(before.json) == [("verl", 1, 1)]
    assert "asked, replied, marks, round" in before.err
    (information := tmp_path / "site" / "quiz-1.0.dist-info").mkdir(parents=True)
    (information / "METADATA").write_text("Name: quiz\nVersion: 1.0\n")
    (information / "entry_points.txt").write_text("[rollout_lens.formats]\nquiz = quiz_format:QUIZ\n")
    (tmp_path / "site" / "quiz_format.py").write_text(EXAMPLE)
    after = run_outside(tmp_path, "-m", "rollout_core", "summary", "results", "--json")
    assert rates(json.loads(after.stdout)) == [("quiz", 1, 0.25), ("quiz", 2, 0.75), ("verl", 1, 1)]
    assert after.stderr == ""


def test_the_flag_loads_it_and_an_edit_retires_the_cache(results, plug_in, cli):
    for least, rate in ((5, 0.25), (2, 1)):
        spec = plug_in(EXAMPLE.replace(">= 5", f">= {least}"))
        assert rates(cli("summary", results, "--formats", spec, "--json").json)[0] == ("quiz", 1, rate)
    first, second, third, *_ = rollout_core.load(results).episodes
    assert first.problem == second.problem != third.problem
    assert (first.turns, first.reward, first.fields) == (1, 0.9, {"marks": 9, "round": 1})


def test_its_episodes_show_on_every_page(results, plug_in):
    app = run_page("episodes", results / "quiz", "--formats", plug_in(EXAMPLE))
    assert "Let me see" in text_of(app)
    others = [page for page in CHECKOUT.glob("pages/*.py") if page.stem not in ("episodes", "environments")]
    for page in sorted(others, key=lambda page: page.stem == "files"):
        assert not app.switch_page(str(page)).run().exception
        assert "8 episodes" in text_of(app)
        assert "No episodes" not in text_of(app)
    assert set(app.dataframe[0].value["Format"]) == {"quiz"}


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def broken(:", "SyntaxError"),
        ("import sys; sys.exit(3)", "SystemExit"),
        ("OTHER = 1", "AttributeError"),
        ("QUIZ = 1", "must be a RowFormat"),
        (EXAMPLE.replace('"asked" in row and', "undefined and"), "NameError"),
    ],
)
def test_a_broken_plug_in_gives_one_line_and_the_other_files_open(results, plug_in, cli, source, words):
    outcome = cli("summary", results / "verl", "--formats", plug_in(source), "--json")
    (line,) = outcome.err.splitlines()
    assert ("quiz_format:QUIZ" in line, words in line, rates(outcome.json)) == (True, True, [("verl", 1, 1)])


def test_rows_on_which_it_fails_are_counted(results, plug_in, cli):
    spec = plug_in(EXAMPLE.replace('row["marks"] / 10', '1 / (row["marks"] - 9)'))
    outcome = cli("summary", results, "--formats", spec, "--json")
    assert [row["episodes"] for row in outcome.json] == [3, 1, 1]
    assert "the format plug-in quiz failed on 3 rows (ZeroDivisionError" in outcome.err


def test_a_new_version_of_a_built_in_format_retires_the_cache(monkeypatch):
    def signature(stamp):
        monkeypatch.setattr(manifest, "_source_stamp", lambda: stamp)
        return file_rules.FileRules(
            manifest.built_in_manifest.__wrapped__(), plugins.load_plugins()
        ).signature

    before = signature("installed")
    assert manifest.built_in_manifest.__wrapped__() == manifest._collected()
    first, *others = manifest.built_in_formats()
    monkeypatch.setattr(manifest, "built_in_formats", lambda: (first._replace(version=99), *others))
    assert signature("upgraded") != before


def test_listing_a_folder_again_imports_no_reader(results, tmp_path):
    manifest.built_in_manifest.__wrapped__()
    script = (
        "import sys; from rollout_core.index.discovery import roots_of, scan\n"
        "print(len(scan(roots_of(['results'])).files), *sys.modules)"
    )
    count, *modules = run_outside(tmp_path, "-c", script).stdout.split()
    readers = {"rollout_core.formats.source", "rollout_core.dataproto.loader", "pyarrow"}
    assert (count, readers.intersection(modules)) == ("3", set())
