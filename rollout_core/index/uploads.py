"""Saving uploaded files where a scan will find them, whatever they are called, and removing them."""

import contextlib
import errno
import itertools
import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

from rollout_core.errors import LensError
from rollout_core.formats.file_rules import is_never_a_dump
from rollout_core.storage import cause_of
from rollout_core.text import encodable

_LONGEST_NAME = 200  # bytes; file systems allow 255
_UNSAFE = re.compile('[\x00-\x1f\x7f-\x9f<>:"|?*]')


def save_uploads(folder: Path, uploads: Sequence[tuple[str, BinaryIO]]) -> list[Path]:
    """Save files that came together in a new folder beneath `folder`, and return their paths in order.

    A folder is a run. Sharing one with earlier uploads, or with a file of the same name, would pool the
    step 20 of one run with the step 20 of another.
    """
    names = [_stored_name(name) for name, _ in uploads]
    drops: list[dict[str, int]] = []
    for position, name in enumerate(names):
        if (drop := next((drop for drop in drops if name.casefold() not in drop), None)) is None:
            drops.append(drop := {})
        drop[name.casefold()] = position
    paths: dict[int, Path] = {}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for drop in drops:
            saved = _save_together(folder, {names[at]: uploads[at][1] for at in drop.values()})
            paths |= {at: saved / names[at] for at in drop.values()}
    except OSError as error:
        raise LensError(f"The upload could not be saved: {cause_of(error)}.") from None
    return [paths[position] for position in range(len(uploads))]


def uploads_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("drop-*/*"))


def remove_uploads(folder: Path, paths: Iterable[Path]) -> None:
    """Any of `paths` that is not an upload in `folder` is left alone."""
    for path in set(paths).intersection(uploads_in(folder)):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise LensError(f"The upload could not be removed: {cause_of(error)}.") from None
        with contextlib.suppress(OSError):  # others that came with it may remain
            path.parent.rmdir()


def _stored_name(name: str) -> str:
    """The last part of a name, changed only as far as is needed for it to be saved and then opened."""
    name = _UNSAFE.sub("_", re.split(r"[/\\]", encodable(name))[-1])
    name = name.encode()[-_LONGEST_NAME:].decode(errors="ignore").strip(". ") or "upload"
    return f"{name}.upload" if is_never_a_dump(name) else name


def _save_together(folder: Path, contents: dict[str, BinaryIO]) -> Path:
    # Scans pass over hidden folders, so none sees half a file.
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as hidden:
        partial = Path(hidden) / "drop"
        partial.mkdir()
        for name, content in contents.items():
            with (partial / name).open("xb") as file:
                shutil.copyfileobj(content, file)
        numbers = itertools.count(1)
        while True:
            try:
                return partial.rename(folder / f"drop-{next(numbers)}")
            except OSError as error:
                if error.errno not in (errno.EEXIST, errno.ENOTEMPTY):
                    raise
