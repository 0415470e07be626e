"""A saved probe that grows as its episodes finish, so that however it is stopped, they are kept."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, Self

from rollout_core.errors import ReadError
from rollout_core.models.server import ModelServer
from rollout_core.probe.batch import run_probes
from rollout_core.probe.plan import Probe, bookings_of
from rollout_core.probe.record import EpisodeKey, Record
from rollout_core.probe.rows import read_record, to_line, to_row
from rollout_core.probe.saved import draft_beside, numbered, writing_in
from rollout_core.probe.summary import Outcome


class Journal:
    def __init__(self, path: Path, *, resume: bool = False) -> None:
        """Unless it is resumed, a file that is already there is left alone, and the name gets a number."""
        self.path = path
        self.outcomes: dict[EpisodeKey, Outcome] = {}
        self._spans: dict[EpisodeKey, tuple[int, int]] = {}  # each episode's offset and length
        self._size = 0
        self._file: BinaryIO | None = None
        self._resumed = resume and path.exists()
        for record, length in records_in(path) if self._resumed else ():
            self._note(record, length)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._file:
            with writing_in(self.path.parent):
                self._file.close()

    @property
    def done(self) -> set[EpisodeKey]:
        """An episode that ended in an error is worth playing again."""
        return {key for key, outcome in self.outcomes.items() if not outcome.error}

    def play(
        self,
        probes: Sequence[Probe],
        server: ModelServer | None,
        stop: threading.Event | None,
        watch: Callable[[Record], None],
    ) -> None:
        """Play what the file lacks of these probes, and leave it in their order."""
        planned = sum(probe.size for probe in probes)
        try:
            with self, closing(run_probes(probes, server, stop, self.done)) as records:
                for record in records:
                    self.add(record, planned)
                    watch(record)
        finally:
            self._put_in_order([booking.key for probe in probes for booking in bookings_of(probe, server)])

    def add(self, record: Record, planned: int | None = None) -> None:
        """A model's episodes finish out of order, so each says how many there are to be."""
        paid = record.sampling is not None
        line = to_line(to_row(record) | ({"planned": planned} if paid and planned else {}))
        with writing_in(self.path.parent):
            file = self._file = self._file or self._open()
            file.write(line)
            file.flush()
            if paid:
                os.fsync(file.fileno())
        self._note(record, len(line))

    def _note(self, record: Record, length: int) -> None:
        key = record.key
        self.outcomes[key], self._spans[key] = Outcome.of(record), (self._size, length)
        self._size += length

    def _open(self) -> BinaryIO:
        if self._resumed:
            os.truncate(self.path, self._size)  # without a last line that a kill cut short
            file = self.path.open("a+b")
            file.seek(max(self._size - 1, 0))
            if file.read(1) not in (b"", b"\n"):
                self._size += file.write(b"\n")
            return file
        names = numbered(self.path.stem)
        while True:
            self.path = self.path.with_name(f"{next(names)}.jsonl")
            try:
                return self.path.open("xb")
            except FileExistsError:
                continue

    def _put_in_order(self, keys: Sequence[EpisodeKey]) -> None:
        """So that equal probes give equal files. An error that was played again is left out."""
        spans = [self._spans[key] for key in dict.fromkeys([*keys, *self._spans]) if key in self._spans]
        if spans == sorted(spans) and sum(length for _, length in spans) == self._size:
            return
        with draft_beside(self.path) as draft:
            with self.path.open("rb") as old, draft.open("wb") as new:
                for offset, length in spans:
                    old.seek(offset)
                    new.write(old.read(length).strip() + b"\n")
                new.flush()
                os.fsync(new.fileno())
            draft.replace(self.path)


def records_in(path: Path) -> Iterator[tuple[Record, int]]:
    """Each with the bytes that it takes. A broken last line is still being written, or was cut by a kill."""
    try:
        with path.open("rb") as lines:
            blank = 0
            for number, line in enumerate(lines, 1):
                if not line.strip():
                    blank += len(line)
                    continue
                try:
                    yield read_record(line, path, number), blank + len(line)
                except ReadError:
                    if line.endswith(b"\n"):
                        raise
                blank = 0
    except OSError as error:
        raise ReadError(f"cannot read {path}: {error.strerror}") from error
