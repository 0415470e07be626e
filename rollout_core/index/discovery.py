"""Finding the files beneath the opened folders, without reading them."""

import os
import stat
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rollout_core.errors import UsageError
from rollout_core.formats.reading import READER_VERSION, DumpReader
from rollout_core.formats.shop_trace import is_trace
from rollout_core.formats.source import cause_of
from rollout_core.formats.verifiers import METADATA
from rollout_core.paths import cache_folder
from rollout_core.values import digest

# Dumps are told by their content, since verl's may have any name. These are never dumps, and are not opened.
_OTHER_ENDINGS = tuple(
    """.arrow .bin .cfg .ckpt .csv .distcp .err .gguf .gif .html .ini .ipynb .jinja .jpeg .jpg .lock .log .md
    .model .mp4 .npy .npz .onnx .out .parquet .part .pdf .png .py .pyc .rst .safetensors .sh .so .svg .tmp
    .toml .tsv .wandb .yaml .yml .index.json config.json added_tokens.json special_tokens_map.json
    tokenizer.json trainer_state.json vocab.json""".split()  # noqa: SIM905
)


class Root(NamedTuple):
    """A file or folder that was opened. The names of its dumps begin with `prefix`."""

    path: Path
    prefix: str = ""


class DumpFile(NamedTuple):
    """A file that may be a dump, or a folder of one-episode files."""

    name: str  # the stable identity: the root's prefix, then `relative`
    root: Root
    relative: str
    path: Path
    size: int
    modified: float
    signature: str  # changes whenever what would be read from it may have changed
    members: tuple[Path, ...] = ()

    def read(self, only: Sequence[int] | None = None) -> DumpReader:
        return DumpReader(self.path, self.members, only)

    def is_unchanged(self) -> bool:
        try:
            statuses = [path.lstat() for path in self.members or [self.path]]
        except OSError:
            return False
        return _signature(self.path, self.members, statuses) == self.signature


class Skipped(NamedTuple):
    name: str
    cause: str
    harmless: bool = False  # nothing is missing because of it


class Listing(NamedTuple):
    found: list[DumpFile]
    skipped: list[Skipped]


def is_never_a_dump(name: str) -> bool:
    return name.lower().endswith(_OTHER_ENDINGS)


def roots_of(paths: Iterable[str | os.PathLike[str]]) -> tuple[Root, ...]:
    """One root needs no prefix. Several take as much of the end of their paths as tells them apart."""
    resolved = list(dict.fromkeys(_existing(path) for path in paths))
    if len(resolved) == 1:
        return (Root(resolved[0]),)
    folders = [path if path.is_dir() else path.parent for path in resolved]
    distinct, depth = set(folders), 1
    while len({folder.parts[-depth:] for folder in distinct}) < len(distinct):
        depth += 1
    prefixes = [_name("/".join(folder.parts[-depth:]).strip("/")) for folder in folders]
    return tuple(
        Root(path, prefix if len(distinct) > 1 else "")
        for path, prefix in zip(resolved, prefixes, strict=True)
    )


def scan(roots: Sequence[Root], *, follow_symlinks: bool = False) -> Listing:
    walk = _Walk(roots, follow_symlinks)
    for root in roots:
        walk.visit(root)
    # Links come last, so that a file that is also reached directly keeps its own name.
    for root, link, relative in walk.links:
        walk.follow(root, link, relative)
    repeats: Counter[str] = Counter()
    found = []
    for item in walk.found:
        repeats[item.name] += 1
        found.append(
            item if repeats[item.name] == 1 else item._replace(name=f"{item.name} ({repeats[item.name]})")
        )
    return Listing(sorted(found, key=lambda item: item.name), walk.skipped)


class _Walk:
    def __init__(self, roots: Sequence[Root], follow_symlinks: bool) -> None:
        self.found: list[DumpFile] = []
        self.skipped: list[Skipped] = []
        self.links: list[tuple[Root, Path, str]] = []
        self._roots = roots
        self._follow_symlinks = follow_symlinks
        self._seen = {cache_folder().resolve()}

    def visit(self, root: Root) -> None:
        try:
            status = root.path.stat()
        except OSError as error:
            self._skip(
                root, root.path.name, cause_of(error), harmless=bool(root.prefix) and not root.path.exists()
            )
            return
        if stat.S_ISDIR(status.st_mode):
            self._tree(root, root.path, "")
        else:
            self._add(root, root.path, root.path.name, [status])

    def follow(self, root: Root, link: Path, relative: str) -> None:
        try:
            target = link.resolve(strict=True)
            status = target.stat()
        except (OSError, RuntimeError):
            self._skip(root, relative, "a link that leads nowhere")
            return
        if target in self._seen:
            self._skip(root, relative, "a link to something that is already listed", harmless=True)
        elif not self._follow_symlinks and not any(
            target.is_relative_to(other.path) for other in self._roots
        ):
            self._skip(
                root, relative, "a link that leads out of the opened folders; --follow-symlinks allows it"
            )
        elif stat.S_ISDIR(status.st_mode):
            self._tree(root, target, relative + "/")
        else:
            self._add(root, target, relative, [status])

    def _tree(self, root: Root, top: Path, top_relative: str) -> None:
        pending = [(top, top_relative)]
        while pending:
            folder, relative = pending.pop()
            if folder in self._seen:
                continue
            self._seen.add(folder)
            traces: dict[Path, os.stat_result] = {}
            for path, status in self._entries(root, folder, relative):
                if stat.S_ISDIR(status.st_mode):
                    pending.append((path, f"{relative}{path.name}/"))
                elif is_never_a_dump(path.name):
                    continue
                elif stat.S_ISLNK(status.st_mode):
                    self.links.append((root, path, relative + path.name))
                elif stat.S_ISREG(status.st_mode) and is_trace(path, status.st_mtime_ns):
                    traces[path] = status
                else:
                    self._add(root, path, relative + path.name, [status])
            if traces:
                self._seen.discard(folder)
                self._add(root, folder, relative.rstrip("/") or ".", list(traces.values()), tuple(traces))
                self._seen.update(traces)

    def _entries(self, root: Root, folder: Path, relative: str) -> Iterator[tuple[Path, os.stat_result]]:
        try:
            paths = sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=str)
        except OSError as error:
            self._skip(root, relative.rstrip("/") or ".", cause_of(error))
            return
        for path in paths:
            try:
                yield path, path.lstat()
            except FileNotFoundError:
                continue
            except OSError as error:
                self._skip(root, relative + path.name, cause_of(error))

    def _add(
        self,
        root: Root,
        path: Path,
        relative: str,
        statuses: list[os.stat_result],
        members: tuple[Path, ...] = (),
    ) -> None:
        if not stat.S_ISREG(statuses[0].st_mode):
            self._skip(root, relative, "not a regular file", harmless=path != root.path)
        elif path not in self._seen:
            self._seen.add(path)
            size, modified = sum(s.st_size for s in statuses), max(s.st_mtime for s in statuses)
            name, signature = _full_name(root, relative), _signature(path, members, statuses)
            self.found.append(DumpFile(name, root, _name(relative), path, size, modified, signature, members))

    def _skip(self, root: Root, relative: str, cause: str, *, harmless: bool = False) -> None:
        self.skipped.append(Skipped(_full_name(root, relative), cause, harmless))


def _signature(path: Path, members: Sequence[Path], statuses: Sequence[os.stat_result]) -> str:
    # The change time tells a file that was replaced by one of the same size and modification time.
    stamps = [f"{s.st_size} {s.st_mtime_ns} {s.st_ctime_ns}" for s in [*statuses, *_beside(path)]]
    return digest(str(READER_VERSION), *stamps, *map(os.fsencode, members))


def _beside(path: Path) -> list[os.stat_result]:
    """The file that a reader may consult beside this one."""
    try:
        return [path.with_name(METADATA).lstat()]
    except (OSError, ValueError):
        return []


def _full_name(root: Root, relative: str) -> str:
    return f"{root.prefix}/{_name(relative)}".removesuffix("/.") if root.prefix else _name(relative)


def _name(path: str) -> str:
    """A path as text, with the bytes that are not UTF-8 spelled out."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _existing(path: str | os.PathLike[str]) -> Path:
    try:
        return Path(path).expanduser().resolve(strict=True)
    except FileNotFoundError:
        raise UsageError(
            f"{path}: no such file or folder; give a dump, or a folder that holds dumps"
        ) from None
    except (OSError, RuntimeError, ValueError) as error:
        raise UsageError(f"{path}: {cause_of(error)}") from None
