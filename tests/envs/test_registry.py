import re
import subprocess
import sys
from pathlib import Path

import pytest

from rollout_core.envs.registry import load_registry
from rollout_core.errors import UsageError
from tests.support.toy_envs import SOURCE, Sound, spec_of

TAKEN = spec_of(Sound, id="PD")
SHOP = ["PD", "SUB", "CART", "RETURN", "STATUS", "POLICY", "BUNDLE", "JOURNEY"]


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        ("pd", ["PD"]),
        ("c4", SHOP[:4]),
        ("Sokoban, C2,PD", ["Sokoban", *SHOP[:2]]),
        ("all", [*SHOP, "Sokoban"]),
    ],
)
def test_selecting(names, ids):
    assert [spec.id for spec in load_registry().select(names)] == ids


@pytest.mark.parametrize(
    ("name", "advice"), [("sokban", "did you mean Sokoban"), ("zzz", "choose from PD"), ("C4", "several")]
)
def test_a_wrong_name_gets_advice(name, advice):
    with pytest.raises(UsageError, match=advice):
        load_registry().one(name)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("guess", "module:attribute"),
        ("no_such_module:SPEC", "No module named"),
        ("math:pi", "must be an EnvSpec"),
        (f"{__name__}:TAKEN", "PD is already taken"),
    ],
)
def test_a_wrong_source_is_refused(source, cause):
    with pytest.raises(UsageError, match=cause):
        load_registry([source])


def test_plug_ins_are_added_and_a_broken_one_stops_nothing(tmp_path, monkeypatch):
    package = tmp_path / "toys-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: toys\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        f"[rollout_lens.environments]\nbad = gone:SPEC\ngood = {SOURCE}\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    registry = load_registry()
    assert "Sound" in registry.specs
    assert ["plug-in bad" in fault for fault in registry.faults] == [True]


def test_the_example_in_the_docs_passes_its_own_audit(tmp_path):
    docs = (Path(__file__).parents[2] / "docs" / "environments.md").read_text()
    (code,) = re.findall(r"```python\n(.*?)```", docs, re.DOTALL)
    (command,) = re.findall(r"^rollout-lens (audit --envs .*)", docs, re.MULTILINE)
    (tmp_path / "guess.py").write_text(code)
    audit = subprocess.run(
        [sys.executable, "-P", "-m", "rollout_core", *command.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (audit.stdout.splitlines()[:2], audit.stderr) == (["No findings in 1 environment.", "Tried:"], "")
    assert "repeats the prompt" in audit.stdout
    assert len(code.splitlines()) <= 30
