"""Playing saved actions again, to check that they still give the saved episode."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rollout_core.envs.protocol import Environment, EnvSpec
from rollout_core.envs.registry import versions_of
from rollout_core.errors import ReadError
from rollout_core.formats.probe import VERSION_KEY
from rollout_core.probe.rows import SavedRow, parse_line, problem_of, to_row
from rollout_core.probe.runner import Playthrough, opened


class Mismatch(NamedTuple):
    env_id: str
    difficulty: int
    seed: int
    detail: str


def saved_rows(path: Path) -> Iterator[SavedRow]:
    """The episodes of a saved probe, or of every one beneath a folder."""
    for file in sorted(path.rglob("*.jsonl")) if path.is_dir() else [path]:
        try:
            with file.open("rb") as lines:
                if f'"{VERSION_KEY}"'.encode() in lines.readline():
                    lines.seek(0)
                    yield from (parse_line(line, file, n) for n, line in enumerate(lines, 1) if line.strip())
        except OSError as error:
            raise ReadError(f"cannot read {file}: {error.strerror}") from error


def replay(rows: Iterable[SavedRow], specs: Mapping[str, EnvSpec]) -> Iterator[Mismatch | None]:
    """For each row, how it differs now, or None where it is the same."""
    versions = versions_of(specs.values())
    with ExitStack() as instances:
        instance = cache(lambda key: instances.enter_context(opened(versions[key])))
        for row in rows:
            spec, key = specs.get(row["env"]), (row["env"], row["env_version"])
            if spec is None:
                detail: str | None = "the environment is not loaded: name it with --envs"
            elif key not in versions:
                detail = f"it was played in version {row['env_version']}, and this is version {spec.version}"
            else:
                detail = difference(row, instance(key))
            yield Mismatch(row["env"], row["difficulty"], row["seed"], detail) if detail else None


def difference(saved: SavedRow, env: Environment) -> str | None:
    """The first thing that comes out otherwise when the saved actions are played in `env`."""
    episode = Playthrough(env, problem_of(saved), saved["policy"])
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
        if not _same_turn(before, now, saved[VERSION_KEY]):
            return f"the reply to turn {number} differs"
    if len(fresh["turns"]) != len(saved["turns"]) or (interrupted and not saved["error"]):
        return "it ends at another turn"
    for key in ("reward", "success", "reason", "parts"):
        if fresh[key] != saved[key]:
            return f"{key} was {saved[key]} and is now {fresh[key]}"
    return None


def _same_turn(before: SavedRow, now: SavedRow, format_version: int) -> bool:
    if all(before.get(key) == value for key, value in now.items()):
        return True
    # The release that wrote version 1 left the keys of ShopRLVE's tool results in the order of a set.
    return format_version == 1 and _with_json_read(before) == _with_json_read(now)


def _with_json_read(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_json_read(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_with_json_read, value))
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
