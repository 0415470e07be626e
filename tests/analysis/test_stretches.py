"""Results are the same however a catalog is cut, and outlast it."""

import gc
import weakref

import numpy as np
import pytest

import rollout_core
from rollout_core.analysis import leaderboard as boards
from rollout_core.analysis import metrics
from rollout_core.analysis.curves import metric_curve
from rollout_core.analysis.metrics import SUCCESS
from rollout_core.analysis.scope import EVERYTHING
from rollout_core.analysis.verdicts import board_note
from rollout_core.catalog import dump_stretches
from rollout_core.catalog.catalog import Catalog
from rollout_core.index.discovery import roots_of
from rollout_core.index.library import Library
from rollout_core.runs.plan import Choices
from tests.support.dumps import verl_row, write_lines
from tests.support.experiments import write_solving
from tests.support.health_runs import catalog_of


def flattened(value):
    if isinstance(value, dict | list):
        return [
            leaf
            for item in (value.values() if isinstance(value, dict) else value)
            for leaf in flattened(item)
        ]
    return [value]


def test_cutting_a_catalog_changes_no_number(cli, tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    for seed in (1, 2):
        for step in (1, 2, 3):
            rows = [
                verl_row(p % 9, random.random() * 10**step, data_source="abc"[p % 9 % step], level=p % 2)
                | {"acc": int(random.random() < 0.5), "output": str(p)}
                for p in range(30)
            ]
            write_lines(tmp_path / f"seed{seed}" / f"{step}.jsonl", rows)

    def numbers():
        summaries = [rollout_core.summarize(tmp_path, by=by) for by in (None, ["method", "env"], "level")]
        ruled = rollout_core.summarize(tmp_path, success="level")
        compared = rollout_core.compare(f"{tmp_path}@2", f"{tmp_path}@3")
        return flattened([summaries, ruled, compared, cli("problems", tmp_path, "--json").json])

    whole = numbers()
    monkeypatch.setattr(dump_stretches, "_EPISODES_IN_A_STRETCH", 1)
    assert len(catalog_of(tmp_path).segments) == 6
    assert numbers() == pytest.approx(whole)


def test_a_new_dump_costs_only_its_own_sums_and_test(tmp_path, monkeypatch):
    def counted(module, name):
        calls, plain = [], getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *args, **kwargs: calls.append(name) or plain(*args, **kwargs)
        )
        return calls

    def followed(earlier):
        library.refresh()
        catalog = Catalog(library.contents(), Choices(), earlier)
        rates = [point.estimate.value for point in metric_curve(catalog, SUCCESS).points]
        return catalog, rates, boards.leaderboard(catalog, EVERYTHING).ranks[0].checkpoint.step

    monkeypatch.setattr(dump_stretches, "_EPISODES_IN_A_STRETCH", 1)
    for step, solved in enumerate((30, 10, 20), 1):
        write_solving(tmp_path / f"{step}.jsonl", solved)
    library = Library(roots_of([tmp_path]))
    catalog, *_ = followed(None)
    sums, tests = counted(metrics, "stretch_sums"), counted(boards, "compare_samples")
    write_solving(tmp_path / "4.jsonl", 4)
    first, (catalog, rates, best) = weakref.ref(catalog), followed(catalog)
    assert (rates, best, len(tests)) == ([0.75, 0.25, 0.5, 0.1], 1, 1)
    assert len(sums) == 5  # success, reward, score, turns and length
    assert not {"success", "checkpoint", "cluster", "problem"} & set(vars(catalog.columns))
    write_solving(tmp_path / "2.jsonl", 40)
    assert followed(catalog)[1:] == ([0.75, 1, 0.5, 0.1], 2)
    gc.collect()
    assert first() is None


def test_a_new_dump_beside_the_best_repeats_no_other_test_unless_the_best_changes(tmp_path, monkeypatch):
    def board(earlier):
        library.refresh()
        tests.clear()
        catalog = Catalog(library.contents(), Choices(), earlier)
        return catalog, [rank.p_value for rank in boards.leaderboard(catalog, EVERYTHING).ranks]

    monkeypatch.setattr(dump_stretches, "_EPISODES_IN_A_STRETCH", 80)
    tests, compare = [], boards.compare_samples
    monkeypatch.setattr(boards, "compare_samples", lambda *args: tests.append(1) or compare(*args))
    for step, solved in enumerate((10, 20, 30), 1):
        write_solving(tmp_path / f"{step}.jsonl", solved)
    library = Library(roots_of([tmp_path]))
    catalog, _ = board(None)
    write_solving(tmp_path / "4.jsonl", 4)
    catalog, _ = board(catalog)
    assert len(tests) == 1
    write_solving(tmp_path / "3.jsonl", 22)
    assert board(catalog)[1] == board(None)[1]


def test_of_very_many_checkpoints_the_highest_are_ranked_and_all_are_corrected_for(tmp_path, monkeypatch):
    for step, solved in enumerate((10, 40, 5, 30, 20)):
        write_solving(tmp_path / f"{step}.jsonl", solved)
    monkeypatch.setattr(boards, "MOST_RANKED", 2)
    board = boards.leaderboard(catalog_of(tmp_path), EVERYTHING)
    assert [(rank.checkpoint.step, rank.p_value) for rank in board.ranks] == [
        (1, None),
        (3, pytest.approx(10 / 2**9)),
    ]
    assert "the 2 highest of 5" in board_note(board)
