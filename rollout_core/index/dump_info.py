"""What one file says as a whole: all that is needed to place it in a run and to choose the run's rules."""

from dataclasses import dataclass, field
from typing import Any, Literal

from rollout_core.containers.errors import MayHoldEpisodesError
from rollout_core.episode import Fault
from rollout_core.errors import NotADumpError, ReadError, TruncatedError
from rollout_core.formats.format import Traits
from rollout_core.formats.placement import Placement
from rollout_core.index.bookmarks import Bookmark
from rollout_core.index.field_kinds import FieldKind, merged_kinds

Failure = Literal["truncated", "not a dump", "unrecognised", "unreadable"]

SCORES_KEPT = 3  # enough to tell whether there are only two


@dataclass(slots=True)
class DumpInfo:
    format: str | None = None
    failure: Failure | None = None
    cause: str = ""
    episodes: int = 0
    steps: list[int | None] = field(default_factory=list)  # as its rows give them
    envs: list[str | None] = field(default_factory=list)
    fields: dict[str, FieldKind] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    recorded: int = 0  # episodes with a recorded success
    inferred: int = 0  # episodes whose success the reader inferred
    errors: int = 0  # episodes with an error
    success_fields: list[str] = field(default_factory=list)
    graded_fields: list[str] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)  # the lowest distinct ones, up to `SCORES_KEPT`
    scores_may_judge: bool = True
    traits: Traits = field(default_factory=Traits)
    remarks: list[str] = field(default_factory=list)  # the reader's, such as which scorer is used
    placement: Placement | None = None
    copy_id: str | None = None  # dumps that share one are copies of each other
    copied: dict[str, str | None] = field(default_factory=dict)  # of an export: its dumps, each with a key
    runs: list[str] = field(default_factory=list)  # those that its rows name, as an export's do
    bookmark: Bookmark | None = None

    @property
    def rows_skipped(self) -> int:
        return sum(fault.rows_skipped for fault in self.faults)

    @property
    def is_cut_short(self) -> bool:
        return any(fault.truncated for fault in self.faults)

    def add_episodes(self, more: "DumpInfo") -> None:
        """Take in what further episodes of the same file showed."""
        self.episodes += more.episodes
        self.recorded += more.recorded
        self.inferred += more.inferred
        self.errors += more.errors
        self.steps = list(dict.fromkeys([*self.steps, *more.steps]))
        self.envs = list(dict.fromkeys([*self.envs, *more.envs]))
        self.fields = merged_kinds([self.fields, more.fields])
        self.scores = sorted({*self.scores, *more.scores})[:SCORES_KEPT]

    @classmethod
    def of_failure(cls, error: Exception) -> "DumpInfo":
        if isinstance(error, TruncatedError):
            return cls(failure="truncated", cause=str(error))
        if isinstance(error, MayHoldEpisodesError):
            return cls(failure="unrecognised", cause=str(error))
        if isinstance(error, NotADumpError):
            return cls(failure="not a dump", cause=str(error))
        cause = str(error) if isinstance(error, ReadError) else f"unexpected content ({error!r:.200})"
        return cls(failure="unreadable", cause=cause)

    def to_json(self) -> list[Any]:
        return [getattr(self, name) for name in self.__dataclass_fields__]

    @classmethod
    def from_json(cls, values: list[Any]) -> "DumpInfo":
        info = cls(*values)
        info.faults = [Fault(*fault) for fault in info.faults]
        info.traits = Traits(*info.traits)
        info.placement = info.placement and Placement(*info.placement)
        info.bookmark = info.bookmark and Bookmark(*info.bookmark)
        return info
