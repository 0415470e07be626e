"""The folders that were opened from the sidebar, remembered so that their links outlive the server.

A link holds a token and never a path, so no link can open what nobody has opened on this machine.
"""

import contextlib
import os
import re
from pathlib import Path

from rollout_core.errors import UsageError
from rollout_core.index.discovery import Root, roots_of
from rollout_core.paths import cache_folder
from rollout_core.values import digest

_TOKEN = re.compile(r"([0-9a-f]{16})(?:-(.*))?", re.DOTALL)  # a hash of the path, then the folder's name


class OpenedFolders:
    def __init__(self) -> None:
        self._roots: dict[str, tuple[Root, ...]] = {}

    def open(self, path: str) -> str:
        """Returns its token. Raises `UsageError` for a path that does not exist or is a URL."""
        if "://" in path:
            raise UsageError("a URL can be opened only at launch, as in: rollout-lens serve URL")
        roots = roots_of([path])
        folder = roots[0].path
        hashed = digest(str(folder))
        self._roots[hashed] = roots
        with contextlib.suppress(OSError):
            _record(hashed).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            _record(hashed).write_bytes(os.fsencode(folder))
        return f"{hashed}-{folder.name.encode(errors='replace').decode()}"

    def roots(self, token: str) -> tuple[Root, ...] | None:
        hashed = hash_in(token)
        if hashed and hashed not in self._roots:
            with contextlib.suppress(OSError, UsageError):
                self._roots[hashed] = roots_of([os.fsdecode(_record(hashed).read_bytes())])
        return self._roots.get(hashed)


def hash_in(token: str) -> str:
    match = _TOKEN.fullmatch(token)
    return match[1] if match else ""


def name_in(token: str) -> str | None:
    match = _TOKEN.fullmatch(token)
    return match[2] if match else None


def _record(hashed: str) -> Path:
    return cache_folder() / "folders" / hashed
