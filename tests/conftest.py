import gc
import json
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest

from rollout_core.cli.main import main
from rollout_core.garbage import collect_seldom

CORPUS = Path(__file__).resolve().parents[2] / "shared" / "corpus"


def pytest_configure():
    """A shell's `&` starts us with Ctrl-C ignored, which the tests that send it would inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    """Walking the test modules, torch and the rest would slow every collection of garbage."""
    gc.freeze()
    collect_seldom()


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keep every test, and every process it starts, out of the user's own cache and saved probes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROLLOUT_LENS_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("ROLLOUT_LENS_DATA", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(autouse=True)
def empty_store(tmp_path_factory):
    """Saved probes, labels and scans show on every page, so each test has its own."""
    folder = tmp_path_factory.mktemp("store")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROLLOUT_LENS_DATA", str(folder))
        yield folder / "annotations.sqlite"


@pytest.fixture(scope="session")
def corpus():
    if not CORPUS.is_dir():
        pytest.skip("the corpus of files written by real tools is not beside this checkout")
    return CORPUS


@pytest.fixture(scope="session")
def written_demo(tmp_path_factory):
    """Shared, so read-only."""
    from rollout_core.probe.demo import write_demo

    folder = tmp_path_factory.mktemp("demo")
    write_demo(folder)
    return folder


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: `cli("summary", path, "--json").json`."""

    def run(*words):
        capsys.readouterr()
        status = main([str(word) for word in words])
        return Outcome(status, *capsys.readouterr())

    return run
