import pytest

from rollout_core.envs.registry import load_registry


@pytest.fixture
def without_workers(monkeypatch):
    """Commands load `--envs` in this process, where a test can patch them."""
    monkeypatch.setattr(
        "rollout_core.envs.isolation.remote.load_isolated", lambda sources, limit: load_registry(sources)
    )
