"""Episodes per second under the `random` policy, on one core, without set-up, as `probe` plays them."""

import time

from rollout_core.cli.output import print_table
from rollout_core.envs.protocol import EnvSpec
from rollout_core.envs.registry import load_registry
from rollout_core.probe.batch import run_probe
from rollout_core.probe.plan import Probe
from rollout_core.probe.record import levels_within
from rollout_core.probe.runner import build

LEVELS = (0, 3, 6, 10)
EPISODES = 1000


def episodes_per_second(spec: EnvSpec, difficulty: int) -> float:
    env = build(spec)
    # One episode first, so that whatever an environment builds on first use counts as set-up.
    list(run_probe(Probe(spec, difficulty, "random", 1, EPISODES), env=env))
    records = run_probe(Probe(spec, difficulty, "random", EPISODES, 0, with_goals=False), env=env)
    started = time.process_time()
    finished = sum(record.error is None for record in records)
    return finished / (time.process_time() - started)


def main() -> None:
    print(f"Random episodes per second of processor time, over {EPISODES:,} episodes\n")
    print_table(
        ["env", *(f"d={level}" for level in LEVELS)],
        (
            [spec.id, *(f"{episodes_per_second(spec, level):,.0f}" for level in levels_within(spec, LEVELS))]
            for spec in load_registry().specs.values()
        ),
    )


if __name__ == "__main__":
    main()
