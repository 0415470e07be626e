import subprocess
import sys
from pathlib import Path

import pytest

from rollout_core.dataproto import read_batch
from tests.dataproto.samples import sample_files

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Decode bytes, through a file of their own."""

    def run(data):
        path = tmp_path_factory.mktemp("dump") / "dump.pkl"
        path.write_bytes(data)
        return read_batch(path)

    return run


@pytest.fixture(scope="session")
def samples():
    return sample_files()


@pytest.fixture(scope="session")
def python():
    """Run a script in a new process and return what it prints."""

    def run(script, *arguments):
        command = [sys.executable, "-c", script, *map(str, arguments)]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
