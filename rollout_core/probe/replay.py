"""Playing saved actions again, to check that they still give the saved episode."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rollout_core.envs.protocol import Environment, EnvSpec
from rollout_core.errors import ReadError
from rollout_core.formats.probe import VERSION_KEY, check_version
from rollout_core.probe.record import Problem
from rollout_core.probe.runner import Playthrough, build
from rollout_core.probe.saved import to_row

Row = Mapping[str, Any]


class Mismatch(NamedTuple):
    env_id: str
    difficulty: int
    seed: int
    detail: str


def saved_rows(path: Path) -> Iterator[Row]:
    """The episodes of a saved probe, or of every one beneath a folder."""
    for file in sorted(path.rglob("*.jsonl")) if path.is_dir() else [path]:
        try:
            with file.open("rb") as lines:
                if f'"{VERSION_KEY}"'.encode() in lines.readline():
                    lines.seek(0)
                    yield from (_parse(line, file, n) for n, line in enumerate(lines, 1) if line.strip())
        except OSError as error:
            raise ReadError(f"cannot read {file}: {error.strerror}") from error


def replay(rows: Iterable[Row], specs: Mapping[str, EnvSpec]) -> Iterator[Mismatch | None]:
    """For each row, how it differs now, or None where it is the same."""
    versions = {(spec.id, each.version): each for spec in specs.values() for each in (*spec.earlier, spec)}
    instance = cache(lambda env_id, version: build(versions[env_id, version]))
    for row in rows:
        spec = specs.get(row["env"])
        if spec is None:
            detail: str | None = "the environment is not loaded: name it with --envs"
        elif (spec.id, row["env_version"]) not in versions:
            detail = f"it was played in version {row['env_version']}, and this is version {spec.version}"
        else:
            detail = difference(row, instance(spec.id, row["env_version"]))
        yield Mismatch(row["env"], row["difficulty"], row["seed"], detail) if detail else None


def difference(saved: Row, env: Environment) -> str | None:
    """The first thing that comes out otherwise when the saved actions are played in `env`."""
    episode = Playthrough(env, Problem(*(saved[name] for name in Problem._fields)), saved["policy"])
    actions = [turn["action"] for turn in saved["turns"]]
    if saved["refused_action"] is not None:
        actions.append(saved["refused_action"])
    episode.take_turns(actions)
    # A policy that failed left its episode unfinished, which says nothing about the environment.
    interrupted = not episode.over
    if interrupted:
        episode.record.error = "unfinished"
    fresh = to_row(episode.record)
    if fresh["error"] and not interrupted and not saved["error"]:
        return f"it now ends in an error: {fresh['error']}"
    if fresh["opening"] != saved["opening"]:
        return "the opening messages differ"
    for number, (before, now) in enumerate(zip(saved["turns"], fresh["turns"], strict=False), 1):
        if before["reward"] != now["reward"]:
            return f"the reward of turn {number} was {before['reward']} and is now {now['reward']}"
        if before != now:
            return f"the reply to turn {number} differs"
    if len(fresh["turns"]) != len(saved["turns"]) or (interrupted and not saved["error"]):
        return "it ends at another turn"
    for key in ("reward", "success", "reason", "parts"):
        if fresh[key] != saved[key]:
            return f"{key} was {saved[key]} and is now {fresh[key]}"
    return None


def _parse(line: bytes, file: Path, number: int) -> Row:
    kinds = {"env": str, "env_version": int, "difficulty": int, "seed": int, "axes": dict, "policy": str}
    outcome = {"opening", "refused_action", "error", "reward", "success", "reason", "parts"}
    try:
        row: Row = json.loads(line)
        check_version(row)
        whole = (
            all(isinstance(row[key], kind) for key, kind in kinds.items())
            and outcome <= row.keys()
            and all(isinstance(turn["action"], str) and "reward" in turn for turn in row["turns"])
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        whole = False
    if not whole:
        raise ReadError(f"line {number} of {file} is not a whole saved episode")
    return row
