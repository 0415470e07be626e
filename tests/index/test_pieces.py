"""A file that is read in pieces, or as it grows, gives what one pass gives."""

import json

import pytest

from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.episodes import fetch_episodes
from rollout_core.index import bookmarks, indexing, library, pieces, updating
from rollout_core.index.blocks import unpack_records
from rollout_core.index.discovery import roots_of
from rollout_core.index.library import Library
from rollout_core.runs.plan import Choices
from tests.support.dumps import chat, verl_row


@pytest.fixture(autouse=True)
def spans_read(tmp_path, monkeypatch):
    monkeypatch.setenv("ROLLOUT_LENS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(pieces, "_WORTH_A_BOOKMARK", 1000)
    monkeypatch.setattr(pieces, "_LARGEST_PIECE", 1500)
    monkeypatch.setattr(bookmarks, "_EDGE", 100)
    spans = []
    monkeypatch.setattr(updating, "index_piece", lambda p: spans.append(p.span) or indexing.index_piece(p))
    return spans


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def verl(count, step=1):
    """Every seventh row is the same."""
    return lines(verl_row(n % 7, n % 7 % 2, step=step) for n in range(count))


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def refreshed(path, known=None, **options):
    known = known or Library(roots_of([path]))
    known.refresh(**options)
    return known


def assert_as_in_one_pass(known):
    (entry,) = known.contents().entries
    whole = indexing.read_whole(entry.file)
    assert unpack_records(entry.blocks).tobytes() == unpack_records(whole.entry.blocks).tobytes()
    for name in ("episodes", "steps", "fields", "scores", "rows_skipped", "is_cut_short", "success_fields"):
        assert getattr(entry.info, name) == getattr(whole.entry.info, name)
    catalog = Catalog(known.contents(), Choices())
    fetched = fetch_episodes(catalog, range(len(catalog)))
    assert [(e.key, e.messages) for e in fetched] == [(e.key, e.messages) for e in whole.episodes]


@pytest.mark.parametrize(
    "text",
    [
        verl(60),
        verl(30) + "\n\nnot json\n" + verl(30, step=2) + '{"input": "cut',
        verl(30) + lines([verl_row(1, 1, acc=True, pad="x" * 5000)]) + verl(30),
        lines({"messages": chat(f"Q{n // 2}", "A"), "reward": n % 2} for n in range(60)),
    ],
    ids=["repeats", "damage", "a line longer than a piece", "chats"],
)
def test_pieces(tmp_path, spans_read, text):
    (tmp_path / "run.jsonl").write_text(text)
    assert_as_in_one_pass(refreshed(tmp_path / "run.jsonl"))
    assert len(spans_read) > 2
    assert None not in spans_read


def test_episodes_of_several_rows_are_never_cut_apart(tmp_path):
    rows = [verl_row(n, n % 2, uid=f"abc{n}_0_{call}", step=1) for call in range(2) for n in range(30)]
    (tmp_path / "run.jsonl").write_text(lines(rows))
    known = refreshed(tmp_path / "run.jsonl")
    assert known.contents().entries[0].info.episodes == 30
    assert_as_in_one_pass(known)


@pytest.mark.parametrize("appended", [False, True])
def test_a_uid_that_comes_again_in_another_piece_counts_once(tmp_path, appended):
    path = tmp_path / "run.jsonl"
    rows = [verl_row(n, n % 2, uid=f"abc{n}_0_0", step=1) for n in range(40)]
    path.write_text(lines(rows))
    known = refreshed(path) if appended else None
    append(path, lines(rows[:1]))
    known = refreshed(path, known)
    assert known.contents().entries[0].info.episodes == 40
    assert_as_in_one_pass(known)


def test_uids_of_groups_or_of_other_steps_may_come_again(tmp_path):
    rows = [verl_row(n, 1, uid=f"abc{n}_0_0", step=step) for step in (1, 2) for n in range(20)]
    rows += [verl_row(n, 1, uid="abc", step=2) for n in range(30)]
    (tmp_path / "run.jsonl").write_text(lines(rows))
    info = refreshed(tmp_path / "run.jsonl").contents().entries[0].info
    assert info.episodes == 70
    assert len(info.bookmark.spans) > 2


@pytest.mark.parametrize("following", [False, True])
@pytest.mark.parametrize("cut", [0, 1, 20])
def test_only_what_was_appended_is_read(tmp_path, spans_read, following, cut):
    path, first, more = tmp_path / "run.jsonl", verl(60), verl(10, step=2)
    path.write_text(first[: len(first) - cut])
    known = refreshed(path)
    append(path, first[len(first) - cut :] + more)
    spans_read.clear()
    assert_as_in_one_pass(refreshed(path, known if following else None, following=following))
    assert sum(stop - start for start, stop in spans_read) < len(more) + 200


def test_a_row_appended_without_a_line_break_is_not_lost(tmp_path):
    path = tmp_path / "run.jsonl"
    path.write_text(verl(60).rstrip())
    refreshed(path)
    append(path, verl(2))
    assert refreshed(path).contents().entries[0].info.episodes == 62


@pytest.mark.parametrize("following", [False, True])
def test_a_file_that_was_edited_as_well_as_appended_to_is_read_again(tmp_path, monkeypatch, following):
    path, text = tmp_path / "run.jsonl", verl(60)
    path.write_text(text)
    known = refreshed(path)
    path.write_text(text[:2000] + text[2000:].replace('"score": 0', '"score": 1', 1) + verl(5))
    if following:
        refreshed(path, known, following=True)
        monkeypatch.setattr(library, "_AT_REST_AFTER", 0)
    assert_as_in_one_pass(refreshed(path, known, following=following))
    assert_as_in_one_pass(refreshed(path))
