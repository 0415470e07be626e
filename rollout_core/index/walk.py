"""One walk through the opened folders, which sorts their files into dumps, logs and the rest."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from rollout_core.containers.compression import unpacked_name
from rollout_core.formats.file_rules import file_rules, is_never_a_dump
from rollout_core.formats.plugins import load_plugins
from rollout_core.index.dump_file import DumpFile, Root, Skipped, signature_of, spelled
from rollout_core.index.episode_folders import episode_files
from rollout_core.paths import cache_folder
from rollout_core.storage import LOCAL, FileStatus, Store, StoredPath, cause_of

_Entries = dict[str, FileStatus | OSError]

_LOG = re.compile(r"\.(log|out|err)(\.\d+)?$|tfevents|^trainer_state\.json$", re.IGNORECASE)


class Walk:
    def __init__(self, roots: Sequence[Root], follow_symlinks: bool) -> None:
        self.files: list[DumpFile] = []
        self.logs: list[DumpFile] = []  # trainers' own, which are never opened as dumps
        self.skipped = [Skipped(name, cause) for name, cause in load_plugins().faults]
        self._roots = roots
        self._follow_symlinks = follow_symlinks
        self._rules = file_rules()
        self._links: list[tuple[Root, Path, str]] = []
        self._seen = {StoredPath(LOCAL, cache_folder().resolve())}
        self._stores: dict[Store, Store] = {}
        self._listed: dict[StoredPath, _Entries] = {}
        for root in roots:
            self._visit(root)
        # Links come last, so that a file that is also reached directly keeps its own name.
        for root, link, relative in self._links:
            self._follow(root, link, relative)
        self.files = _with_distinct_names(self.files)

    def _visit(self, root: Root) -> None:
        try:
            self._stores[root.store] = root.store.for_scan(root.path)
            status = self._stores[root.store].status(root.path)
        except OSError as error:
            not_yet_made = bool(root.prefix) and isinstance(error, FileNotFoundError)
            self._skip(root, root.path.name, cause_of(error), harmless=not_yet_made)
            return
        if status.kind == "link":
            self._links.append((root, root.path, ""))
        elif status.kind == "folder":
            self._tree(root, root.path, "")
        else:
            if status.kind == "file" and _is_log(root.path.name):
                self.logs.append(self._dump_file(root, root.path, root.path.name, {root.path: status}))
            self._add(root, root.path, root.path.name, {root.path: status})

    def _follow(self, root: Root, link: Path, relative: str) -> None:
        is_log = _is_log(link.name)
        try:
            target = root.store.resolve(link)
            status = root.store.status(target)
        except OSError:
            if not is_log:
                self._skip(root, relative, "a link that leads nowhere")
            return
        inside = link == root.path or any(
            other.store == root.store and target.is_relative_to(other.path) for other in self._roots
        )
        if is_log and status.kind != "folder":
            if status.kind == "file" and self._follow_symlinks and not inside:
                self.logs.append(self._dump_file(root, target, relative, {target: status}))
        elif StoredPath(root.store, target) in self._seen:
            self._skip(root, relative, "a link to something that is already listed", harmless=True)
        elif not (inside or self._follow_symlinks):
            self._skip(
                root, relative, "a link that leads out of the opened folders; --follow-symlinks allows it"
            )
        elif status.kind == "folder":
            self._tree(root, target, relative and relative + "/")
        else:
            self._add(root, target, relative or link.name, {target: status})

    def _tree(self, root: Root, top: Path, top_relative: str) -> None:
        pending = [(top, top_relative)]
        members: dict[tuple[Path, str], dict[Path, FileStatus]] = defaultdict(dict)
        while pending:
            folder, relative = pending.pop()
            if StoredPath(root.store, folder) in self._seen:
                continue
            self._seen.add(StoredPath(root.store, folder))
            entries = self._visible_entries(root, folder, relative)
            rules = {
                name: rule
                for name, status in entries.items()
                if status.kind == "file" and not is_never_a_dump(name)
                if (rule := self._rules.episode_rule(StoredPath(root.store, folder / name), status.stamp))
            }
            if own := [name for name, rule in rules.items() if rule.in_subfolders]:
                above = folder.parent, relative[:-1].rpartition("/")[0]
                dump = above if folder != top else (folder, relative.rstrip("/"))
                members[dump] |= {folder / name: entries[name] for name in own}
                continue
            others = {name: status for name, status in entries.items() if name not in rules}
            files = self._files_among(root, folder, relative, others)
            for name in rules or episode_files(StoredPath(root.store, folder), files):
                members[folder, relative.rstrip("/")][folder / name] = entries[name]
                files.pop(name, None)
            for name, status in files.items():
                self._add(root, folder / name, relative + name, {folder / name: status})
            pending += [
                (folder / name, f"{relative}{name}/") for name, s in others.items() if s.kind == "folder"
            ]
        for (folder, relative), statuses in members.items():
            unseen = {
                path: statuses[path]
                for path in sorted(statuses, key=str)
                if StoredPath(root.store, path) not in self._seen
            }
            self._seen.update(StoredPath(root.store, path) for path in unseen)
            if unseen:
                self.files.append(self._dump_file(root, folder, relative or ".", unseen))

    def _files_among(
        self, root: Root, folder: Path, relative: str, entries: dict[str, FileStatus]
    ) -> dict[str, FileStatus]:
        """Those that may be dumps. Links, logs and side files are noted on the way."""
        files = {}
        for name, status in entries.items():
            path, is_log = folder / name, _is_log(name)
            if status.kind == "folder" or (is_never_a_dump(name) and not is_log):
                continue
            if status.kind == "link":
                self._links.append((root, path, relative + name))
            elif is_log:
                if status.kind == "file":
                    self.logs.append(self._dump_file(root, path, relative + name, {path: status}))
            elif cause := self._why_ignored(StoredPath(root.store, path), status.stamp):
                self._skip(root, relative + name, cause, harmless=True)
            else:
                files[name] = status
        return files

    def _why_ignored(self, file: StoredPath, stamp: str) -> str | None:
        for beside in self._rules.reasons_to_ignore(file, stamp):
            if beside is None:
                return "a side file, which adds no episodes"
            siblings = self._listing(StoredPath(file.store, beside.path.parent))
            if beside.name in siblings or beside.name in map(unpacked_name, siblings):
                dump = spelled(f"{beside.path.parent.name}/{beside.name}")
                return f"a side file of {dump}, which adds no episodes"
        return None

    def _visible_entries(self, root: Root, folder: Path, relative: str) -> dict[str, FileStatus]:
        try:
            entries = self._entries(StoredPath(root.store, folder))
        except OSError as error:
            self._skip(root, relative.rstrip("/") or ".", cause_of(error))
            return {}
        visible = {}
        for name, status in sorted(entries.items(), key=lambda entry: entry[0]):
            if name.startswith(".") and name not in self._rules.hidden_folders:
                continue
            if isinstance(status, OSError):
                self._skip(root, relative + name, cause_of(status))
            else:
                visible[name] = status
        return visible

    def _entries(self, folder: StoredPath) -> _Entries:
        if folder not in self._listed:
            self._listed[folder] = self._stores[folder.store].entries(folder.path)
        return self._listed[folder]

    def _listing(self, folder: StoredPath) -> _Entries:
        try:
            return self._entries(folder)
        except (OSError, ValueError):
            return self._listed.setdefault(folder, {})

    def _add(self, root: Root, path: Path, relative: str, statuses: dict[Path, FileStatus]) -> None:
        if statuses[path].kind != "file":
            self._skip(root, relative, "not a regular file", harmless=path != root.path)
        elif (stored := StoredPath(root.store, path)) not in self._seen:
            self._seen.add(stored)
            self.files.append(self._dump_file(root, path, relative, statuses))

    def _dump_file(self, root: Root, path: Path, relative: str, statuses: dict[Path, FileStatus]) -> DumpFile:
        def status_of(file: StoredPath) -> FileStatus | None:
            status = statuses.get(file.path) or self._listing(StoredPath(file.store, file.path.parent)).get(
                file.name
            )
            return status if isinstance(status, FileStatus) else None

        members = () if path in statuses else tuple(statuses)
        size = sum(status.size for status in statuses.values())
        modified = max(status.modified for status in statuses.values())
        signature = signature_of(StoredPath(root.store, path), members, status_of)
        return DumpFile(
            _full_name(root, relative), root, spelled(relative), path, size, modified, signature, members
        )

    def _skip(self, root: Root, relative: str, cause: str, *, harmless: bool = False) -> None:
        self.skipped.append(Skipped(_full_name(root, relative), cause, harmless))


def _is_log(name: str) -> bool:
    return _LOG.search(unpacked_name(name)) is not None


def _with_distinct_names(files: list[DumpFile]) -> list[DumpFile]:
    repeats: Counter[str] = Counter()
    named = []
    for file in files:
        repeats[file.name] += 1
        named.append(
            file if repeats[file.name] == 1 else file._replace(name=f"{file.name} ({repeats[file.name]})")
        )
    return sorted(named, key=lambda file: file.name)


def _full_name(root: Root, relative: str) -> str:
    return f"{root.prefix}/{spelled(relative)}".removesuffix("/.") if root.prefix else spelled(relative)
