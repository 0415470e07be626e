"""One walk through the opened folders, which sorts their files into dumps, logs and the rest."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rollout_core.containers.compression import unpacked_name
from rollout_core.formats.file_rules import PathRules, file_rules, is_never_a_dump
from rollout_core.formats.format import EpisodeFiles
from rollout_core.formats.plugins import load_plugins
from rollout_core.index.dump_file import DumpFile, Root, Skipped, signature_of, spelled
from rollout_core.index.episode_folders import episode_files
from rollout_core.index.listings import Listings
from rollout_core.paths import cache_folder
from rollout_core.storage import LOCAL, FileStatus, Store, StoredPath, cause_of

_Statuses = dict[str, FileStatus]

_LOG = re.compile(r"\.(log|out|err)(\.\d+)?$|tfevents|^trainer_state\.json$", re.IGNORECASE)


class _Folder(NamedTuple):
    path: Path
    prefix: str  # `path` as text, with a slash at its end
    relative: str  # likewise, from the root; empty for the root itself

    @classmethod
    def at(cls, path: Path, relative: str) -> "_Folder":
        return cls(path, path.as_posix().rstrip("/") + "/", relative and relative.rstrip("/") + "/")


class _Contents(NamedTuple):
    """A folder's entries, by name."""

    folders: list[str]
    by_rule: dict[str, EpisodeFiles]  # the files that some format calls one episode's
    others: _Statuses  # that may be dumps
    strays: _Statuses  # links, logs and side files


class Walk:
    def __init__(self, roots: Sequence[Root], follow_symlinks: bool) -> None:
        self.files: list[DumpFile] = []
        self.logs: list[DumpFile] = []  # trainers' own, which are never opened as dumps
        self.skipped = [Skipped(name, cause) for name, cause in load_plugins().faults]
        self._roots = roots
        self._follow_symlinks = follow_symlinks
        self._rules = file_rules()
        self._links: list[tuple[Root, Path, str]] = []
        self._seen_in: dict[Store, set[str]] = defaultdict(
            set, {LOCAL: {cache_folder().resolve().as_posix()}}
        )
        self._listings_of: dict[Root, Listings] = {}
        for root in roots:
            self._visit(root)
        # Links come last, so that a file that is also reached directly keeps its own name.
        for root, link, relative in self._links:
            self._follow(root, link, relative)
        self.files = _with_distinct_names(self.files)

    def _enter(self, root: Root) -> None:
        self._root, self._seen, self._listings = root, self._seen_in[root.store], self._listings_of[root]

    def _visit(self, root: Root) -> None:
        self._root = root
        try:
            self._listings_of[root] = Listings(root.store.for_scan(root.path))
            self._enter(root)
            status = self._listings.store.status(root.path)
        except OSError as error:
            not_yet_made = bool(root.prefix) and isinstance(error, FileNotFoundError)
            self._skip(root.path.name, cause_of(error), harmless=not_yet_made)
            return
        if status.kind == "link":
            self._links.append((root, root.path, ""))
        elif status.kind == "folder":
            self._tree(_Folder.at(root.path, ""))
        else:
            if status.kind == "file" and _is_log(root.path.name):
                self.logs.append(self._one_file(root.path, root.path.name, status))
            self._add(root.path, root.path.name, status)

    def _follow(self, root: Root, link: Path, relative: str) -> None:
        self._enter(root)
        is_log = _is_log(link.name)
        try:
            target = root.store.resolve(link)
            status = root.store.status(target)
        except OSError:
            if not is_log:
                self._skip(relative, "a link that leads nowhere")
            return
        opened = [other.path for other in self._roots if other.store == root.store]
        inside = link == root.path or any(map(target.is_relative_to, opened))
        if is_log and status.kind != "folder":
            if status.kind == "file" and self._follow_symlinks and not inside:
                self.logs.append(self._one_file(target, relative, status))
        elif target.as_posix() in self._seen:
            self._skip(relative, "a link to something that is already listed", harmless=True)
        elif not (inside or self._follow_symlinks):
            self._skip(relative, "a link that leads out of the opened folders; --follow-symlinks allows it")
        elif status.kind == "folder":
            self._tree(_Folder.at(target, relative))
        else:
            self._add(target, relative or link.name, status)

    def _tree(self, top: _Folder) -> None:
        pending = [top]
        members: dict[_Folder, _Statuses] = defaultdict(dict)  # of each folder dump, by path
        while pending:
            folder = pending.pop()
            if folder.path.as_posix() in self._seen:
                continue
            self._seen.add(folder.path.as_posix())
            entries = self._visible_entries(folder)
            contents = self._sorted_out(folder, entries)
            if own := [name for name, rule in contents.by_rule.items() if rule.in_subfolders]:
                above = _Folder.at(folder.path.parent, folder.relative[:-1].rpartition("/")[0])
                members[top if folder is top else above] |= {
                    folder.prefix + name: entries[name] for name in own
                }
                continue
            self._note_strays(folder, contents.strays)
            files = contents.others
            for name in contents.by_rule or episode_files(StoredPath(self._root.store, folder.path), files):
                members[folder][folder.prefix + name] = entries[name]
                files.pop(name, None)
            for name, status in files.items():
                self._add(folder.path / name, folder.relative + name, status, folder.prefix + name)
            pending += [_Folder.at(folder.path / name, folder.relative + name) for name in contents.folders]
        for folder, statuses in members.items():
            self._add_folder_dump(folder, statuses)

    def _sorted_out(self, folder: _Folder, entries: _Statuses) -> _Contents:
        contents = _Contents([], {}, {}, {})
        for name, status in entries.items():
            if status.kind == "folder":
                contents.folders.append(name)
            elif _is_log(name) or (status.kind == "link" and not is_never_a_dump(name)):
                contents.strays[name] = status
            elif is_never_a_dump(name):
                if cause := self._rules.why_unread(folder.prefix + name):
                    self._skip(folder.relative + name, cause)
            else:
                rules = self._rules.for_path(folder.prefix + name)
                if rule := self._episode_rule(rules, folder, name, status):
                    contents.by_rule[name] = rule
                elif rules.ignores and self._why_ignored(folder, name, status):
                    contents.strays[name] = status
                else:
                    contents.others[name] = status
        return contents

    def _episode_rule(
        self, rules: PathRules, folder: _Folder, name: str, status: FileStatus
    ) -> EpisodeFiles | None:
        if not rules.episode_files or status.kind != "file":
            return None
        return rules.episode_rule(StoredPath(self._root.store, folder.path / name), status.stamp)

    def _note_strays(self, folder: _Folder, strays: _Statuses) -> None:
        for name, status in strays.items():
            if status.kind == "link":
                self._links.append((self._root, folder.path / name, folder.relative + name))
            elif not _is_log(name):
                self._skip(folder.relative + name, self._why_ignored(folder, name, status), harmless=True)
            elif status.kind == "file":
                self.logs.append(self._one_file(folder.path / name, folder.relative + name, status))

    def _why_ignored(self, folder: _Folder, name: str, status: FileStatus) -> str:
        """Empty for a file that is not."""
        file = StoredPath(self._root.store, folder.path / name)
        for beside in self._rules.for_path(folder.prefix + name).reasons_to_ignore(file, status.stamp):
            if beside is None:
                return "a side file, which adds no episodes"
            siblings = self._listings.entries_if_any(beside.path.parent.as_posix())
            if beside.name in siblings or beside.name in map(unpacked_name, siblings):
                dump = spelled(f"{beside.path.parent.name}/{beside.name}")
                return f"a side file of {dump}, which adds no episodes"
        return ""

    def _visible_entries(self, folder: _Folder) -> _Statuses:
        try:
            entries = self._listings.entries(folder.path.as_posix())
        except OSError as error:
            self._skip(folder.relative[:-1] or ".", cause_of(error))
            return {}
        visible = {}
        for name in sorted(entries):
            if name.startswith(".") and name not in self._rules.hidden_folders:
                continue
            if isinstance(status := entries[name], OSError):
                self._skip(folder.relative + name, cause_of(status))
            else:
                visible[name] = status
        return visible

    def _add(self, path: Path, relative: str, status: FileStatus, text: str = "") -> None:
        """`text` is `path` as text, where that is at hand."""
        text = text or path.as_posix()
        if status.kind != "file":
            self._skip(relative, "not a regular file", harmless=path != self._root.path)
        elif text not in self._seen:
            self._seen.add(text)
            self.files.append(self._one_file(path, relative, status, text))

    def _one_file(self, path: Path, relative: str, status: FileStatus, text: str = "") -> DumpFile:
        signature = signature_of({text or path.as_posix(): status.stamp}, self._rules, self._listings.stamp)
        return DumpFile(
            self._full_name(relative),
            self._root,
            spelled(relative),
            path,
            status.size,
            status.modified,
            signature,
        )

    def _add_folder_dump(self, folder: _Folder, statuses: _Statuses) -> None:
        unseen = {path: statuses[path] for path in sorted(statuses) if path not in self._seen}
        if not unseen:
            return
        self._seen.update(unseen)
        stamps, relative = (
            {path: status.stamp for path, status in unseen.items()},
            folder.relative[:-1] or ".",
        )
        dump = DumpFile(
            self._full_name(relative),
            self._root,
            spelled(relative),
            folder.path,
            size=sum(status.size for status in unseen.values()),
            modified=max(status.modified for status in unseen.values()),
            signature=signature_of(stamps, self._rules, self._listings.stamp),
            members=tuple(map(Path, unseen)),
        )
        self.files.append(dump)

    def _skip(self, relative: str, cause: str, *, harmless: bool = False) -> None:
        self.skipped.append(Skipped(self._full_name(relative), cause, harmless))

    def _full_name(self, relative: str) -> str:
        prefix = self._root.prefix
        return f"{prefix}/{spelled(relative)}".removesuffix("/.") if prefix else spelled(relative)


@functools.lru_cache(maxsize=2**12)
def _is_log(name: str) -> bool:
    return _LOG.search(unpacked_name(name)) is not None


def _with_distinct_names(files: list[DumpFile]) -> list[DumpFile]:
    if len({file.name for file in files}) < len(files):
        repeats: Counter[str] = Counter()
        for position, file in enumerate(files):
            repeats[file.name] += 1
            if repeats[file.name] > 1:
                files[position] = file._replace(name=f"{file.name} ({repeats[file.name]})")
    return sorted(files, key=lambda file: file.name)
