"""Print the processor seconds of a `random` episode in each environment, without set-up.

It is also run against the first release, so it uses only names that were there.
"""

import json
import statistics
import time

from rollout_core.envs.protocol import EnvSpec
from rollout_core.envs.registry import load_registry
from rollout_core.probe import batch
from rollout_core.probe.record import levels_within
from rollout_core.probe.runner import build

_LEVELS = (0, 3, 6, 10)
_EPISODES = 50


def _seconds(spec: EnvSpec, difficulty: int) -> float:
    env, probe = build(spec), batch.Probe  # type: ignore[attr-defined]
    # One episode first, so that whatever an environment builds on first use counts as set-up.
    list(batch.run_probe(probe(spec, difficulty, "random", 1, _EPISODES), env=env))
    records = batch.run_probe(probe(spec, difficulty, "random", _EPISODES, 0, with_goals=False), env=env)
    started = time.process_time()
    finished = sum(record.error is None for record in records)
    return (time.process_time() - started) / finished


if __name__ == "__main__":
    seconds = {
        name: statistics.mean(_seconds(spec, level) for level in levels_within(spec, _LEVELS))
        for name, spec in load_registry().specs.items()
    }
    print(json.dumps(seconds))
