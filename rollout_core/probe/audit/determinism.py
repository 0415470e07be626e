"""Episodes that differ for the same seed: within this process, or in another."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from rollout_core.errors import LensError
from rollout_core.probe.audit.subject import Finding, Subject, finding
from rollout_core.probe.record import Record
from rollout_core.probe.replay import difference
from rollout_core.probe.runner import build
from rollout_core.probe.saved import save, to_row

_EVERY = 4  # of the ordinary episodes, one in this many is played again


def witnesses(subject: Subject) -> list[Record]:
    """In reverse, so that each is replayed after other episodes than those it first followed."""
    return [record for record in subject.ordinary_episodes() if not record.error][::-_EVERY]


def check_determinism(subject: Subject) -> Iterator[Finding]:
    env, records = build(subject.spec), witnesses(subject)
    details = [difference(to_row(record), env) for record in records]
    yield from _findings(records, details, "when played again")


def check_other_process(records: Sequence[Record], sources: Sequence[str]) -> Iterator[Finding]:
    """Python orders a set of strings otherwise in each process, which no test within one can show."""
    if not records:
        return
    settings = {
        "PYTHONHASHSEED": "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1",
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
    }
    with tempfile.TemporaryDirectory() as folder:
        probe, answer = save(records, Path(folder), "audit"), Path(folder, "details.json")
        child = subprocess.run(
            [sys.executable, "-P", "-m", "rollout_core.probe.audit.child", probe, answer, *sources],
            env=os.environ | settings,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if child.returncode:
            cause = child.stderr.strip().rpartition("\n")[2]
            raise LensError(f"the audit could not replay episodes in a second process: {cause}")
        details = json.loads(answer.read_text())
    for env_id in dict.fromkeys(record.problem.env for record in records):
        own = [position for position, record in enumerate(records) if record.problem.env == env_id]
        yield from _findings(
            [records[position] for position in own],
            [details[position] for position in own],
            "in a process with another PYTHONHASHSEED",
        )


def _findings(records: Sequence[Record], details: Sequence[str | None], where: str) -> Iterator[Finding]:
    changed = [record for record, detail in zip(records, details, strict=True) if detail]
    if changed:
        first = next(filter(None, details))
        detail = f"{len(changed)} of {len(records)} episodes differ for the same seed {where}: {first}"
        yield finding("nondeterministic", detail, changed)
