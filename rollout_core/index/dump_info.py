"""What one file says as a whole: all that is needed to place it in a run and to choose the run's rules."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from rollout_core.episode import Episode, Fault
from rollout_core.errors import NotADumpError, ReadError, TruncatedError
from rollout_core.formats.reading import DumpReader
from rollout_core.index.discovery import DumpFile
from rollout_core.values import Scalar, as_flag, as_number, is_blank, scalar_fields

FieldKind = Literal["flag", "number", "text"]
Failure = Literal["truncated", "not a dump", "unreadable"]

LARGEST_LIKELY_GROUP = 64  # more rollouts of one prompt than this means that the prompt hides the problem
_MOST_FIELDS = 2000


@dataclass
class DumpInfo:
    format: str | None = None
    failure: Failure | None = None
    cause: str = ""
    episodes: int = 0
    steps: list[int | None] = field(default_factory=list)  # as its rows give them
    fields: dict[str, FieldKind] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    recorded: int = 0  # episodes with a recorded success
    inferred: int = 0  # episodes whose success the reader inferred
    success_fields: list[str] = field(default_factory=list)
    graded_fields: list[str] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)  # the distinct ones, up to three
    scores_may_judge: bool = True
    blind_envs: list[str | None] = field(default_factory=list)  # whose prompts do not tell problems apart

    @property
    def rows_skipped(self) -> int:
        return sum(fault.rows_skipped for fault in self.faults)

    @classmethod
    def of_failure(cls, error: Exception) -> "DumpInfo":
        if isinstance(error, TruncatedError | NotADumpError):
            return cls(
                failure="truncated" if isinstance(error, TruncatedError) else "not a dump", cause=str(error)
            )
        cause = str(error) if isinstance(error, ReadError) else f"unexpected content ({error!r:.200})"
        return cls(failure="unreadable", cause=cause)

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "DumpInfo":
        info = cls(**value)
        info.faults = [Fault(*fault) for fault in info.faults]
        return info


class DumpSurvey:
    """One pass over a file, after which `info` describes it. A file that fails has no episodes."""

    def __init__(self, found: DumpFile, *, detailed: bool = True) -> None:
        self.info = DumpInfo()
        self.reading: DumpReader | None = None
        self._found = found
        self._detailed = detailed
        self._scores: set[float] = set()
        self._sizes: Counter[tuple[str | None, int | None]] = Counter()
        self._problems: dict[str | None, set[str | None]] = defaultdict(set)
        self._groups: dict[tuple[str | None, int | None], set[object]] = defaultdict(set)

    def __iter__(self) -> Iterator[tuple[Episode, dict[str, Scalar]]]:
        try:
            self.reading = self._found.read()
            for episode in self.reading.episodes(detailed=self._detailed):
                fields = scalar_fields(episode.fields)
                self._add(episode, fields)
                yield episode, fields
            self._finish(self.reading)
        except Exception as error:  # whatever one file does to a reader must not stop the others
            self.info = DumpInfo.of_failure(error)

    def _add(self, episode: Episode, fields: dict[str, Scalar]) -> None:
        info = self.info
        info.episodes += 1
        info.recorded += episode.success_source == "recorded"
        info.inferred += episode.success_source == "inferred"
        if episode.score is not None and len(self._scores) < 3:
            self._scores.add(episode.score)
        self._sizes[episode.env, episode.step] += 1
        if len(problems := self._problems[episode.env]) < 2:
            problems.add(episode.problem)
        if episode.group is not None and len(groups := self._groups[episode.env, episode.step]) < 2:
            groups.add(episode.group)
        kinds = info.fields
        for name, value in fields.items():
            kind = kinds.get(name)
            if kind == "text" or (
                type(value) is not str and (kind == "number" or (kind and value in (0, 1)))
            ):
                continue
            if not is_blank(value) and (kind or len(kinds) < _MOST_FIELDS):
                is_flag = kind != "number" and as_flag(value) is not None
                kinds[name] = "flag" if is_flag else "text" if as_number(value) is None else "number"

    def _finish(self, reading: DumpReader) -> None:
        info, notes = self.info, reading.notes
        info.format = reading.format.name
        info.steps = list(dict.fromkeys(step for _, step in self._sizes))
        info.metrics, info.faults = notes.metrics, notes.faults
        info.success_fields, info.graded_fields = sorted(notes.success_fields), sorted(notes.graded_fields)
        info.scores, info.scores_may_judge = sorted(self._scores), notes.scores_may_judge
        blind = []
        for (env, step), size in self._sizes.items():
            groups = len(self._groups[env, step])
            if len(self._problems[env]) == 1 and (groups > 1 or (not groups and size > LARGEST_LIKELY_GROUP)):
                blind.append(env)
        info.blind_envs = list(dict.fromkeys(blind))
