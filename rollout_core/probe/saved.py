"""Writing a probe's file whole, under a name that is not yet taken."""

import itertools
import os
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rollout_core.errors import LensError
from rollout_core.probe.record import Record
from rollout_core.probe.rows import to_line, to_row


def save(records: Iterable[Record], folder: Path, name: str) -> Path:
    """Write `<name>.jsonl` whole or not at all, as `<name>-2.jsonl` and so on where that exists."""
    with draft_beside(folder / "probe") as draft:
        with draft.open("wb") as file:
            file.writelines(to_line(to_row(record)) for record in records)
        paths = (folder / f"{stem}.jsonl" for stem in numbered(file_name(name)))
        return next(path for path in paths if _claim(draft, path))


def file_name(text: str) -> str:
    return re.sub(r"[^\w.+=-]+", "-", text).strip(".-")[:120] or "probe"


def numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{copy}" for copy in itertools.count(2))


def check_writable(folder: Path) -> None:
    """So that hours of a model's episodes are not played for a folder that cannot take them."""
    with writing_in(folder):
        tempfile.TemporaryFile(dir=folder, prefix=".").close()


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise LensError(f"cannot save the probe in {folder}: {error.strerror or error}") from error


@contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """A hidden file's name, which is gone after the block."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    with writing_in(path.parent):
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)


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
