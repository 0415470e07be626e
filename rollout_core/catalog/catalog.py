"""A library at one moment under one set of choices: what every number is computed from. It never changes."""

import functools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from rollout_core.catalog.columns import NONE, Checkpoint, Floats, Ints, field_numbers, resolve
from rollout_core.errors import UsageError
from rollout_core.index.discovery import roots_of
from rollout_core.index.entry import SCHEMA
from rollout_core.index.library import Library, LibraryContents
from rollout_core.index.workers import Progress
from rollout_core.runs.plan import Choices, PlacedDump, make_plan
from rollout_core.runs.rules import field_kinds
from rollout_core.values import as_flag, as_number


class Catalog:
    def __init__(self, contents: LibraryContents, choices: Choices) -> None:
        self.plan = make_plan([(e.file, e.info) for e in contents.entries], contents.skipped, choices)
        self.dumps = self.plan.dumps
        tables = {entry.file.name: entry.table for entry in contents.entries if entry.table is not None}
        parts = [tables[dump.file.name] for dump in self.dumps if dump.info.episodes]
        self.table = pa.concat_tables(parts) if parts else SCHEMA.empty_table()  # as the files say it
        self.columns, self.checkpoints, self.envs, self.problems = resolve(self.table, self.dumps)
        self.rules = {dump.run: dump.rule for dump in self.dumps}
        self.runs = list(self.rules)
        self.fields = field_kinds([dump.info for dump in self.dumps])
        self._starts = np.cumsum([0, *(dump.info.episodes for dump in self.dumps)])
        self._dump_codes = {dump.file.name: code for code, dump in enumerate(self.dumps)}
        self._checkpoint_codes = {checkpoint: code for code, checkpoint in enumerate(self.checkpoints)}
        self.field = functools.lru_cache(maxsize=16)(functools.partial(_field, self.table))

    def __len__(self) -> int:
        return len(self.columns.dump)

    def dump_named(self, name: str) -> PlacedDump | None:
        return self.dumps[self._dump_codes[name]] if name in self._dump_codes else None

    def ids_in(self, dump: str) -> range:
        """The ids of a dump's episodes, by `Episode.index`; empty for a name that is not a dump's."""
        code = self._dump_codes.get(dump)
        return range(0) if code is None else range(self._starts[code], self._starts[code + 1])

    def code_of(self, checkpoint: Checkpoint) -> int:
        if checkpoint not in self._checkpoint_codes:
            raise UsageError(f"there is no checkpoint {checkpoint}")
        return self._checkpoint_codes[checkpoint]

    def ids_at(self, checkpoint: Checkpoint) -> Ints:
        order, starts = self._by_checkpoint
        code = self.code_of(checkpoint)
        return order[starts[code] : starts[code + 1]]

    def dumps_at(self, checkpoint: Checkpoint) -> list[PlacedDump]:
        return [self.dumps[code] for code in np.unique(self.columns.dump[self.ids_at(checkpoint)])]

    def rows_skipped(self, checkpoint: Checkpoint) -> int:
        """In the dumps that hold this checkpoint."""
        return sum(dump.info.rows_skipped for dump in self.dumps_at(checkpoint))

    def source_paths(self) -> set[Path]:
        return {path for dump in self.dumps for path in (dump.file.path, *dump.file.members)}

    def runs_without_groups(self) -> set[str]:
        return {self.dumps[code].run for code in np.unique(self.columns.dump[self.columns.group == NONE])}

    def checkpoints_of(self, runs: Iterable[str]) -> list[Checkpoint]:
        wanted = set(runs)
        return [checkpoint for checkpoint in self.checkpoints if checkpoint.run in wanted]

    @functools.cached_property
    def _by_checkpoint(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.columns.checkpoint, kind="stable")
        return order, np.searchsorted(self.columns.checkpoint[order], np.arange(len(self.checkpoints) + 1))


def open_catalog(
    paths: Sequence[str | os.PathLike[str]],
    choices: Choices,
    *,
    follow_symlinks: bool = False,
    progress: Progress = lambda done, total: None,
) -> Catalog:
    library = Library(roots_of(paths), follow_symlinks=follow_symlinks)
    library.refresh(progress)
    return Catalog(library.contents(), choices)


def _field(table: pa.Table, name: str) -> Floats:
    """A field as a number for each episode, with yes as 1 and no as 0."""
    return field_numbers(
        table, name, lambda value: as_flag(value) if as_number(value) is None else as_number(value)
    )
