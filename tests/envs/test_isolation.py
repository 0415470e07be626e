import threading
import time
from dataclasses import replace

import pytest

from rollout_core.envs.isolation.process import HangError, Interrupted, stopped_by
from rollout_core.envs.isolation.remote import load_isolated
from rollout_core.envs.registry import BUILT_IN, load_registry
from rollout_core.errors import UsageError
from rollout_core.probe.audit.checks import audit
from rollout_core.probe.batch import run_probe, run_probes
from rollout_core.probe.plan import Probe
from rollout_core.probe.record import pose
from rollout_core.probe.rows import to_row
from rollout_core.probe.runner import Playthrough, build
from tests.support import toy_envs
from tests.support.unruly_envs import SOURCE

LIMIT = 3  # seconds; far above what a sound step takes on a busy machine
EDITABLE = """
from tests.support.toy_envs import Sound, spec_of

class Own(Sound):
    def question(self):
        return "{greeting} " + super().question()

SPEC = spec_of(Own, max_difficulty=0, policies={{"heuristic": lambda messages, rng: str(rng.random())}})
"""


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setenv("UNRULY_LOG", str(tmp_path / "log"))
    (tmp_path / "log").touch()
    return lambda: (tmp_path / "log").read_text().split()


@pytest.fixture
def editable(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    return lambda greeting: (tmp_path / "editable.py").write_text(EDITABLE.format(greeting=greeting))


def test_a_hang_or_a_death_is_one_episode_s_error(cli, log):
    envs = ("--envs", SOURCE, "--env", "HangsOnSeed43,DiesOnSeed43", "--step-timeout", LIMIT)
    hung, died = cli("probe", *envs, "--policy", "oracle", "--episodes", 3, "--json").json
    assert hung["rewards"] == died["rewards"] == [1, None, 1]
    assert f"step: HangsOnSeed43, seed 43, gave no answer within {LIMIT} s" in hung["errors"][0]["error"]
    assert died["errors"] == [{"seed": 43, "error": "step: its process ended with status 7"}]
    assert log().count("closed") == log().count("made") - 1  # all but the one that died


def test_an_episode_outlives_the_hang_of_another_in_its_process():
    spec = load_isolated([SOURCE], LIMIT).one("TwoTurns")
    sound, hanging = (Playthrough(build(spec), pose(spec, 0, seed), "model") for seed in (42, 43))
    sound.take_turns(["wait"])
    hanging.take_turns(["1"])
    sound.take_turn(sound.env.oracle)
    assert (sound.record.success, hanging.record.hung) == (True, True)


def test_a_stop_breaks_off_a_hanging_step(log):
    spec, stop = load_isolated([SOURCE], 3600).one("HangsOnSeed43"), threading.Event()

    def stop_when_hanging():
        while "hanging" not in log():
            time.sleep(0.05)
        stop.set()

    threading.Thread(target=stop_when_hanging, daemon=True).start()
    with stopped_by(stop), pytest.raises(Interrupted):
        list(run_probe(Probe(spec, 0, "oracle", 3, 42)))


class AlwaysHangs(toy_envs.Sound):
    def step(self, action):
        raise HangError("no answer")


def test_what_keeps_hanging_is_given_up():
    spec = toy_envs.spec_of(AlwaysHangs)
    records = run_probes([Probe(spec, level, "random", 50, 0) for level in (0, 1)])
    assert [record.problem.difficulty for record in records] == [0, 0, 0, 1]
    (finding,) = [finding for step in audit([spec], 42) for finding in step.findings]
    assert (finding.check, finding.seeds, "AlwaysHangs, seed 42" in finding.detail) == ("hang", [42], True)


def test_a_worker_gives_the_same_episodes_and_built_ins_need_none(editable):
    editable("Hello")
    remote, local = load_isolated(["editable:SPEC"], 60), load_registry(["editable:SPEC"])
    for policy in ("heuristic", "oracle", "constant"):
        probes = (Probe(registry.one("Own"), 0, policy, 3, 0) for registry in (remote, local))
        one, other = (list(map(to_row, run_probe(probe))) for probe in probes)
        assert one == other
    assert remote.one("PD") is BUILT_IN["PD"]


def test_an_edit_is_noticed_and_is_no_nondeterminism(editable):
    editable("Hello")
    registry = load_isolated(["editable:SPEC"], 60)
    assert registry.edited() == []
    editable("Good morning")
    assert registry.edited() == ["editable.py"]
    steps = audit(
        [replace(registry.one("Own"), axes=[replace(toy_envs.TERMS, bounds=None)])], 0, registry.sources
    )
    assert [finding for step in steps for finding in step.findings] == []


def test_a_module_that_exits_while_it_loads_is_one_line(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "leaving.py").write_text("import os\nos._exit(3)")
    with pytest.raises(UsageError, match="ended with status 3"):
        load_isolated(["leaving:SPEC"], 60)
