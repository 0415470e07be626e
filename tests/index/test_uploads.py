import io

import pytest

from rollout_core.catalog.catalog import open_catalog
from rollout_core.errors import LensError
from rollout_core.index.uploads import remove_uploads, save_uploads, uploads_in
from rollout_core.runs.plan import Choices
from tests.support.dumps import write_scores

NAMES = [
    *("../../escaped.jsonl", "/tmp/absolute.jsonl", "..\\..\\windows.jsonl", "..", "", "folder/"),
    *(".hidden.jsonl", "model.bin", "config.json", "UPPER.LOG", "a.tmp. "),
    *("é" * 400 + ".jsonl", "nul\0.jsonl", "lone\ud800.jsonl"),
]


@pytest.fixture
def content(tmp_path):
    return lambda *scores: io.BytesIO(write_scores(tmp_path / "source.jsonl", scores).read_bytes())


@pytest.mark.parametrize("name", NAMES, ids=range(len(NAMES)))
def test_any_name_stays_inside_and_is_read(tmp_path, content, name):
    folder = tmp_path / "deep" / "uploads"
    (path,) = save_uploads(folder, [(name, content(1, 0))])
    assert {file for file in tmp_path.rglob("*") if file.is_file()} == {path, tmp_path / "source.jsonl"}
    assert path.parent.parent == folder
    assert len(open_catalog([folder], Choices())) == 2


def test_files_of_one_name_neither_overwrite_nor_pool(tmp_path, content):
    folder = tmp_path / "uploads"
    save_uploads(folder, [("20.jsonl", content(1)), ("20.jsonl", content(1, 0)), ("40.jsonl", content(0))])
    save_uploads(folder, [("20.jsonl", content(0, 0, 0))])
    catalog = open_catalog([folder], Choices())
    sizes = {tuple(checkpoint): len(catalog.ids_at(checkpoint)) for checkpoint in catalog.checkpoints}
    assert sizes == {("drop-1", 20): 1, ("drop-1", 40): 1, ("drop-2", 20): 2, ("drop-3", 20): 3}


def test_only_uploads_are_removed(tmp_path, content):
    folder = tmp_path / "uploads"
    first, second = save_uploads(folder, [("1.jsonl", content(1)), ("2.jsonl", content(1))])
    remove_uploads(folder, [first, tmp_path / "source.jsonl", first.parent / "../../source.jsonl"])
    assert uploads_in(folder) == [second]
    assert (tmp_path / "source.jsonl").exists()
    remove_uploads(folder, [second, second])
    assert list(folder.iterdir()) == []


def test_a_folder_that_cannot_be_written_gives_a_message(tmp_path, content):
    (tmp_path / "taken").touch()
    with pytest.raises(LensError, match="could not be saved"):
        save_uploads(tmp_path / "taken" / "uploads", [("1.jsonl", content(1))])
