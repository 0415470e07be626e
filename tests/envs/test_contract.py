"""What every built-in environment promises."""

import os
import subprocess
import sys

import pytest

from rollout_core.envs.registry import load_registry
from rollout_core.probe.audit.checks import audit
from rollout_core.probe.batch import run_probe
from rollout_core.probe.plan import Probe
from rollout_core.probe.saved import save

SPECS = list(load_registry().specs.values())
every_env = pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.id)


def play(spec, level, policy, episodes):
    records = list(run_probe(Probe(spec, level, policy, episodes, 42)))
    assert [record.error for record in records] == [None] * episodes
    return records


def wins(spec, level, policy, episodes):
    return sum(record.success for record in play(spec, level, policy, episodes))


@every_env
def test_the_audit_finds_nothing(spec):
    assert [step for step in audit([spec], 42) if step.findings or step.unchecked] == []


@every_env
def test_the_oracle_solves_high_levels_with_well_formed_actions(spec):
    for record in play(spec, 15, "oracle", 5):
        assert record.success is True
        assert record.goal
        assert record.reason
        assert all(turn.result.valid for turn in record.turns)


@every_env
def test_an_empty_answer_never_wins_and_the_heuristic_mostly_does(spec):
    assert wins(spec, 0, "empty", 30) == 0
    assert wins(spec, 0, "heuristic", 30) >= 15


def test_another_process_replays_every_episode(tmp_path):
    cells = [(spec, policy) for spec in SPECS for policy in ("random", "heuristic", "oracle")]
    save([record for spec, policy in cells for record in play(spec, 7, policy, 3)], tmp_path, "all")
    replay = subprocess.run(
        [sys.executable, "-m", "rollout_core", "probe", "--replay", tmp_path],
        env=os.environ | {"PYTHONHASHSEED": "7"},
        capture_output=True,
        text=True,
    )
    assert replay.stdout == "81 of 81 episodes replayed exactly.\n"
