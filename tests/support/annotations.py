"""A store of labels and scans that belongs to one test."""

import pytest


@pytest.fixture(autouse=True)
def empty_store(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("store")
    monkeypatch.setenv("ROLLOUT_LENS_DATA", str(folder))
    return folder / "annotations.sqlite"
