"""Pickles and the files of `torch.save`, through our own decoder."""

import io
import threading
import weakref
from collections.abc import Iterator

from rollout_core.containers.compression import codec_of, unpacked_copy
from rollout_core.containers.container import Container, ListedRows, Record, items_of
from rollout_core.dataproto import Batch
from rollout_core.dataproto.reading import read_pickle
from rollout_core.dataproto.source import File, Span
from rollout_core.episode import Fault
from rollout_core.errors import NotADumpError
from rollout_core.storage import StoredPath


class PickledBatch(Container):
    """A DataProto. Its formats read its columns and tensors, so it has no rows."""

    kind = "pickle"
    held_whole = True

    def __init__(self, batch: Batch, bytes_held: int) -> None:
        self.bytes_held = bytes_held
        self.batch = batch

    def records(self, faults: list[Fault]) -> Iterator[Record]:
        return iter(())


class _UnpackedFile:
    """The content of a packed file, kept for as long as a tensor may be read from it."""

    def __init__(self, file: StoredPath) -> None:
        self._copy = unpacked_copy(file)
        self._reading = threading.Lock()
        self.size = self._copy.seek(0, io.SEEK_END)
        weakref.finalize(self, self._copy.close)

    def read(self, start: int, size: int) -> bytes:
        with self._reading:
            self._copy.seek(start)
            return self._copy.read(size)


def open_pickle(file: StoredPath) -> Container:
    source = _UnpackedFile(file) if codec_of(file.head(16)) else File(file)
    content = read_pickle(Span(source, 0, source.size))
    if isinstance(content, Batch):
        return PickledBatch(content, source.size)
    items = [item for value in content.values for item in items_of(value)]
    rows = ListedRows("pickle", items, bytes_held=source.size)
    if next(rows.records([]), None) is None:
        raise NotADumpError(content.description)
    return rows
