"""Reading a file with the format that claims it."""

import copy
import os
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TypeVar

from rollout_core.containers.json_lines import JsonLines
from rollout_core.episode import Episode
from rollout_core.errors import ReadError
from rollout_core.formats.format import Format, Traits, WholeFileNeededError
from rollout_core.formats.keys import DistinctKeys
from rollout_core.formats.registry import installed_formats
from rollout_core.formats.scalars import EPISODES_AT_ONCE, ScalarColumns, scalar_columns_of
from rollout_core.formats.secrets import without_secrets
from rollout_core.formats.source import Source, error_for
from rollout_core.formats.unrecognised import refusal
from rollout_core.storage import LOCAL, StoredPath, cause_of

Result = TypeVar("Result")


class DumpReader:
    """One pass over a dump. Its episodes say what the file says; `runs.plan` settles the rest.

    Only `ReadError` is raised, and its message is the cause alone. `members` are the files of a folder
    dump. `only` limits the rows to those places, and `only_run` the episodes to those that name that run.
    `span` limits the rows to the lines that begin within those bytes, where `traits.in_pieces`; such a pass
    may still raise `WholeFileNeededError`.
    """

    def __init__(
        self,
        file: StoredPath | Path,
        members: Sequence[StoredPath] = (),
        only: Sequence[int] | None = None,
        only_run: str | None = None,
        span: tuple[int, int | None] | None = None,
    ) -> None:
        stored = StoredPath(LOCAL, Path(os.path.realpath(file))) if isinstance(file, Path) else file
        try:
            self.format, self.source = _claimed(Source(stored, members, only))
            if self.format.prepare:
                self.format.prepare(self.source)
        except OSError as error:
            raise ReadError(cause_of(error)) from None
        self.notes = self.source.notes
        self.batch = self.source.batch
        self.source.only_run = only_run
        if span:
            self.source.use_span(*span)

    @property
    def traits(self) -> Traits:
        format, container = self.format, self.source.container
        return Traits(
            has_tensors=self.batch is not None,
            held_whole=container.held_whole,
            fields_are_rewards=format.fields_are_rewards,
            score_field=format.score_field,
            backs_up=format.backs_up,
            judges_apart=format.judges_apart,
            in_pieces=format.row_by_row and isinstance(container, JsonLines) and container.is_plain(),
            joining_field=format.joined_by[0],
            joining_pattern=format.joined_by[1],
            guesses_turns=format.guesses_turns,
        )

    @property
    def end(self) -> int | None:
        """After a pass, where the span begins that has whatever is appended later. None if there is none."""
        container = self.source.container
        return container.end if isinstance(container, JsonLines) else None

    def episodes(self, *, detailed: bool = True) -> Iterator[Episode]:
        for episode in self._episodes(detailed):
            episode.fields = without_secrets(episode.fields)
            yield episode

    def use_chats(self, use: Callable[[Iterator[Episode]], Result]) -> Result:
        """For those who need only each episode's text, place and limits. `use` may be called twice."""
        if self.format.chats and self.source.only_run is None:
            try:
                return use(self.format.chats(self.source))
            except WholeFileNeededError:
                pass
            except OSError as error:
                raise ReadError(cause_of(error)) from None
        return use(self.episodes())

    def scalar_columns(self) -> Iterator[ScalarColumns]:
        """What `episodes` gives without the text, for up to `EPISODES_AT_ONCE` at a time."""
        if (batches := self._quick_scalars()) is not None:
            yield from batches
            return
        episodes = self._episodes(detailed=False)
        while (batch := scalar_columns_of(islice(episodes, EPISODES_AT_ONCE))).key:
            yield batch

    def _quick_scalars(self) -> list[ScalarColumns] | None:
        """All at once, since the last row may be the one at which the format gives up."""
        if self.format.scalars is None:
            return None
        untouched, keys = {name: copy.copy(note) for name, note in vars(self.notes).items()}, DistinctKeys()
        try:
            batches = [
                batch._replace(key=keys.add_all(batch.key)) for batch in self.format.scalars(self.source)
            ]
        except WholeFileNeededError:
            vars(self.notes).update(untouched)
            return None
        except OSError as error:
            raise ReadError(cause_of(error)) from None
        self._finish(sum(len(batch.key) for batch in batches))
        return batches

    def _episodes(self, detailed: bool) -> Iterator[Episode]:
        source, keys, count = self.source, DistinctKeys(), 0
        source.detailed = detailed
        may_unfold = source.container.kind == "pickle" and self.batch is None
        try:
            for episode in self.format.read(source):
                # An export repeats the keys of other dumps, and two of those may share one.
                if not (self.format.is_derived and episode.key):
                    episode.key = keys.add(episode.key or source.key_at(episode.rows))
                if may_unfold:
                    source.spend(episode)
                if source.only_run is None or episode.run == source.only_run:
                    episode.index, count = count, count + 1
                    yield _completed(episode)
        except OSError as error:
            raise ReadError(cause_of(error)) from None
        self._finish(count)

    def _finish(self, episodes: int) -> None:
        self.notes.finish()
        self.notes.meta = without_secrets(self.notes.meta)
        cut = [fault for fault in self.notes.faults if fault.truncated]
        if cut and not episodes and self.source.is_whole:
            raise error_for(cut[0])


def _claimed(source: Source) -> tuple[Format, Source]:
    views = [view for view in (source.unwrapped(), source) if view]
    for format in installed_formats():
        for view in views:
            if format.claims(view):
                return format, view
    raise refusal(views[0])


def _completed(episode: Episode) -> Episode:
    if episode.success is not None and episode.success_source is None:
        episode.success_source = "recorded"
    if episode.reward is None:
        episode.reward = episode.score
    return episode
