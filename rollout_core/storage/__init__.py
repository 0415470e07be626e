"""Where dumps lie. Every listing and every read of a results folder goes through a `Store`."""

from rollout_core.storage.local import LOCAL
from rollout_core.storage.store import ChangedError, FileStatus, Store, StoredPath, cause_of

__all__ = ["LOCAL", "ChangedError", "FileStatus", "Store", "StoredPath", "cause_of"]
