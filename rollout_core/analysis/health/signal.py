"""What a signal is."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from rollout_core.analysis.curves import Curve
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.catalog.columns import Checkpoint, Floats, Mask

Severity = Literal["collapse", "warning", "note"]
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


class Signal(NamedTuple):
    key: str  # permanent, since links hold it
    title: str
    topic: Topic
    kind: Kind
    measure: Callable[[Evidence], Values]
    explanation: str
    watch: Watch | None = None

    @property
    def in_percent(self) -> bool:
        return self.kind in ("rate", "share")


class SignalCurve(NamedTuple):
    signal: Signal
    curve: Curve


class Finding(NamedTuple):
    severity: Severity
    text: str
    checkpoint: Checkpoint  # the later of the two compared, where the episodes behind it are
    key: str  # of the signal that leads to them
    p_value: float  # after correction

    @property
    def run(self) -> str:
        return self.checkpoint.run
