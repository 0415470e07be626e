"""Writing probes as JSON Lines. docs/environments.md describes the format; `readers.probe` reads it."""

import itertools
import json
import os
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rollout_core.episode import Message
from rollout_core.errors import LensError
from rollout_core.formats.probe import VERSION, VERSION_KEY
from rollout_core.probe.record import Record


def to_row(record: Record) -> dict[str, Any]:
    return {
        VERSION_KEY: VERSION,
        **record.problem._asdict(),
        "policy": record.policy,
        "rollout": record.rollout,
        "success": record.success,
        "reward": record.reward,
        "parts": {name: round(value, 12) for name, value in record.parts.items()},
        "reason": record.reason,
        "error": record.error,
        "refused_action": record.refused_action,
        "goal": record.goal,
        "opening": _messages(record.opening),
        "turns": [
            {
                "action": action,
                "tool_calls": [{"name": name, "arguments": text} for name, text in result.tool_calls],
                "valid": result.valid,
                "reward": result.reward,
                "messages": _messages(result.messages),
            }
            for action, result, _ in record.turns
        ],
    }


def save(records: Iterable[Record], folder: Path, name: str) -> Path:
    """Write `<name>.jsonl` whole or not at all, as `<name>-2.jsonl` and so on where that exists."""
    draft = folder / f".{uuid.uuid4().hex}.tmp"
    with _writing_in(folder):
        try:
            with draft.open("w", encoding="ascii", newline="\n") as file:
                for record in records:
                    print(json.dumps(to_row(record), separators=(",", ":"), default=float), file=file)
            return _publish(draft, file_name(name))
        finally:
            draft.unlink(missing_ok=True)


def file_name(text: str) -> str:
    return re.sub(r"[^\w.+=-]+", "-", text).strip(".-")[:120] or "probe"


def probe_name(records: Sequence[Record]) -> str:
    """Such as `PD-d3-random`."""
    envs = list(dict.fromkeys(record.problem.env.rpartition("/")[2] for record in records))
    levels = sorted({record.problem.difficulty for record in records})
    where = "+".join(envs) if len(envs) <= 4 else f"{len(envs)}envs"
    span = f"d{levels[0]}" + (f"to{levels[-1]}" if len(levels) > 1 else "")
    return f"{where}-{span}-{records[0].policy}"


def check_writable(folder: Path) -> None:
    """So that hours of a model's episodes are not played for a folder that cannot take them."""
    with _writing_in(folder):
        tempfile.TemporaryFile(dir=folder, prefix=".").close()


@contextmanager
def _writing_in(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise LensError(f"cannot save the probe in {folder}: {error.strerror or error}") from error


def _publish(draft: Path, stem: str) -> Path:
    copies = itertools.count(2)
    path = draft.with_name(f"{stem}.jsonl")
    while not _claim(draft, path):
        path = draft.with_name(f"{stem}-{next(copies)}.jsonl")
    return path


def _claim(draft: Path, path: Path) -> bool:
    try:
        # Unlike a rename, a link refuses to replace a file that another probe has just written.
        os.link(draft, path)
    except FileExistsError:
        return False
    except OSError:
        # Some file systems have no links.
        if path.exists():
            return False
        draft.rename(path)
    return True


def _messages(messages: Sequence[Message]) -> list[dict[str, str]]:
    return [{"role": message.role, "content": message.content} for message in messages]
