"""The files beneath the opened folders that may be dumps."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rollout_core.index.dump_file import DumpFile, Root, Skipped, spelled
from rollout_core.index.walk import Walk
from rollout_core.storage import existing

__all__ = ["DumpFile", "Listing", "Root", "Skipped", "roots_of", "scan"]


@dataclass(frozen=True)
class Listing:
    files: list[DumpFile]
    skipped: list[Skipped]
    logs: list[DumpFile]  # trainers' own, which are never opened as dumps


def roots_of(paths: Iterable[str | os.PathLike[str]]) -> tuple[Root, ...]:
    """One root needs no prefix. Several take as much of the end of their paths as tells them apart."""
    resolved = list(dict.fromkeys(existing(path) for path in paths))
    if len(resolved) == 1:
        return (Root(resolved[0].path, "", resolved[0].store),)
    folders = [item.path if item.status().kind == "folder" else item.path.parent for item in resolved]
    distinct, depth = set(folders), 1
    while len({folder.parts[-depth:] for folder in distinct}) < len(distinct):
        depth += 1
    prefixes = [spelled("/".join(folder.parts[-depth:]).strip("/")) for folder in folders]
    return tuple(
        Root(item.path, prefix if len(distinct) > 1 else "", item.store)
        for item, prefix in zip(resolved, prefixes, strict=True)
    )


def scan(roots: Sequence[Root], *, follow_symlinks: bool = False) -> Listing:
    walk = Walk(roots, follow_symlinks)
    return Listing(walk.files, walk.skipped, walk.logs)
