"""The built-in formats' versions and rules about paths, kept in the cache so that a warm run imports none."""

import contextlib
import functools
import json
import os
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from rollout_core.formats.format import EpisodeFiles, SideFile, UnreadFile
from rollout_core.formats.registry import SHARED_VERSION, built_in_formats
from rollout_core.paths import cache_folder


class Manifest(NamedTuple):
    versions: tuple[str, ...]
    hidden_folders: tuple[str, ...]
    consults: tuple[SideFile, ...]
    ignores: tuple[SideFile, ...]
    episode_files: tuple[EpisodeFiles, ...]
    unread: tuple[UnreadFile, ...]


@functools.cache
def built_in_manifest() -> Manifest:
    path, stamp = cache_folder() / "formats.json", _source_stamp()
    with contextlib.suppress(OSError, ValueError, TypeError):
        saved_stamp, *parts = json.loads(
            path.read_bytes(), object_hook=lambda head: head["bytes"].encode("latin-1")
        )
        if saved_stamp == stamp:
            return _restored(*parts)
    manifest = _collected()
    with contextlib.suppress(OSError):
        _save(path, json.dumps([stamp, *manifest], default=lambda head: {"bytes": head.decode("latin-1")}))
    return manifest


def _collected() -> Manifest:
    formats = sorted(built_in_formats(), key=lambda format: (-format.priority, format.name))
    return Manifest(
        (str(SHARED_VERSION), *(f"{format.name} {format.version}" for format in formats)),
        tuple(name for format in formats for name in format.hidden_folders),
        tuple(rule for format in formats for rule in format.consults),
        tuple(rule for format in formats for rule in format.ignores),
        tuple(rule for format in formats for rule in format.episode_files),
        tuple(rule for format in formats for rule in format.unread),
    )


def _restored(
    versions: Any, hidden: Any, consults: Any, ignores: Any, episode_files: Any, unread: Any
) -> Manifest:
    return Manifest(
        tuple(versions),
        tuple(hidden),
        tuple(SideFile(*rule) for rule in consults),
        tuple(SideFile(*rule) for rule in ignores),
        tuple(EpisodeFiles(*rule) for rule in episode_files),
        tuple(UnreadFile(*rule) for rule in unread),
    )


def _source_stamp() -> str:
    """Differs for every installation, upgrade and edit of this package's modules."""
    folder = Path(__file__).parent
    with os.scandir(folder) as entries:
        files = sorted((entry.name, entry.stat()) for entry in entries if entry.is_file())
    return ascii([str(folder), *((name, status.st_size, status.st_ctime_ns) for name, status in files)])


def _save(path: Path, text: str) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        (partial := Path(folder) / path.name).write_text(text)
        partial.replace(path)
