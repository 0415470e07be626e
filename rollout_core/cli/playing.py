"""Playing probes from a command: progress, errors as they happen, and saving whatever finishes."""

import re
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, redirect_stdout, suppress
from pathlib import Path

from rollout_core.cli.output import console, warn
from rollout_core.envs.isolation.process import Interrupted, stopped_by
from rollout_core.errors import LensError, UsageError
from rollout_core.models.server import ModelServer
from rollout_core.probe.batch import run_probes
from rollout_core.probe.journal import Journal
from rollout_core.probe.plan import Probe, bookings_of, probe_name
from rollout_core.probe.record import EpisodeKey, Record
from rollout_core.probe.saved import check_writable, file_name
from rollout_core.probe.summary import Outcome, ProbeSummary, summarize
from rollout_core.probe.sweep import find_sweep, journal_in, new_sweep
from rollout_core.text import count_of, one_line

_CAUSES_SHOWN = 5


def journal_for(
    probes: Sequence[Probe], server: ModelServer | None, out: Path | None, *, resume: bool = False
) -> Journal | None:
    """In `out`. Without it, only a model's episodes are saved: among the page's saved probes."""
    name = file_name(probe_name(probes, server))
    if out:
        check_writable(out)
        earlier = _earlier_journal(probes, server, out, name) if resume else None
        return earlier or Journal(out / f"{name}.jsonl")
    if server is None:
        if resume:
            raise UsageError("--resume needs --out, the folder of the probe to go on with")
        return None
    folder = find_sweep(probes, server) if resume else None
    if resume and folder is None:
        raise UsageError("no saved probe has these settings: give the same as before, or leave out --resume")
    try:
        return journal_in(folder or new_sweep(name, probes, server), probes[0].player_name(server))
    except LensError as error:
        warn(f"{error}; the episodes will not be kept without --out")
        return None


def _earlier_journal(
    probes: Sequence[Probe], server: ModelServer | None, out: Path, name: str
) -> Journal | None:
    """Of the files with this name, the newest that holds some of these episodes."""
    files = [file for file in out.iterdir() if re.fullmatch(rf"{re.escape(name)}(-\d+)?\.jsonl", file.name)]
    keys = {booking.key for probe in probes for booking in bookings_of(probe, server)}
    others = None
    for file in sorted(files, key=lambda file: file.stat().st_mtime_ns, reverse=True):
        journal = Journal(file, resume=True)
        if not keys.isdisjoint(journal.outcomes):
            return journal
        others = others or (file if journal.outcomes else None)
    if others:
        raise UsageError(
            f"{others} has other seeds, sampling or environment versions: give the same settings as before, "
            "or leave out --resume"
        )
    warn(f"{out} holds no {name}.jsonl to resume, so the probe starts from the beginning")
    return None


class CommandProbes:
    """What has been played of some probes, however the playing ended."""

    def __init__(self, probes: Sequence[Probe], server: ModelServer | None, journal: Journal | None) -> None:
        self.seconds: dict[str, float] = defaultdict(float)  # by environment, without set-up
        self._probes, self._server, self._journal = probes, server, journal
        self._outcomes: dict[EpisodeKey, Outcome] = journal.outcomes if journal else {}
        self._causes: set[str] = set()

    def play(
        self, stop: threading.Event | None, watch: Callable[[Record], None] = lambda record: None
    ) -> None:
        planned = sum(probe.size for probe in self._probes)
        kept = (
            sum(summary.n_episodes - summary.n_errors for summary in self.summaries())
            if self._outcomes
            else 0
        )
        if kept:
            print(f"Resuming: {kept:,} of {count_of(planned, 'episode')} are already saved.", file=sys.stderr)
        self._last = time.perf_counter()
        try:
            with _progress(planned - kept) as advance, stopped_by(stop), suppress(Interrupted):

                def note(record: Record) -> None:
                    self._note(record)
                    advance()
                    watch(record)

                self._play(stop, note)
        finally:
            self._say_where(planned)

    def summaries(self) -> list[ProbeSummary]:
        summaries = []
        for probe in self._probes:
            keys = (booking.key for booking in bookings_of(probe, self._server))
            outcomes = [self._outcomes[key] for key in keys if key in self._outcomes]
            player = probe.player_name(self._server)
            summaries.append(summarize(probe.spec.id, probe.difficulty, player, outcomes, probe.size))
        return summaries

    def _play(self, stop: threading.Event | None, note: Callable[[Record], None]) -> None:
        if self._journal:
            self._journal.play(self._probes, self._server, stop, note)
            return
        with closing(run_probes(self._probes, self._server, stop)) as records:
            for record in records:
                self._outcomes[record.key] = Outcome.of(record)
                note(record)

    def _note(self, record: Record) -> None:
        now = time.perf_counter()
        self.seconds[record.problem.env] += now - self._last if self._server else record.seconds
        self._last = now
        if record.error and record.error not in self._causes and len(self._causes) < _CAUSES_SHOWN:
            self._causes.add(record.error)
            where = "" if record.hung else f"{record.problem.env}, seed {record.problem.seed}: "
            warn(f"{where}{record.error}")

    def _say_where(self, planned: int) -> None:
        if self._journal and self._outcomes:
            path, count = one_line(str(self._journal.path)), len(self._outcomes)
            rest = (
                f"{count:,} of {planned:,} episodes in {path}. The same command with --resume plays the rest."
            )
            print(f"Saved {rest if count < planned else path}", file=sys.stderr)


@contextmanager
def _progress(total: int) -> Iterator[Callable[[], None]]:
    from rich.progress import Progress

    screen = console(stderr=True)
    with redirect_stdout(sys.stderr):
        if not screen.is_terminal:
            yield lambda: None
            return
        with Progress(console=screen, transient=True) as bar:
            task = bar.add_task("Playing", total=total)
            yield lambda: bar.advance(task)


def play_and_keep(probe: Probe, server: ModelServer | None, out: Path | None = None) -> list[Record]:
    records: list[Record] = []
    CommandProbes([probe], server, journal_for([probe], server, out)).play(None, records.append)
    return records
