"""Ray probes outside addresses, so it runs in a network namespace that has only loopback."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.dumps import sample_dumps, write_lines, write_scores
from tests.support.object_store import environment

# With a PID namespace too, so that none of Ray's processes outlives the script.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
ONLY_LOOPBACK = """
set -eu
test "$(ip -o link | cut -d' ' -f2)" = lo:
ip link set lo up
"""
PLUGIN = '''
import os, pathlib, signal
from rollout_core import Episode, Message
from rollout_core.formats.row_format import RowFormat

def to_episode(row):
    """Kills the first worker that comes here."""
    with open(row["visits"], "a") as visits:
        print(os.environ.get("NODE"), file=visits)
    if len(pathlib.Path(row["visits"]).read_text().split()) == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    return Episode(messages=[Message("assistant", "done")], score=1.0)

DEADLY = RowFormat("deadly", lambda row: "visits" in row, to_episode)
'''


@pytest.fixture
def isolated(tmp_path, monkeypatch):
    """Runs a shell script in `tmp_path`."""
    if not importlib.util.find_spec("ray") or not (shutil.which("unshare") and shutil.which("ip")):
        pytest.skip("it needs ray, unshare and ip")
    if subprocess.run([*ISOLATED, "sh", "-c", ONLY_LOOPBACK], capture_output=True).returncode:
        pytest.skip("no network namespace can be made here")
    monkeypatch.setenv("ROLLOUT_LENS_CACHE", str(tmp_path / "cache"))
    with tempfile.TemporaryDirectory() as short:  # Ray's sockets lie there, and their paths have a limit
        variables = os.environ | environment("http://127.0.0.1:1")
        variables |= {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(Path(__file__).parents[2]),
            "RAY_TMPDIR": short,
            "RAY_USAGE_STATS_ENABLED": "0",
            "HOME": short,
        }

        def run(script):
            done = subprocess.run(
                [*ISOLATED, "sh", "-c", ONLY_LOOPBACK + script],
                env={name: value for name, value in variables.items() if value is not None},
                cwd=tmp_path,
                capture_output=True,
                text=True,
                timeout=600,
            )
            assert done.returncode == 0, done.stderr
            return done

        yield run


def entries_in(cache):
    return {path.name: path.read_bytes() for path in (cache / "index").iterdir()}


def test_a_cluster_gives_the_local_entries_though_a_worker_is_killed(isolated, tmp_path):
    for folder in ("results/samples", "results/private", "plugins"):
        (tmp_path / folder).mkdir(parents=True)
    sample_dumps(tmp_path / "results/samples")
    write_scores(tmp_path / "results/private/1.jsonl", [1, 0])
    write_lines(tmp_path / "results/deadly/1.jsonl", [{"visits": str(tmp_path / "visits")}])
    (tmp_path / "plugins/deadly.py").write_text(PLUGIN)
    # The cluster has a cache folder of its own, and other data than the driver in results/private.
    done = isolated("""
        export RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 RAY_AUTH_MODE=token RAY_AUTH_TOKEN=dummy
        NODE=worker PYTHONPATH=$PWD/plugins ROLLOUT_LENS_CACHE=$PWD/workers-cache unshare --mount sh -ec '
            mount -t tmpfs none results/private
            head -1 results/deadly/1.jsonl > results/private/1.jsonl
            ray start --head --port 6379 --num-cpus 1 --include-dashboard false --disable-usage-stats \
                --object-store-memory 100000000' > started 2>&1 || { cat started >&2; exit 1; }
        export NODE=driver PYTHONPATH=$PYTHONPATH:$PWD/plugins
        index="python -m rollout_core index results --text --formats deadly:DEADLY"
        $index --ray 127.0.0.1:6379
        cp visits visits-under-ray
        ROLLOUT_LENS_CACHE=$PWD/local-cache $index
    """)
    by_ray, by_this_machine = done.stdout.splitlines()
    assert by_ray == by_this_machine
    assert entries_in(tmp_path / "cache") == entries_in(tmp_path / "local-cache")
    assert (tmp_path / "visits-under-ray").read_text().split() == ["worker"] * 3  # killed, scalars, text
    assert not (tmp_path / "workers-cache/index").exists()
    assert done.stderr.count("some files were read on this machine") == 1


def test_a_local_cluster_is_started_and_stopped_and_a_wrong_address_is_named(isolated, tmp_path, cli):
    write_scores(tmp_path / "results/1.jsonl", [1, 0, 0, 0])
    done = isolated("""
        python -m rollout_core index results --ray local
        cat /proc/[0-9]*/comm > processes 2> /dev/null || true
        python -m rollout_core index results --ray 127.0.0.1:6379 2> refused || echo $?
    """)
    assert (done.stdout, done.stderr) == ("Indexed 4 episodes in 1 dump of 1 run.\n1\n", "")
    assert not {"raylet", "gcs_server"} & set((tmp_path / "processes").read_text().split())
    assert "no Ray cluster answers at 127.0.0.1:6379" in (tmp_path / "refused").read_text()
    stored = entries_in(tmp_path / "cache")
    assert cli("summary", tmp_path / "results", "--json").json[0]["success_rate"] == 0.25
    assert entries_in(tmp_path / "cache") == stored


def test_without_the_extra_or_a_port(tmp_path, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    assert "pip install 'rollout-lens[ray]'" in cli("index", tmp_path, "--ray", "local").err
    assert "--ray takes HOST:PORT" in cli("index", tmp_path, "--ray", "head-node").err
