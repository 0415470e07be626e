import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from rollout_core.annotations import labels, scans
from rollout_core.annotations.columns import AnnotationColumns
from rollout_core.annotations.labels import Label
from rollout_core.annotations.scans import Definition, ScanAnswer
from rollout_core.errors import LensError, UsageError

A, B, C = (letter * 32 for letter in "abc")
COLUMNS = AnnotationColumns()


def test_reading_makes_no_store(empty_store):
    assert (labels.all_labels(), COLUMNS.kinds(), COLUMNS.values("scan.x")) == ([], {}, {})
    assert not empty_store.exists()


def test_a_label_is_a_column_and_its_name_has_one_spelling():
    before = COLUMNS.version()
    labels.save([Label(A, "Hack", True), Label(B, " hack ", False), Label(C, note="only a note")])
    assert COLUMNS.kinds() == {"label.Hack": "flag"}
    assert COLUMNS.values("label.Hack") == {A: 1, B: 0}
    assert COLUMNS.version() != before
    with pytest.raises(UsageError, match="cannot be a name"):
        labels.save([Label(A, "a >= b", True)])


def test_only_a_yes_on_a_message_speaks_for_its_episode():
    on_messages = [Label(key, "rude", yes, message=2) for key, yes in ((A, True), (B, False), (C, True))]
    labels.save([*on_messages, Label(C, "rude", False)])
    assert labels.label_values("rude") == {A: True, C: False}


def test_undo_brings_back_what_was_replaced_or_removed_and_spares_later_changes():
    first = labels.save([Label(A, "hack", True, "see the end")])
    second = labels.save([Label(A, "hack", False)])
    removal = labels.save([Label(A, "hack")])
    assert labels.all_labels() == labels.label_names() == []
    labels.undo(removal)
    assert labels.label_values("hack") == {A: False}
    labels.undo(second)
    assert [label.note for label in labels.all_labels()] == ["see the end"]
    labels.save([Label(A, "hack", False, author="another")])
    labels.undo(first)
    assert [label.author for label in labels.all_labels()] == ["another"]


def test_a_merge_fills_gaps_and_overwrites_only_when_told():
    labels.save([Label(A, "hack", True), Label(B, "hack", True, "kept")])
    offered = [Label(A, "hack", True, "new note"), Label(B, "hack", False), Label(C, "hack", False)]
    merged = labels.merge(offered)
    assert (merged.added, [conflict.offered.key for conflict in merged.conflicts]) == (2, [B])
    assert labels.label_values("hack") == {A: True, B: True, C: False}
    assert labels.merge(offered, overwrite=True).unchanged == 2
    assert [(label.value, label.note) for label in labels.labels_on([B])] == [(False, "kept")]


def test_writers_at_once_lose_nothing():
    keys = [f"{number:032x}" for number in range(40)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: labels.save([Label(key, "hack", True)]), keys))
    assert sorted(labels.label_values("hack")) == keys


def test_a_kill_in_the_middle_of_a_write_leaves_what_was_there():
    labels.save([Label(A, "hack", True)])
    script = (
        "import os\nfrom rollout_core.annotations import store\n"
        "with store.writing() as connection:\n"
        "    connection.execute('PRAGMA cache_size = 1')\n"
        "    connection.execute('UPDATE labels SET value = 0, note = zeroblob(1000000)')\n"
        "    os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -9
    assert [(label.value, label.note) for label in labels.all_labels()] == [(True, None)]


def test_a_store_of_a_later_release_or_a_damaged_one_is_left_alone(empty_store):
    labels.save([Label(A, "hack", True)])
    with closing(sqlite3.connect(empty_store)) as connection:
        connection.execute("PRAGMA user_version = 2")
    for content, cause in ((empty_store.read_bytes(), "later release"), (b"junk" * 99, "not a database")):
        empty_store.write_bytes(content)
        with pytest.raises(LensError, match=cause):
            labels.save([Label(B, "hack", True)])
        assert COLUMNS.kinds() == {}
        assert empty_store.read_bytes() == content


def test_a_changed_question_is_a_new_version_and_the_old_answers_stay():
    first = scans.version_for("pleads", Definition("question", "Pleads?", "m"))
    scans.adopt(first)
    scans.save_answers(
        first, {A: ScanAnswer("answered", True), B: ScanAnswer("unclear"), C: ScanAnswer("failed")}
    )
    second = scans.version_for("PLEADS", Definition("question", "Pleads?", "m", classes=("much", "little")))
    scans.save_answers(second, {A: ScanAnswer("answered", "little")})
    assert (second.name, second.version) == ("pleads", 2)
    assert COLUMNS.values("scan.pleads") == {A: 1}
    scans.adopt(second)
    assert COLUMNS.kinds() == {
        "scan.pleads": "text",
        "scan.pleads.much": "flag",
        "scan.pleads.little": "flag",
    }
    assert (COLUMNS.values("scan.pleads"), COLUMNS.values("scan.pleads.much")) == ({A: "little"}, {A: 0})
    assert scans.version_for("pleads", first.definition) == first
    scans.save_answers(first, dict.fromkeys((A, B, C), ScanAnswer("answered", False)))
    assert scans.values_of(first) == {A: 1, C: 0}


def test_definitions_are_stored_as_the_first_release_stored_them():
    stored = '{"kind": "question", "model": "m", "scale": [0, 5], "text": "How rude?"}'
    definition = Definition("question", "How rude?", "m", scale=(0, 5))
    assert (definition.to_json(), Definition.from_json(stored)) == (stored, definition)


def test_a_note_keeps_its_writer_when_others_change_the_label():
    labels.save([Label(A, "hack", True, "see the end", author="first")])
    for author, shown in [
        ("second", "second; note by first"),
        (None, "no name; note by first"),
        ("first", "first"),
    ]:
        again = Label(A, "hack", False, "see the end", author=author)
        labels.save([labels.credited(again, labels.labels_on([A]))])
        assert labels.all_labels()[0].author == shown
    labels.merge([Label(A, "hack", True, author="third")], overwrite=True)
    assert labels.all_labels()[0].author == "third; note by first"
    rewritten = Label(A, "hack", True, "my own words", author="second")
    assert labels.credited(rewritten, labels.all_labels()) == rewritten
