"""Small runs in verl's JSON Lines, for the health signals."""

import json

from rollout_core.analysis.health import diagnose
from rollout_core.analysis.scope import EVERYTHING
from rollout_core.catalog.catalog import open_catalog
from rollout_core.runs.plan import Choices


def write_step(folder, step, rows):
    folder.mkdir(parents=True, exist_ok=True)
    lines = (json.dumps({"input": "q", "output": "a", "score": 0, "step": step} | row) + "\n" for row in rows)
    (folder / f"{step}.jsonl").write_text("".join(lines))


def groups_of(wins, size=4, name="q"):
    """Rows for one group for each count of successes."""
    return [
        {"input": f"{name}{problem}", "score": int(rollout < count)}
        for problem, count in enumerate(wins)
        for rollout in range(size)
    ]


def write_run(folder, *steps):
    """The steps are numbered 0, 10, 20, …"""
    for number, rows in enumerate(steps):
        write_step(folder, 10 * number, rows)
    return folder


def catalog_of(path, **choices):
    return open_catalog([path], Choices(**choices))


def diagnosis_of(path, **choices):
    return diagnose(catalog_of(path, **choices), EVERYTHING)


def levels(diagnosis):
    """Each signal's values, by checkpoint."""
    return {
        signal.key: [point.estimate.value for point in curve.points] for signal, curve in diagnosis.curves
    }
