"""Where dumps lie. Every listing and every read of a results folder goes through a `Store`."""

from rollout_core.storage.answers import kept_for_remote_files, kept_in_cache
from rollout_core.storage.local import LOCAL
from rollout_core.storage.locating import existing
from rollout_core.storage.store import ChangedError, FileStatus, Store, StoredPath, StoreError, cause_of

__all__ = [
    "LOCAL",
    "ChangedError",
    "FileStatus",
    "Store",
    "StoreError",
    "StoredPath",
    "cause_of",
    "existing",
    "kept_for_remote_files",
    "kept_in_cache",
]
