"""The table of formats, and reading a file with the one that claims it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rollout_core.episode import Episode
from rollout_core.errors import NotADumpError, ReadError
from rollout_core.formats import (
    general_json,
    probe,
    ragen_jsonl,
    ragen_pickle,
    rlloggingboard,
    shop_trace,
    tau_bench,
    verifiers,
    verl_jsonl,
    verl_pickle,
)
from rollout_core.formats.source import Format, Source, cause_of

# Raise this when any reader's output changes: it retires every cache entry.
READER_VERSION = 2

# The first to claim a file reads it, so the more particular formats come first.
FORMATS: tuple[Format, ...] = (
    ragen_pickle.FORMAT,
    verl_pickle.FORMAT,
    probe.FORMAT,
    shop_trace.FORMAT,
    ragen_jsonl.FORMAT,
    tau_bench.FORMAT,
    verifiers.FORMAT,
    verl_jsonl.FORMAT,
    rlloggingboard.FORMAT,
    general_json.FORMAT,
)


class DumpReader:
    """One pass over a dump. Its episodes say what the file says; `index.plan` settles the rest.

    Only `ReadError` is raised, and its message is the cause alone. `only` limits JSON to the rows at
    those places.
    """

    def __init__(self, path: Path, members: Sequence[Path] = (), only: Sequence[int] | None = None) -> None:
        try:
            self.source = Source(path, members, only)
        except OSError as error:
            raise ReadError(cause_of(error)) from None
        self.notes = self.source.notes
        self.batch = self.source.batch
        for candidate in FORMATS:
            if candidate.claims(self.source):
                self.format = candidate
                return
        raise NotADumpError("it is JSON, but holds no chat messages and no prompt with a response")

    def episodes(self, *, detailed: bool = True) -> Iterator[Episode]:
        self.source.detailed = detailed
        try:
            for index, episode in enumerate(self.format.read(self.source)):
                episode.index = index
                if episode.success is not None and episode.success_source is None:
                    episode.success_source = "recorded"
                if episode.reward is None:
                    episode.reward = episode.score
                yield episode
        except OSError as error:
            raise ReadError(cause_of(error)) from None
        self.notes.finish()
