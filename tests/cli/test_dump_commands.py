import csv
import io
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import rollout_core
from rollout_core.launch.options import launch_words, parse_launch
from tests.support.dataproto_files import write_dataproto
from tests.support.dumps import chat, verl_row, write_lines, write_scores

HOSTILE = "=1+1 \x1b[31m<img src=x onerror=alert(1)> [bold]'; DROP--"


@pytest.fixture
def results(tmp_path):
    for step, scores in ((10, [[0, 0], [1, 0]]), (20, [[1, 0], [1, 1]])):
        write_scores(tmp_path / "results" / "ppo" / f"{step}.jsonl", scores)
    return tmp_path / "results"


def test_summary_has_its_keys_and_equals_the_python_function(cli, results):
    rows = cli("summary", results, "--json").json
    assert rows == rollout_core.summarize(results)
    expected = {
        "run": "ppo",
        "step": 20,
        "env": None,
        "episodes": 4,
        "unknown": 0,
        "success_rate": 0.75,
        "stderr": pytest.approx(0.25),
    }
    expected |= {
        "mean_reward": 0.75,
        "mean_turns": 1,
        "pass_at_k": {"1": 0.75, "2": 1},
        "pass_hat_k": {"1": 0.75, "2": 0.5},
    }
    assert {key: rows[1][key] for key in expected} == expected
    assert rows[1]["ci_low"] < 0.75 < rows[1]["ci_high"]


def test_compare_equals_the_python_function(cli, results):
    sides = f"{results}@10", f"{results}@20"
    result = cli("compare", *sides, "--json").json
    assert result == rollout_core.compare(*sides)
    assert (result["metric"], result["difference"], result["gained"]) == ("success", 0.5, 2)


def test_skipped_rows_stand_beside_the_numbers(cli, results):
    with (results / "ppo" / "10.jsonl").open("a") as file:
        file.write("garbage\n")
    outcome = cli("summary", results)
    assert "rows skipped" in outcome.out
    assert "ppo/10.jsonl: skipped 1 line" in outcome.err


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["summary", "{}/nowhere"], 2, "no such file or folder"),
        (["summary", "{}/empty"], 1, "no rollout dumps could be read"),
        (["summary", "{}", "--success", "nope"], 2, "no dump has a field named 'nope'"),
        (["summary"], 2, "PATH"),
        (["compare", "{}", "{}@20"], 2, "holds several steps (10, 20)"),
        (["compare", "{}@15", "{}@20"], 2, "has no step 15"),
        (["search", "(", "{}", "--regex"], 2, "not a regular expression"),
        (["export", "{}", "-o", "{}/nowhere/out.csv"], 1, "cannot be written"),
        (["serve", "--envs", "no_such_module:specs"], 2, "no_such_module"),
        (["serve", "{}/nowhere"], 2, "no such file or folder"),
    ],
)
def test_a_mistake_gets_one_line_and_its_status(cli, results, words, status, message):
    (results / "empty").mkdir()
    outcome = cli(*(word.format(results) for word in words))
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (status, "", 1)
    assert message in outcome.err


def test_a_port_in_use_gets_the_next_step(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("serve", "--port", taken.getsockname()[1], "--no-browser")
    assert (outcome.status, "is in use; try --port" in outcome.err) == (1, True)


def test_serve_hands_every_option_to_the_app(results):
    words = [
        "--rollout_path",
        str(results),
        "--success=-a > -1",
        "--group-by",
        "b",
        "--layout",
        "c",
        "--tokenizer",
        "d",
    ]
    words += ["--errors", "exclude", "--scans", "j:k", "--logs", str(results), "--rollouts", "4", "--token"]
    launch = parse_launch(
        [*words, "--envs", "e:f", "--endpoint", "g", "--model", "h", "--allow-host", "i", "--follow-symlinks"]
    )
    assert all(launch)
    assert parse_launch(launch_words(launch)) == launch


@pytest.mark.parametrize(
    ("words", "matches"),
    [
        (["a.c"], 1),
        (["a.c", "--regex"], 2),
        (["(?i)A.C", "--regex", "--role", "assistant"], 1),
        (["look"], 1),
        (["(x+)+y", "--regex"], 0),
    ],
)
def test_search(cli, tmp_path, words, matches):
    called = [*chat("x" * 5000), {"role": "assistant", "tool_calls": [{"name": "look", "args": {}}]}]
    write_lines(
        tmp_path / "1.jsonl",
        [{"m": messages} for messages in (chat("a.c", "no"), chat("no", "abc abc"), called)],
    )
    [row] = cli("search", words[0], tmp_path, *words[1:], "--json").json
    assert (row["step"], row["episodes"], row["matches"]) == (1, 3, matches)


def test_the_three_exports_hold_the_same_episodes(cli, results, tmp_path):
    rows = [json.loads(line) for line in cli("export", results).out.splitlines()]
    assert [(row["dump"], row["index"]) for row in rows] == [
        (f"ppo/{s}.jsonl", i) for s in (10, 20) for i in range(4)
    ]
    cli("export", results, "-o", tmp_path / "out.parquet")
    cells = list(csv.DictReader(io.StringIO(cli("export", results, "--format", "csv").out)))
    assert [json.loads(row["messages"]) for row in cells] == [row["messages"] for row in rows]
    for table in (
        pq.read_table(tmp_path / "out.parquet").to_pandas(),
        rollout_core.load(results).to_pandas(),
    ):
        assert list(table) == list(rows[0])
        assert table["success"].tolist() == [row["success"] for row in rows]


def test_hostile_names_stay_text_in_terminals_spreadsheets_and_the_report(cli, tmp_path):
    results = tmp_path / "results"
    for step in (1, 2):
        rows = [
            verl_row(p, p % 2, data_source=HOSTILE + "ab"[p // 2]) | {"output": "</script>" + HOSTILE}
            for p in range(4)
        ]
        write_lines(results / HOSTILE / f"{step}.jsonl", rows)
    (results / HOSTILE / "3.jsonl").write_text("broken\n")
    for words in (
        ["summary", results, "--by", "env"],
        ["search", "x", results],
        ["compare", f"{results}@1", f"{results}@2"],
    ):
        outcome = cli(*words)
        assert "\x1b" not in outcome.out + outcome.err
        assert "\\x1b[31m<img src=x onerror=alert(1)> [bold]" in outcome.out
    [first, *_] = csv.DictReader(io.StringIO(cli("export", results, "--format", "csv").out))
    assert (first["run"], first["env"]) == ("'" + HOSTILE, "'" + HOSTILE + "a")
    cli("report", results, "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<img src=x" not in page
    assert "&lt;img src=x" in page


def test_the_report_has_the_commands_numbers(cli, results, tmp_path):
    assert cli("report", results, "-o", tmp_path / "report.html").status == 0
    page = (tmp_path / "report.html").read_text()
    assert cli("compare", f"{results}@10", f"{results}@20").out.splitlines()[0] in page
    assert "The best is ppo @ 20, at 75.0%" in page
    assert page.count('<details class="example">') == 2


def test_summary_loads_nothing_heavy_that_it_does_not_use(results):
    script = "import sys; from rollout_core.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", script, "summary", results], capture_output=True, text=True, check=True
    )
    assert not {"torch", "tensordict", "streamlit", "pandas", "plotly", "scipy.stats"} & set(
        run.stdout.split()
    )


def test_the_python_api_offers_just_this():
    functions = ["changes", "compare", "health", "load", "logs", "plot", "summarize"]
    assert rollout_core.__all__ == ["Dump", "Episode", "LensError", "Message", *functions]
    assert all(getattr(rollout_core, name).__name__ == name for name in rollout_core.__all__)


def run_apart(*words, stdout=subprocess.PIPE, encoding="utf-8"):
    environment = os.environ | {"PYTHONIOENCODING": encoding, "PYTHONUNBUFFERED": ""}
    command = [sys.executable, "-m", "rollout_core", *map(str, words)]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, env=environment, check=False)


def test_text_that_the_locale_lacks_is_spelled_out(tmp_path):
    done = run_apart("inspect", write_lines(tmp_path / "1.jsonl", [verl_row("√", 1)]), encoding="ascii")
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"Question \u221a?" in done.stdout


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_is_no_failure(results, flags):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        done = run_apart("summary", results, *flags, stdout=pipe)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_told_in_one_line(results):
    with Path("/dev/full").open("wb") as full:
        done = run_apart("export", results, stdout=full)
    assert done.returncode == 1
    assert done.stderr == b"rollout-lens: the output cannot be written: no space left on device\n"


def test_a_dump_without_rows_has_a_report_and_no_comparison(cli, tmp_path):
    path = write_dataproto(tmp_path / "a.pkl", {}, {"uid": []}, {})
    assert cli("report", path, "-o", tmp_path / "a.html").status == 0
    assert "There are no episodes to rank." in (tmp_path / "a.html").read_text()
    outcome = cli("compare", path, path)
    assert outcome.status == 1
    assert "holds no episodes" in outcome.err


def test_a_field_named_like_a_column_of_the_csv_keeps_its_values(cli, tmp_path):
    write_lines(tmp_path / "1.jsonl", [verl_row(problem, 1, standing="senior") for problem in range(2)])
    header, row = cli("summary", tmp_path, "--by", "standing", "--format", "csv").out.splitlines()
    cells = dict(zip(header.split(","), row.split(","), strict=True))
    assert (cells["fields.standing"], cells["standing"]) == ("senior", "best")


def test_a_plot_of_too_many_lines_for_bands_says_so(cli, tmp_path):
    for run in "abcdefghi":
        for step in (1, 2):
            write_lines(tmp_path / run / f"{step}.jsonl", [verl_row(0, 1), verl_row(1, 0)])
    assert "so there are none here" in cli("plot", tmp_path, "-o", tmp_path / "figure.svg").out
