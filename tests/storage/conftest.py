import itertools

import pytest

from rollout_core.formats import file_rules
from rollout_core.index import episode_folders
from rollout_core.storage import remote
from rollout_core.storage.pages import PageCache
from tests.support.object_store import object_store

_BUCKETS = itertools.count()


@pytest.fixture(scope="module")
def _server():
    pytest.importorskip("moto")
    s3fs = pytest.importorskip("s3fs")
    with pytest.MonkeyPatch.context() as patch, object_store(patch) as store:
        s3fs.S3FileSystem.clear_instance_cache()
        yield store
        s3fs.S3FileSystem.clear_instance_cache()


@pytest.fixture
def s3(_server, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ROLLOUT_LENS_CACHE", str(tmp_path_factory.mktemp("cache")))
    _server.requests.clear()
    _server.fault = lambda kind, path, span: None
    return _server


@pytest.fixture
def url():
    return f"s3://bucket-{next(_BUCKETS)}/results"


@pytest.fixture
def new_process(monkeypatch):
    """Forget all that is held in memory."""

    def forget():
        monkeypatch.setattr(remote, "_pages", PageCache())
        monkeypatch.setattr(remote, "_last_seen", {})
        for module in (file_rules, episode_folders):
            for value in vars(module).values():
                if getattr(value, "cache_parameters", dict)().get("maxsize"):
                    value.cache_clear()

    return forget
