"""The cache, and every fault that must still end in right numbers."""

import errno
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import rollout_core
from rollout_core.catalog.catalog import Catalog, open_catalog
from rollout_core.catalog.episodes import fetch_episode
from rollout_core.catalog.search import Query, search
from rollout_core.errors import ReadError
from rollout_core.index import entry, indexing, updating, workers
from rollout_core.index.discovery import roots_of, scan
from rollout_core.index.library import Library
from rollout_core.runs.plan import Choices
from rollout_core.storage.local import LocalStore
from tests.support.dumps import write_scores

RATES = [0.25, 0.5, 0.75]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ROLLOUT_LENS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def results(tmp_path, cache):
    for step in (1, 2, 3):
        write_scores(tmp_path / "results" / f"{step}.jsonl", [1] * step + [0] * (4 - step))
    return tmp_path / "results"


@pytest.fixture
def reads(monkeypatch):
    names = []
    monkeypatch.setattr(
        updating, "index_piece", lambda piece: names.append(piece.file.name) or indexing.index_piece(piece)
    )
    return names


def rates(path):
    return [row["success_rate"] for row in rollout_core.summarize(path)]


def test_only_what_changed_is_read_again(results, cache, reads):
    assert rates(results) == rates(results) == RATES
    assert len(reads) == 3
    assert len(list(cache.rglob("*.scalars*"))) == 3
    status = (results / "1.jsonl").stat()
    time.sleep(0.02)  # past the grain of the file system's clock
    os.utime(write_scores(results / "1.jsonl", [0, 0, 0, 0]), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert (results / "1.jsonl").stat().st_size == status.st_size
    assert rates(results) == [0, 0.5, 0.75]
    assert reads[3:] == ["1.jsonl"]


def test_threads_that_share_a_library_read_each_file_once(results, reads):
    shared = Library(roots_of([results]))
    threads = [threading.Thread(target=shared.refresh) for _ in range(5)]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    assert sorted(reads) == ["1.jsonl", "2.jsonl", "3.jsonl"]


def test_the_contents_fill_in_as_files_are_read(results):
    growing, seen = Library(roots_of([results])), []
    growing.refresh(
        lambda done, total: seen.append((done, total, len(Catalog(growing.contents(), Choices()))))
    )
    assert seen[-3:] == [(1, 3, 4), (2, 3, 8), (3, 3, 12)]


def test_damage_anywhere_in_an_entry_is_noticed(results, cache):
    rates(results)
    victim, other, _ = cache.rglob("*.scalars*")
    good = victim.read_bytes()
    flips = [good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in range(0, len(good), 61)]
    for damaged in (b"", good[:-1], other.read_bytes(), *flips):
        victim.write_bytes(damaged)
        assert rates(results) == RATES
        assert victim.read_bytes() == good


@pytest.mark.parametrize("fault", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_cache(results, cache, monkeypatch, fault):
    def refuse(*args, **kwargs):
        raise OSError(fault, os.strerror(fault))

    monkeypatch.setattr(Path, "replace" if fault == errno.ENOSPC else "mkdir", refuse)
    assert rates(results) == RATES
    assert search(open_catalog([results], Choices()), Query("Question 1")).matched.sum() == 3
    assert not [path for path in cache.rglob("*") if path.is_file()]


def test_a_file_in_place_of_the_cache_folder(results, cache):
    cache.write_text("")
    assert rates(results) == RATES


def test_the_limit_and_clearing(results, cache, cli, monkeypatch):
    assert cli("index", results).out == "Indexed 12 episodes in 3 dumps of 1 run.\n"
    assert "entries  3" in cli("cache").out
    size = max(path.stat().st_size for path in cache.rglob("*.scalars*"))
    (cache / "notes.txt").write_text("not ours")
    assert "entries  0" in cli("cache", "--clear").out
    assert (cache / "notes.txt").exists()
    monkeypatch.setenv("ROLLOUT_LENS_CACHE_MB", str(2.5 * size / 1e6))
    assert rates(results) == RATES
    assert "entries  2" in cli("cache").out


def test_a_file_that_vanishes_or_changes_is_named_and_never_misread(results):
    found = scan(roots_of([results])).files[0]
    catalog = open_catalog([results], Choices())
    (results / "1.jsonl").unlink()
    write_scores(results / "2.jsonl", [0, 0, 0, 0, 0])
    assert (
        entry.Entry.from_bytes(found, indexing.index_piece(indexing.Piece(found))).info.cause
        == "it no longer exists"
    )
    for episode_id, message in ((0, "1.jsonl: it no longer exists"), (4, "2.jsonl: it has changed")):
        with pytest.raises(ReadError, match=message):
            fetch_episode(catalog, episode_id)
    assert len(search(catalog, Query("answer")).faults) == 2


def test_a_file_that_may_not_be_read_is_tried_again(results, monkeypatch):
    plain_open = LocalStore.open

    def guarded(store, path):
        if path.name == "2.jsonl":
            raise PermissionError(errno.EACCES, "Permission denied")
        return plain_open(store, path)

    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="2.jsonl: permission denied"):  # noqa: PT031
        patch.setattr(LocalStore, "open", guarded)
        assert rates(results) == [0.25, 0.75]
    assert rates(results) == RATES


def deadly(found):
    """Kills its worker every time on one file, and only the first time on another."""
    marker = found.path.parent.parent / "died"
    if found.name == "1.jsonl" or (found.name == "2.jsonl" and not marker.exists()):
        if found.name == "2.jsonl":
            marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return found.name


@pytest.mark.parametrize("threads", [1, 2], ids=["forked", "started afresh"])
def test_a_dead_worker_costs_only_the_file_that_keeps_killing_it(results, threads):
    for step in range(4, 9):
        write_scores(results / f"{step}.jsonl", [1])
    script = f"""
import json, sys, threading
from rollout_core.index import discovery
from rollout_core.index import workers
from tests.index.test_library import deadly
workers._WORTH_A_PROCESS, threading.active_count = 0, lambda: {threads}
files = discovery.scan(discovery.roots_of([sys.argv[1]])).files
print(json.dumps([(file.name, str(result)) for file, result in workers.map_files(deadly, files)]))
"""
    run = subprocess.run(
        [sys.executable, "-c", script, results],
        capture_output=True,
        check=True,
        cwd=Path(__file__).parents[2],
    )
    (_, first), *rest = sorted(json.loads(run.stdout))
    assert "died" in first
    assert rest == [[f"{step}.jsonl"] * 2 for step in range(2, 9)]


def test_killed_and_rival_indexers_leave_right_numbers(tmp_path, cache):
    for step in range(40):
        write_scores(tmp_path / "many" / f"{step}.jsonl", [1] * step + [0] * (400 - step), pad="x" * 1100)
    assert sum(path.stat().st_size for path in (tmp_path / "many").iterdir()) > workers._WORTH_A_PROCESS
    command = [sys.executable, "-m", "rollout_core", "summary", tmp_path / "many", "--json"]
    for entries in (1, 12):
        with subprocess.Popen(command, stdout=subprocess.PIPE) as victim:
            while len(list(cache.rglob("*.scalars*"))) < entries and victim.poll() is None:
                time.sleep(0.002)
            victim.kill()
            victim.communicate(timeout=60)  # which ends only when its workers have gone too
    for rival in [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]:
        assert [row["success_rate"] for row in json.loads(rival.communicate()[0])] == [
            n / 400 for n in range(40)
        ]
