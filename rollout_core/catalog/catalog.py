"""A library at one moment under one set of choices: what every number is computed from. It never changes."""

import copy
import functools
import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from rollout_core.catalog import named_columns
from rollout_core.catalog.categories import Categories
from rollout_core.catalog.checks import check_warnings
from rollout_core.catalog.codes import Floats, Ints, Mask
from rollout_core.catalog.columns import Columns, ProblemNames
from rollout_core.catalog.dump_stretches import dump_stretches, identity_of
from rollout_core.catalog.fields import FieldColumns
from rollout_core.catalog.keys import KeyIndex
from rollout_core.catalog.partial import partial_checkpoints, shortfalls
from rollout_core.catalog.providers import ProvidedColumns, installed_providers, provided_kinds
from rollout_core.catalog.segments import Segment
from rollout_core.errors import UsageError
from rollout_core.index.discovery import roots_of
from rollout_core.index.field_kinds import FieldKind
from rollout_core.index.library import Library, LibraryContents
from rollout_core.index.workers import Progress
from rollout_core.runs.conditions import Condition
from rollout_core.runs.plan import Checkpoint, Choices, PlacedDump, Plan, RunWarning, make_plan
from rollout_core.runs.rules import field_kinds
from rollout_core.storage import LOCAL


class Catalog:
    def __init__(self, contents: LibraryContents, choices: Choices, earlier: "Catalog | None" = None) -> None:
        """Whatever an `earlier` catalog worked out about the same dumps is taken over."""
        self.contents, self.choices = contents, choices
        plan = make_plan(contents, choices, provided_kinds())
        self.dumps, self.run_info = plan.dumps, plan.run_info
        self.rules = {dump.run: dump.rule for dump in self.dumps}
        self.runs = list(self.rules)
        self.fields = field_kinds(dump.info for dump in self.dumps)  # the dumps' own
        self._starts = np.cumsum([0, *(dump.info.episodes for dump in self.dumps)])
        self._dump_codes = {dump.file.name: code for code, dump in enumerate(self.dumps)}
        known = earlier._segments if earlier else {}
        self.segment_dumps = list(dump_stretches(self.dumps))  # for each segment
        self._segments: dict[Hashable, Segment] = {
            (identity := identity_of(dumps)): known.get(identity) or Segment(dumps)
            for dumps in self.segment_dumps
        }
        self.segments = segments = list(self._segments.values())
        blocks = [block for dump in self.dumps for block in dump.blocks]
        self.keys = KeyIndex(blocks)
        self.provided = ProvidedColumns(installed_providers(), self.keys, len(self))
        self._field_columns = FieldColumns(segments, blocks, self.fields, self.provided)
        self.columns = Columns(
            segments, self.dumps, self._field_columns.judged, exclude_errors=choices.errors == "exclude"
        )
        self.checkpoints, self.envs = self.columns.checkpoints, self.columns.envs
        self._checkpoint_codes = {checkpoint: code for code, checkpoint in enumerate(self.checkpoints)}
        sizes = [size for segment in segments for size in segment.checkpoint_sizes.tolist()]
        self.sizes = dict(zip(self.checkpoints, sizes, strict=True))  # episodes
        self.partial = partial_checkpoints(
            self.sizes, self._group_sizes, self.dumps, contents.unfinished, following=contents.following
        )
        self.plan = _with_checks(plan, segments, self.segment_dumps)

    def __len__(self) -> int:
        return int(self._starts[-1])

    def with_choices(self, choices: Choices) -> "Catalog":
        return self if choices == self.choices else Catalog(self.contents, choices, self)

    def with_current_providers(self) -> "Catalog":
        """This catalog, or a new one if a label or a scan has changed. Only a rule on those costs much."""
        if self.provided.is_current():
            return self
        if any(rule.condition and self.provided.offers(rule.condition.field) for rule in self.rules.values()):
            return Catalog(self.contents, self.choices, self)
        newer = copy.copy(self)
        newer.provided = ProvidedColumns(installed_providers(), self.keys, len(self), self.provided)
        newer._field_columns = self._field_columns.with_provided(newer.provided)
        return newer

    @functools.cached_property
    def shortfalls(self) -> dict[Checkpoint, int]:
        return shortfalls(self.sizes)

    @property
    def problems(self) -> ProblemNames:
        return self.columns.problems

    @property
    def tasks(self) -> ProblemNames:
        return self.columns.tasks

    @property
    def column_kinds(self) -> dict[str, FieldKind]:
        """Every name that `column` takes: ours, then the providers', then the dumps' fields."""
        provided = self.provided.kinds()
        return named_columns.OWN | provided | self.fields | provided | named_columns.OWN

    def column(self, name: str) -> Floats:
        """A number for each episode, with yes as 1, no as 0, and NaN for unknown or for other text."""
        return named_columns.numbers(self, name)

    def categories(self, name: str) -> Categories:
        """Any column as codes into its distinct values."""
        return named_columns.categories(self, name)

    def where(self, condition: str) -> Mask:
        """Raises `UsageError` for a condition that cannot be read. An unknown value meets no condition."""
        return named_columns.meeting(self, condition)

    def field(self, name: str) -> Floats:
        """Like `column`, but a dump's field wins over a column of ours with the same name."""
        return self.columns.counted(self._field_columns.numbers(name))

    def field_categories(self, name: str) -> Categories:
        return self._field_columns.categories(name)

    def judged(self, condition: Condition) -> Floats:
        """A condition on a field or a provided column, as 1, 0 or NaN for each episode."""
        return self._field_columns.judged(condition)

    def key_of(self, episode_id: int) -> str:
        return self.keys.key_of(episode_id)

    def keys_of(self, ids: Iterable[int]) -> list[str]:
        return self.keys.keys_of(np.fromiter(ids, np.int64))

    def ids_with_keys(self, keys: Iterable[str]) -> dict[str, list[int]]:
        """The keys that are here, each with its episodes."""
        wanted = list(dict.fromkeys(keys))
        found: dict[str, list[int]] = {}
        for episode_id, position in sorted(
            zip(*(part.tolist() for part in self.keys.find(wanted)), strict=True)
        ):
            found.setdefault(wanted[position], []).append(episode_id)
        return found

    def rows_of(self, ids: Iterable[int]) -> list[list[int]]:
        """Where each episode lies in its file: `Episode.rows`."""
        return [rows for rows, _ in self.keys.origins(ids)]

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
        code = self.code_of(checkpoint)
        order, starts = self._by_checkpoint
        places = np.arange(starts[code], starts[code + 1])
        return places if order is None else order[places]

    def dumps_at(self, checkpoint: Checkpoint) -> list[PlacedDump]:
        self.code_of(checkpoint)
        return self._dumps_by_checkpoint[checkpoint]

    def rows_skipped(self, checkpoint: Checkpoint) -> int:
        """In the dumps that hold this checkpoint."""
        return sum(dump.info.rows_skipped for dump in self.dumps_at(checkpoint))

    def source_paths(self) -> set[Path]:
        files = [dump.file for dump in self.dumps if dump.file.root.store == LOCAL]
        return {path for file in files for path in (file.path, *file.members)}

    def checkpoints_of(self, runs: Iterable[str]) -> list[Checkpoint]:
        wanted = set(runs)
        return [checkpoint for checkpoint in self.checkpoints if checkpoint.run in wanted]

    def _group_sizes(self, checkpoint: Checkpoint) -> Ints:
        return self._segment_of[checkpoint].group_sizes(checkpoint)

    @functools.cached_property
    def _segment_of(self) -> dict[Checkpoint, Segment]:
        return {checkpoint: segment for segment in self.segments for checkpoint in segment.checkpoints}

    @functools.cached_property
    def _by_checkpoint(self) -> tuple[Ints | None, Ints]:
        """The ids in the order of their checkpoints, unless they are so already, and where each begins."""
        codes = self.columns.checkpoint
        in_order = bool((codes[1:] >= codes[:-1]).all())
        return None if in_order else np.argsort(codes, kind="stable"), np.cumsum([0, *self.sizes.values()])

    @functools.cached_property
    def _dumps_by_checkpoint(self) -> dict[Checkpoint, list[PlacedDump]]:
        dumps: dict[Checkpoint, list[PlacedDump]] = {checkpoint: [] for checkpoint in self.checkpoints}
        for dump in self.dumps:
            for step in set(map(dump.step_of, dump.info.steps)):
                dumps[Checkpoint(dump.run, step)].append(dump)
        return dumps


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


def _with_checks(plan: Plan, segments: Sequence[Segment], members: Sequence[Sequence[PlacedDump]]) -> Plan:
    """The plan, with what the data checks found among its warnings."""
    suspects: dict[str, Counter[str]] = defaultdict(Counter)
    for segment, dumps in zip(segments, members, strict=True):
        for check, counts in segment.suspects.items():
            for dump, count in zip(dumps, counts.tolist(), strict=True):
                if count:
                    suspects[check][dump.file.name] += count
    doubts = list(plan.doubts)
    for run, grouped in groupby(plan.dumps, lambda dump: dump.run):
        doubts += [RunWarning(run, text) for text in check_warnings(list(grouped), suspects)]
    return plan._replace(doubts=doubts)
