"""Running a scan. Each answer is stored as it comes, and only what has none is asked."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from rollout_core.analysis.matches import held_as_ids
from rollout_core.analysis.readable import Readable, readable_episodes
from rollout_core.annotations import scans
from rollout_core.annotations.sampling import SCANNING, lots_of
from rollout_core.annotations.scans import SETTLED, Definition, Scan, ScanAnswer, Status
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Ints
from rollout_core.catalog.search import Query, search
from rollout_core.errors import LensError, ReadError
from rollout_core.formats.tokens import load_tokenizer
from rollout_core.jobs.together import together
from rollout_core.models.client import ChatClient
from rollout_core.models.server import ModelServer
from rollout_core.runs.plan import Checkpoint
from rollout_core.scans.functions import ScanFunction, tokenizer_flags
from rollout_core.scans.judge import Judge, JudgeRequest

SAMPLE = 100  # episodes from each checkpoint that a model is asked about
NO_TEXT = "the dump holds none of the model's text; for token ids, give --tokenizer"
_MOST_FAILURES_IN_A_ROW = 100
_READ_AT_ONCE = 256
_STORED_AT_ONCE = 5000  # of answers that cost nothing
_LONGEST_UNSTORED = 0.5  # seconds; a function may be slow, or ask a model itself


@dataclass
class Scanning:
    """One go at a scan. Its counts can be read while it runs."""

    catalog: Catalog
    scan: Scan
    stop: threading.Event
    tokenizer_name: str | None = None
    # Whether the scan's name is to stand for this version. That waits for its first answer, so that a
    # mistyped model or a refused key takes no curve away.
    adopting: bool = False
    watch: Callable[[ScanAnswer], None] = lambda answer: None
    statuses: Counter[Status] = field(default_factory=Counter)
    exchanges: list[JudgeRequest] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._tokenizer = load_tokenizer(self.tokenizer_name) if self.tokenizer_name else None
        if any(status in SETTLED for status in scans.statuses_of(self.scan).values()):
            self._adopt()

    def ask_model(self, ids: Ints, server: ModelServer, context_tokens: int | None = None) -> None:
        """Raises `LensError` for a refused key, and for a server that only fails."""
        if not len(ids):
            return
        failures = 0
        with ChatClient(server, self.stop) as client:
            judge = Judge(self.scan, client, context_tokens)
            self.exchanges = judge.exchanges

            def answer_and_store(readable: Readable) -> ScanAnswer:
                episode, has_reply = readable
                answer = judge.answer(episode) if has_reply else ScanAnswer("failed", reason=NO_TEXT)
                scans.save_answers(self.scan, {episode.key: answer})
                return answer

            def while_it_answers() -> Iterator[Readable]:
                for readable in self._read(ids):
                    if failures >= _MOST_FAILURES_IN_A_ROW:
                        raise LensError(f"the scan stopped after {failures} errors in a row")
                    yield readable

            for answer in together(answer_and_store, while_it_answers(), server.concurrency, self.stop):
                failures = 0 if answer.status in SETTLED else failures + (answer.reason != NO_TEXT)
                self._count(answer)

    def call_function(self, ids: Ints, function: ScanFunction) -> None:
        self._store((episode.key, function.answer(episode)) for episode, _ in self._read(np.sort(ids)))

    def search_text(self, ids: Ints) -> None:
        catalog, saved = self.catalog, self.scan.definition
        query = Query(
            saved.text, saved.regex, saved.role, ignore_case=saved.ignore_case, tokenizer=self.tokenizer_name
        )
        dumps = [catalog.dumps[code] for code in np.unique(catalog.columns.dump[ids])]
        matched = search(catalog, query, dumps).matched[ids]
        unseen = np.isnan(matched)
        if self._tokenizer is None:  # what is not in the prompt may be in a response held as ids
            unseen |= (matched == 0) & held_as_ids(catalog)[ids]
        answers = (
            ScanAnswer("failed", reason=NO_TEXT) if lacking else ScanAnswer("answered", bool(value))
            for value, lacking in zip(matched.tolist(), unseen.tolist(), strict=True)
        )
        self._store(zip(catalog.keys_of(ids.tolist()), answers, strict=True))

    def _read(self, ids: Ints) -> Iterator[Readable]:
        """An episode that cannot be read counts as a failure, and the others go on."""
        dumps = self.catalog.columns.dump[ids]
        for start in range(0, len(ids), _READ_AT_ONCE):
            span = slice(start, start + _READ_AT_ONCE)
            found: dict[int, Readable] = {}
            for code in np.unique(dumps[span]):
                members = ids[span][dumps[span] == code]
                try:
                    found |= zip(
                        members.tolist(),
                        readable_episodes(self.catalog, members, self._tokenizer),
                        strict=True,
                    )
                except ReadError as fault:
                    for _ in members:
                        self._count(ScanAnswer("failed", reason=str(fault)))
            yield from (found[episode_id] for episode_id in ids[span].tolist() if episode_id in found)

    def _store(self, answers: Iterator[tuple[str, ScanAnswer]]) -> None:
        batch: dict[str, ScanAnswer] = {}
        stored_at = time.monotonic()
        try:
            for key, answer in answers:
                batch[key] = answer
                self._count(answer)
                if self.stop.is_set():
                    break
                if len(batch) == _STORED_AT_ONCE or time.monotonic() - stored_at >= _LONGEST_UNSTORED:
                    scans.save_answers(self.scan, batch)
                    batch, stored_at = {}, time.monotonic()
        finally:
            if batch:
                scans.save_answers(self.scan, batch)

    def _count(self, answer: ScanAnswer) -> None:
        self.statuses[answer.status] += 1
        if answer.status in SETTLED:
            self._adopt()
        self.watch(answer)

    def _adopt(self) -> None:
        if self.adopting:
            scans.adopt(self.scan)
            self.adopting = False


def saved_search(query: Query) -> Definition:
    return Definition(
        "search",
        query.text,
        regex=query.regex,
        ignore_case=query.ignore_case,
        role=query.role,
        reading=tokenizer_flags(query.tokenizer),
    )


def asked_ids(catalog: Catalog, scan: Scan, checkpoints: Sequence[Checkpoint]) -> Ints:
    ids = np.sort(catalog.keys.find(list(scans.statuses_of(scan)))[0])
    return ids[np.isin(catalog.columns.checkpoint[ids], [*map(catalog.code_of, checkpoints)])]


def sampled_ids(catalog: Catalog, checkpoints: Sequence[Checkpoint], sample: int | None) -> Ints:
    """`sample` episodes of each checkpoint, or all for None, in the order in which they are drawn.

    So a scan that stops has a random part of its last checkpoint, and a larger sample holds a smaller one.
    """
    drawn = [np.zeros(0, np.int64)]
    for checkpoint in checkpoints:
        ids = catalog.ids_at(checkpoint)
        drawn.append(ids[np.argsort(lots_of(catalog.keys_of(ids.tolist()), SCANNING))[:sample]])
    return np.concatenate(drawn)


def unasked_ids(catalog: Catalog, scan: Scan | None, ids: Ints) -> Ints:
    """Those of `ids` that have no answer yet. Where two dumps hold the very same row, only the first."""
    statuses = scans.statuses_of(scan) if scan else {}
    unasked: dict[str, int] = {}
    for episode_id, key in zip(ids.tolist(), catalog.keys_of(ids.tolist()), strict=True):
        if statuses.get(key) not in SETTLED:
            unasked.setdefault(key, episode_id)
    return np.array(list(unasked.values()), dtype=np.int64)
