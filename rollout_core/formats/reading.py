"""Reading a file with the format that claims it."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from rollout_core.episode import Episode
from rollout_core.errors import ReadError
from rollout_core.formats.format import Format, Traits
from rollout_core.formats.keys import DistinctKeys
from rollout_core.formats.registry import installed_formats
from rollout_core.formats.source import Source, error_for
from rollout_core.formats.unrecognised import refusal
from rollout_core.storage import LOCAL, StoredPath, cause_of


class DumpReader:
    """One pass over a dump. Its episodes say what the file says; `runs.plan` settles the rest.

    Only `ReadError` is raised, and its message is the cause alone. `members` are the files of a folder
    dump. `only` limits the rows to those places, and `only_run` the episodes to those that name that run.
    """

    def __init__(
        self,
        file: StoredPath | Path,
        members: Sequence[StoredPath] = (),
        only: Sequence[int] | None = None,
        only_run: str | None = None,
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
        self._only_run = only_run

    @property
    def traits(self) -> Traits:
        format = self.format
        held_whole = self.source.container.held_whole
        return Traits(
            self.batch is not None, held_whole, format.fields_are_rewards, format.score_field, format.backs_up
        )

    def episodes(self, *, detailed: bool = True) -> Iterator[Episode]:
        source, keys, count = self.source, DistinctKeys(), 0
        source.detailed = detailed
        may_unfold = source.container.kind == "pickle" and self.batch is None
        try:
            for episode in self.format.read(source):
                episode.key = keys.add(episode.key or source.key_at(episode.rows))
                if may_unfold:
                    source.spend(episode)
                if self._only_run is None or episode.run == self._only_run:
                    episode.index, count = count, count + 1
                    yield _completed(episode)
        except OSError as error:
            raise ReadError(cause_of(error)) from None
        self.notes.finish()
        if (
            not count
            and source.is_whole
            and (cut := [fault for fault in self.notes.faults if fault.truncated])
        ):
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
