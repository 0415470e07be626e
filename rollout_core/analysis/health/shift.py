"""How and when a signal moved in a run, and the words for it."""

from typing import Literal, NamedTuple

from rollout_core.analysis.health.finding import Finding, Severity, last_good_words
from rollout_core.analysis.health.signal import Signal
from rollout_core.analysis.wording import value_text
from rollout_core.runs.plan import Checkpoint

_BY_OTHER_PROBLEMS = (
    "The problems that stay throughout do not clearly show it, so it may lie in the others "
    "and not in the model."
)


class Shift(NamedTuple):
    signal: Signal
    kind: Literal["change", "trend", "spike"]
    last_good: Checkpoint
    onset: Checkpoint
    end: Checkpoint  # where it is complete; of a spike, its last checkpoint
    before: float
    after: float
    basis: str
    p_value: float
    back_at: float | None = None  # after a spike, or after a turn that gets no finding of its own
    latest_onset: int | None = None  # a step, where the curve leaves the onset in doubt
    earliest_onset: int | None = None
    final: tuple[Checkpoint, float] | None = None  # the level after a trend, whose end is seldom sharp
    by_other_problems: bool = False  # those that stay throughout do not show it
    paired: bool = True  # false where a whole curve was fitted on ever new problems

    @property
    def direction(self) -> int:
        return 1 if self.after > self.before else -1

    def __str__(self) -> str:
        """For example: Dead groups rose from 17.0% to 75.0% between steps 20 and 40 (on the same …)"""
        signal, moved = self.signal, movement(self.signal, self.before, self.after)
        if signal.kind == "size" and self.before > 0:
            moved = moved.replace(" from ", f" {abs(self.after / self.before - 1):.0%}, from ") + ","
        back = value_text(self.back_at, rate=signal.in_percent)
        if self.kind != "spike":
            gradually = " gradually" * (self.kind == "trend")
            steps = f"between steps {self.last_good.step} and {self.end.step}"
            later = f", and later went back to {back}" * (self.back_at is not None)
            return f"{signal.title}{gradually} {moved} {steps} ({self.basis}){later}"
        onset, end = self.onset.step, self.end.step
        steps = f"at step {onset}" if onset == end else f"at steps {onset} to {end}"
        return f"{signal.title} {moved} {steps}, and then went back to {back} ({self.basis})"

    def finding(self, severity: Severity, *sentences: str, key: str | None = None) -> Finding:
        # Errors and new problems need not be the model's doing, so no checkpoint before them is "good".
        is_blameless = self.signal.counts_errors or self.by_other_problems
        last_good = last_good_words("note" if is_blameless else severity, self.last_good)
        if self.by_other_problems:
            sentences = (*sentences, _BY_OTHER_PROBLEMS)
        limits = {"early": self.earliest_onset, "late": self.latest_onset}
        dates = " or ".join(f"as {way} as step {step}" for way, step in limits.items() if step is not None)
        doubt = dates and f"That date is uncertain: it may have begun {dates}."
        if self.final:
            level = value_text(self.final[1], rate=self.signal.in_percent)
            sentences = (*sentences[:1], f"At step {self.final[0].step} it is {level}.", *sentences[1:])
        text = " ".join(filter(None, [*sentences, last_good, doubt]))
        return Finding(
            run=self.onset.run,
            severity=severity,
            kind=self.kind,
            signal=self.signal.key,
            text=text,
            onset=self.onset.step,
            last_good=self.last_good,
            checkpoint=self.onset if self.kind == "spike" else self.end,
            key=key or self.signal.key,
            p_value=self.p_value,
            latest_onset=self.latest_onset,
        )


def movement(signal: Signal, before: float, after: float) -> str:
    start, end = (value_text(value, rate=signal.in_percent) for value in (before, after))
    if start == end:
        return f"stayed at {end}"
    return f"{'rose' if after > before else 'fell'} from {start} to {end}"
