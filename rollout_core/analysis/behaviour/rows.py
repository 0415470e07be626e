"""One habit on the two sides, and the words for it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rollout_core.analysis.behaviour.contrast import Contrast
from rollout_core.analysis.behaviour.examples import Example
from rollout_core.analysis.behaviour.habits import HabitKind
from rollout_core.analysis.behaviour.history import History
from rollout_core.analysis.behaviour.payoff import Lead, Payoff
from rollout_core.analysis.behaviour.question import Period, Question
from rollout_core.analysis.wording import listed, value_text
from rollout_core.text import count_of, number

HACK_CAVEAT = (
    "A hack looks like a habit that is rising and rewarded, but so does a real skill. It is evidence, not a "
    "verdict: read the episodes."
)


class HabitChange(NamedTuple):
    question: Question
    kind: HabitKind
    name: str
    subject: str
    in_percent: bool
    is_flag: bool  # an episode has it or not
    of_groups: bool
    contrast: Contrast  # its p-value allows for all that was tried
    onset: int | None
    is_onset_rough: bool  # the change is gradual, or its history is from a sample
    histories: Sequence[History]
    payoffs: Sequence[Payoff]  # as `histories`; none where a group's episodes cannot differ in it
    is_fair: bool  # its values are of all episodes, or of a random sample
    example: Example | None
    prompts: str  # why it may follow from the prompts
    remarks: Sequence[str]
    filter: Mapping[str, str]  # the Episodes page's parameters

    @property
    def richer(self) -> Period:
        """The side that has more of it."""
        return self.question.b if self.contrast.difference >= 0 else self.question.a

    @property
    def payoff(self) -> Payoff | None:
        """In B's run."""
        return self.payoffs[-1] if self.payoffs else None

    @property
    def is_rising_and_rewarded(self) -> bool:
        """A part of the reward is rewarded by definition."""
        rose = self.interval[0] > 0 and (self.question.over_time or len(self.histories) > 1)
        rose = rose and (self.question.over_time or self.onset is not None)
        is_evidence = self.is_fair and self.kind != "part"
        return rose and is_evidence and self.payoff is not None and self.payoff.is_rewarded

    @property
    def interval(self) -> tuple[float, float]:
        difference, margin = self.contrast.difference, self.contrast.margin
        low, high = difference - margin, difference + margin
        return (max(low, -1.0), min(high, 1.0)) if self.in_percent else (low, high)

    @property
    def movement(self) -> str:
        a, b = (value_text(value, rate=self.in_percent) for value in self.contrast[:2])
        if not self.question.over_time:
            return "{0} in {2}, {1} in {3}".format(a, b, *self.question.names)
        if self.interval[0] <= 0 <= self.interval[1]:
            return f"went from {a} to {b}"
        return f"{'rose' if self.contrast.difference > 0 else 'fell'} from {a} to {b}"

    @property
    def difference_words(self) -> str:
        size, low, high = (
            _signed(value, self.in_percent) for value in (self.contrast.difference, *self.interval)
        )
        return f"{size}{' points' * self.in_percent}, 95% interval {low} to {high}"

    @property
    def onset_words(self) -> str:
        if self.onset is None:
            return ""
        when = f"{'near' if self.is_onset_rough else 'at'} step {self.onset}"
        if len(self.histories) == 1:
            return f"The change first shows {when}."
        move = "rise" if self.contrast.difference > 0 else "fall"
        return f"Within {self.question.b.owner} itself, it begins to {move} {when}."

    @property
    def payoff_words(self) -> str:
        places = [f" in {name}" for name in self.question.names] if len(self.payoffs) > 1 else [""]
        known = [
            self._lead_words(payoff.score, payoff, place)
            for payoff, place in zip(self.payoffs, places, strict=False)
            if payoff.score
        ]
        if self.payoffs and not known:
            return "Whether it is rewarded is unknown: too few groups have scored episodes that differ in it."
        return " ".join(known)

    def _lead_words(self, score: Lead, payoff: Payoff, place: str) -> str:
        _, success, of_whole_run, overall, unlike_envs, among_few, by_length = payoff
        having = "episodes with it" if self.is_flag else "episodes with more of it"
        places = 3 if score.margin >= 0.001 else 12
        low, lead, high = (
            _signed(round(score.size + way * score.margin, places), False) for way in (-1, 0, 1)
        )
        evidence = f"{having} score {lead} ({low} to {high}) against the rest of their group"
        verdicts = ("Not clearly rewarded or penalised{}, which takes p < 0.01", "Rewarded{}", "Penalised{}")
        verdict = verdicts[score.direction].format(place) + ", but perhaps only through length" * by_length
        if success and success.direction:
            often = "more" if success.size > 0 else "less"
            evidence += f", and succeed {100 * abs(success.size):.0f} points {often} often"
        elif success and score.direction > 0:
            evidence += ", with no clear gain in success"
        groups = count_of(score.groups, "group") + " from the whole run" * of_whole_run
        words = f"{verdict}: in {groups}{f' of {self.question.b.when}' * bool(overall)}, {evidence}."
        if overall:
            words += (
                f" It was otherwise earlier: over the whole run the lead is {_signed(overall.size, False)}."
            )
        if among_few:
            words += (
                f" In {self.question.b.when} it is only {_signed(among_few.size, False)}: either it has "
                "ceased to pay, or the few without it have a variant that pays alike."
            )
        own = [
            f"{'rewarded' if lead.size > 0 else 'penalised'} in {env} ({_signed(lead.size, False)})"
            for env, lead in unlike_envs
        ]
        return words + f" That pools the environments: it is {listed(own)}." * bool(own)

    @property
    def headline(self) -> str:
        return (
            f"{self.subject}{':' * (not self.question.over_time)} {self.movement} ({self.difference_words})."
        )

    def __str__(self) -> str:
        return " ".join(
            filter(None, [self.headline, self.onset_words, self.prompts, self.payoff_words, *self.remarks])
        )

    def record(self) -> dict[str, Any]:
        score = self.payoff and self.payoff.score
        return {
            "kind": self.kind,
            "name": self.name,
            "a": self.contrast.a,
            "b": self.contrast.b,
            "ci_low": self.interval[0],
            "ci_high": self.interval[1],
            "p_value": self.contrast.p_value,
            "onset": self.onset,
            "run": self.question.b.owner,
            "rewarded": score.direction > 0 if score and score.direction else None,
            "advantage": score.size if score else None,
            "prompts_changed": bool(self.prompts),
            "example": self.example and str(self.example),
            "text": str(self),
        }


def _signed(value: float, in_percent: bool) -> str:
    size = f"{100 * abs(value):.1f}" if in_percent else number(abs(value))
    return f"{'−' if value < 0 else '+'}{size}"
