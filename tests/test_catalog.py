"""Columns from anywhere, and what one catalog takes over from the one before."""

import numpy as np

from rollout_core.catalog import catalog as catalogs
from rollout_core.catalog import codes, dump_stretches, providers
from rollout_core.catalog.catalog import open_catalog
from rollout_core.catalog.search import Query, search
from rollout_core.runs.plan import Choices
from tests.support.dumps import chat, verl_row, write_lines, write_scores


class Moods:
    def __init__(self):
        self.by_key = {}

    def version(self):
        return len(self.by_key)

    def version_of(self, name):
        return self.version()

    def kinds(self):
        return {"mood.glad": "flag"}

    def values(self, name):
        return self.by_key


def test_a_provider_s_column_filters_judges_and_refreshes_while_the_dumps_stay(tmp_path, monkeypatch):
    moods = Moods()
    for module in (providers, catalogs):
        monkeypatch.setattr(module, "installed_providers", lambda: (moods,))
    catalog = open_catalog([write_scores(tmp_path / "1.jsonl", [0, 0, 1])], Choices(success="mood.glad"))
    assert np.isnan(catalog.columns.success).all()
    assert catalog.with_current_providers() is catalog
    moods.by_key = {catalog.key_of(0): True, catalog.key_of(2): False, "0" * 32: True}
    newer = catalog.with_current_providers()
    for values in (newer.column("mood.glad"), newer.columns.success):
        np.testing.assert_array_equal(values, [1, np.nan, 0])
    assert newer.where("mood.glad").tolist() == [True, False, False]


def test_segments_change_no_column_and_outlive_a_new_dump(tmp_path, monkeypatch):
    for step in range(6):
        write_scores(tmp_path / f"run{step % 2}" / f"{step}.jsonl", [[0, 1], [1, 1], step % 2], level=step)
    whole = open_catalog([tmp_path], Choices())
    monkeypatch.setattr(dump_stretches, "_EPISODES_IN_A_STRETCH", 6)
    cut = open_catalog([tmp_path], Choices())
    assert (len(whole.segments), len(cut.segments)) == (1, 3)
    for name in ("checkpoint", "group", "cluster", "problem", "success"):
        np.testing.assert_array_equal(getattr(cut.columns, name), getattr(whole.columns, name))
    np.testing.assert_array_equal(cut.column("level"), whole.column("level"))
    write_scores(tmp_path / "run1" / "9.jsonl", [1])
    grown = catalogs.Catalog(open_catalog([tmp_path], Choices()).contents, Choices(), cut)
    assert grown.segments[:3] == cut.segments
    assert len(grown) == len(cut) + 1


def test_a_new_dump_in_one_run_leaves_the_segments_of_later_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(dump_stretches, "_EPISODES_IN_A_STRETCH", 4)
    monkeypatch.setattr(dump_stretches, "_FEWEST_IN_A_LARGE_RUN", 4)
    for run in "ab":
        for step in range(4):
            write_scores(tmp_path / run / f"{step}.jsonl", [0, 1])
    before = open_catalog([tmp_path], Choices())
    write_scores(tmp_path / "a" / "9.jsonl", [0, 1])
    after = catalogs.Catalog(open_catalog([tmp_path], Choices()).contents, Choices(), before)
    assert [segment in before.segments for segment in after.segments] == [True, True, False, True, True]


def test_a_long_file_is_resolved_in_parts_that_outlive_its_growth(cli, tmp_path, monkeypatch):
    def write(steps):
        rows = (verl_row(n // 4, n % 3 // 2, step=s, acc=n < 2) for s in range(steps) for n in range(1500))
        return write_lines(tmp_path / "long.jsonl", rows)

    whole = open_catalog([write(14)], Choices())
    summary = cli("summary", tmp_path, "--json", "--success", "acc").json
    monkeypatch.setattr(dump_stretches, "_EPISODES_IN_A_STRETCH", 2000)
    monkeypatch.setattr(dump_stretches, "_FEWEST_IN_A_PART", 1000)
    cut = open_catalog([tmp_path], Choices())
    assert len(cut.segments) > 2
    assert cut.plan.warnings() == whole.plan.warnings() != []
    assert cli("summary", tmp_path, "--json", "--success", "acc").json == summary
    for name in ("checkpoint", "group", "cluster", "problem", "success"):
        np.testing.assert_array_equal(getattr(cut.columns, name), getattr(whole.columns, name))
    grown = catalogs.Catalog(open_catalog([write(15)], Choices()).contents, Choices(), cut)
    assert grown.segments[:2] == cut.segments[:2]
    assert len(grown) == 15 * 1500


def test_search_is_the_same_from_the_dump_and_from_the_cache(tmp_path):
    chats = [chat("ab", "cd"), chat("ab", "ÉCOLE b"), chat("école", "ab")]
    catalog = open_catalog([write_lines(tmp_path / "1.jsonl", [{"messages": c} for c in chats])], Choices())
    expected = {
        Query("ab"): [1, 1, 1],
        Query("bc"): [0, 0, 0],  # never across two messages
        Query("b"): [1, 1, 1],
        Query("cd"): [1, 0, 0],
        Query(""): [1, 1, 1],
        Query("ab", role="Assistant"): [0, 0, 1],
        Query("école"): [0, 0, 1],
        Query("école", ignore_case=True): [0, 1, 1],
        Query("^.d$", regex=True): [1, 0, 0],
        Query("^.d$"): [0, 0, 0],
    }
    for query in [*expected, *expected]:
        assert search(catalog, query).matched.tolist() == expected[query], query


def test_a_match_that_runs_into_the_next_text_hides_none_within_it(tmp_path):
    chats = [chat("xa", "aa"), chat("a", ""), chat("", "ya")]
    catalog = open_catalog([write_lines(tmp_path / "1.jsonl", [{"messages": c} for c in chats])], Choices())
    assert search(catalog, Query("aa")).matched.tolist() == [1, 0, 0]


def test_codes_are_those_that_sorting_everything_gives():
    random = np.random.default_rng(0)
    for size in (0, 1, 2, 50, 500):
        cell = np.repeat(random.integers(0, 40, size), random.integers(1, 4, size))
        wide = random.integers(-1, 3, len(cell)) * 10**6 // 2 + 10**6
        pairs = list(zip(cell.tolist(), wide.tolist(), strict=True))
        distinct = sorted(set(pairs))
        assert codes.combine(cell, wide).tolist() == [distinct.index(pair) for pair in pairs]
        alike = [len({value for other, value in distinct if other == own}) == 1 for own in cell.tolist()]
        assert codes.alike_in_each(cell, wide).tolist() == alike
