"""The two folders that we write to, and the one we import from. Results folders are only ever read."""

import functools
import os
import sys
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """Disposable: everything in it can be made again."""
    return _folder(os.environ.get("ROLLOUT_LENS_CACHE") or _usual_cache_folder())


def data_folder() -> Path:
    """What the user saved."""
    return _folder(os.environ.get("ROLLOUT_LENS_DATA") or platformdirs.user_data_dir("rollout-lens"))


def allow_imports_from_here() -> None:
    """As with `python -m`, a module in the working folder can be named; it never shadows an installed one."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


@functools.lru_cache(maxsize=8)  # it is asked once for each dump
def _folder(name: str) -> Path:
    return Path(name).expanduser().absolute()


@functools.cache
def _usual_cache_folder() -> str:
    return platformdirs.user_cache_dir("rollout-lens")
