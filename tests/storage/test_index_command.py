import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.dumps import write_scores

# It waits in the middle of storing an entry, and says so.
STALLING = """
import os, pathlib, sys, time
from rollout_core.cli.main import main
from rollout_core.index import workers

def stall(path, target):
    if not str(path).endswith(".tmp"):
        return os.rename(path, target)
    os.write(1, b"writing\\n")
    time.sleep(600)

pathlib.Path.replace = os.replace = stall
workers._WORTH_A_PROCESS = 0
sys.exit(main())
"""
STARTING = """
import os, sys, time
from rollout_core.cli.main import main
from rollout_core.index import worker_process, workers

def slow_start(*arguments):
    os.write(1, b"starting\\n")
    time.sleep(0.5)
    start(*arguments)

start, worker_process.start, workers._WORTH_A_PROCESS = worker_process.start, slow_start, 0
def run(*arguments):
    while not worker_process._WorkerState.stopping:
        time.sleep(0.01)
worker_process.run = run
sys.exit(main())
"""


@pytest.fixture
def results(tmp_path):
    for step in range(4):
        write_scores(tmp_path / f"results/{step}.jsonl", [1, 0])
    return tmp_path / "results"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ROLLOUT_LENS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize(
    ("script", "number", "send"),
    [
        (STALLING, signal.SIGINT, os.killpg),
        (STALLING, signal.SIGTERM, os.kill),
        (STALLING, signal.SIGTERM, os.killpg),
        (STARTING, signal.SIGINT, os.killpg),
    ],
    ids=["Ctrl-C", "SIGTERM", "SIGTERM to all", "Ctrl-C as workers start"],
)
def test_a_signal_leaves_no_traceback_no_temporary_file_and_no_worker(results, cache, script, number, send):
    with subprocess.Popen(
        [sys.executable, "-c", script, "index", results],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=Path(__file__).parents[2],
        start_new_session=True,
    ) as process:
        try:
            assert process.stdout.readline()
            assert bool(list(cache.rglob("*.tmp"))) == (script is STALLING)
            send(process.pid, number)
            _, said = process.communicate(timeout=120)  # which ends only when the workers have gone too
        finally:
            process.kill()
    assert (process.returncode, said) == (128 + number, b"")
    assert not list(cache.rglob("*.tmp"))


def test_a_cache_that_cannot_be_written_is_a_failure(results, cache, cli):
    cache.write_text("a file, since permissions would not stop root")
    outcome = cli("index", results)
    assert (outcome.status, outcome.out) == (1, "")
    assert f"nothing was stored, since the cache at {cache} cannot be written" in outcome.err
    assert len(cli("summary", results, "--json").json) == 4


def test_a_cache_that_is_too_small_is_a_failure(results, cache, cli, monkeypatch):
    monkeypatch.setenv("ROLLOUT_LENS_CACHE_MB", "0")
    outcome = cli("index", results)
    assert outcome.status == 1
    assert "raise ROLLOUT_LENS_CACHE_MB" in outcome.err


def test_after_preparing_the_text_a_search_opens_no_dump(results, cache, cli, monkeypatch):
    assert cli("index", results, "--text").out == "Indexed 8 episodes in 4 dumps of 1 run, with text.\n"
    monkeypatch.setattr("rollout_core.storage.local.LocalStore.open", lambda *_: pytest.fail("it was opened"))
    assert [row["matches"] for row in cli("search", "Question 1", results, "--json").json] == [1] * 4


def test_a_deadly_file_in_a_batch_costs_no_other(results):
    script = """
import os, signal, sys
from rollout_core.index import discovery, workers

def read(file):
    return os.kill(os.getpid(), signal.SIGKILL) if file.name == "77" else file.name

(first, *_) = discovery.scan(discovery.roots_of(sys.argv[1:])).files
files = [first._replace(name=str(number), size=2**16) for number in range(600)]
outcomes = list(workers.map_files(read, files))
print(len(outcomes), [file.name for file, result in outcomes if result != file.name])
"""
    done = subprocess.run([sys.executable, "-c", script, results], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("600 ['77']\n", "")
