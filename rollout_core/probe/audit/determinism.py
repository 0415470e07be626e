"""Episodes that differ for the same seed: within one process, or in another."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from rollout_core.envs.isolation.pool import WorkerPool
from rollout_core.envs.isolation.remote import specs_in
from rollout_core.envs.protocol import EnvSpec
from rollout_core.probe.audit.subject import AuditFinding, AuditSubject, finding
from rollout_core.probe.record import Record
from rollout_core.probe.replay import difference, replay
from rollout_core.probe.rows import to_row
from rollout_core.probe.runner import Playthrough, opened

_EVERY = 4  # of the ordinary episodes, one in this many is played again


def witnesses(subject: AuditSubject) -> list[Record]:
    """In reverse, so that each is replayed after other episodes than those it first followed."""
    return [record for record in subject.ordinary_episodes() if record.ended][::-_EVERY]


def check_determinism(subject: AuditSubject) -> Iterator[AuditFinding]:
    records = witnesses(subject)
    with opened(subject.spec) as env:
        details = [difference(to_row(record), env) for record in records]
    subject.trials.n_played += len(records)
    yield from _findings(records, details, "when played again")


def check_other_process(
    records: Sequence[Record], sources: Sequence[str], step_timeout: float
) -> Iterator[AuditFinding]:
    """Python orders a set of strings otherwise in each process, which no test within one can show."""
    if not records:
        return
    one, other = (3, 4) if os.environ.get("PYTHONHASHSEED") in ("1", "2") else (1, 2)
    with _loaded_anew(sources, step_timeout, one) as specs:
        details = _differences(records, specs)
        suspects = {record.problem.env for record, detail in zip(records, details, strict=True) if detail}
        # The environment or its data may have been edited meanwhile, so two new processes have the last word.
        fresh = {env_id: _played_again(records, specs[env_id]) for env_id in specs if env_id in suspects}
    if fresh:
        with _loaded_anew(sources, step_timeout, other) as specs:
            for own in fresh.values():
                yield from _findings(
                    own, _differences(own, specs), "in a process with another PYTHONHASHSEED"
                )


@contextmanager
def _loaded_anew(
    sources: Sequence[str], step_timeout: float, hash_seed: int
) -> Iterator[Mapping[str, EnvSpec]]:
    pool = WorkerPool(sources, step_timeout, hash_seed)
    try:
        yield specs_in(pool)
    finally:
        pool.close()


def _differences(records: Sequence[Record], specs: Mapping[str, EnvSpec]) -> list[str | None]:
    return [mismatch.detail if mismatch else None for mismatch in replay(map(to_row, records), specs)]


def _played_again(records: Sequence[Record], spec: EnvSpec) -> list[Record]:
    again = []
    with opened(spec) as env:
        for record in records:
            if record.problem.env == spec.id:
                episode = Playthrough(env, record.problem._replace(env_version=spec.version), record.policy)
                episode.take_turns(record.actions)
                if not episode.over:
                    episode.record.error = "unfinished"
                again.append(episode.record)
    return again


def _findings(records: Sequence[Record], details: Sequence[str | None], where: str) -> Iterator[AuditFinding]:
    changed = [record for record, detail in zip(records, details, strict=True) if detail]
    if changed:
        first = next(filter(None, details))
        detail = f"{len(changed)} of {len(records)} episodes differ for the same seed {where}: {first}"
        yield finding("nondeterministic", detail, changed)
