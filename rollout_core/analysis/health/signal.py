"""What a signal is."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from rollout_core.analysis.curves import Curve
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.finding import Severity
from rollout_core.analysis.health.track import Scale
from rollout_core.catalog.codes import Floats, Mask

Topic = Literal["Outcome", "Dead groups", "Text", "Length", "Reward", "Entropy and KL"]
# A rate counts yes against no, a share is a mean of fractions, and a size is a number that is never
# negative. "recorded" is a trainer's mean for a whole dump.
Kind = Literal["rate", "share", "size", "number", "recorded"]
# When a change is only the outcome's echo: as a run masters its problems, as its success rises at all,
# or whenever it goes the same way as success.
Expected = Literal["with mastery", "with progress", "with the outcome"]


class Values(NamedTuple):
    """Arrays have one item for each episode of the catalog."""

    values: Floats  # what is averaged; NaN where it does not apply
    behind: Floats | None = None  # what to list and sort episodes by, if not `values`
    label: str | None = None  # of `behind`, if not the signal's title
    weights: Floats | None = None  # whole numbers
    covered: Mask | None = None  # the episodes that `values` speak for, where one stands for its group


class Watch(NamedTuple):
    """Which change of a signal is worth a finding."""

    direction: Literal["up", "down", "either"]
    least: float  # a difference of rates or shares; otherwise relative to the larger of the two values
    severity: Severity = "warning"
    meaning: str = ""
    beside: str | None = None  # the key of a signal whose values at the same two steps are quoted too
    expected: Expected | None = None
    repeats: str | None = None  # the key of a signal whose finding, if it agrees, makes this one needless
    rise_warns: bool = False  # in a run that is not getting better, though a fall is a note


class Ruin(NamedTuple):
    """The level of a rate at which a run cannot learn."""

    level: float
    meaning: str
    is_ceiling: bool = False  # the trouble lies below the level, and not above it


class Signal(NamedTuple):
    key: str  # permanent, since links hold it
    title: str
    topic: Topic
    kind: Kind
    measure: Callable[[Evidence], Values]
    explanation: str
    watch: Watch | None = None
    ruin: Ruin | None = None
    counts_errors: bool = False  # even where the user leaves errored episodes out

    @property
    def in_percent(self) -> bool:
        return self.kind in ("rate", "share")

    @property
    def scale(self) -> Scale:
        return "rate" if self.kind == "rate" else "ratio" if self.kind == "size" else "plain"

    def values(self, evidence: Evidence) -> Values:
        values = self.measure(evidence)
        if self.counts_errors:
            return values
        counted = evidence.columns.counted
        behind = None if values.behind is None else counted(values.behind)
        return values._replace(values=counted(values.values), behind=behind)

    def is_sizeable(self, before: float, after: float) -> bool:
        least = self.watch.least if self.watch else 0.0
        if not self.in_percent:
            least *= max(abs(before), abs(after))
        return after != before and abs(after - before) >= least


class SignalCurve(NamedTuple):
    signal: Signal
    curve: Curve
