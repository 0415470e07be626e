"""Which two sets of episodes are compared."""

from collections.abc import Sequence
from typing import NamedTuple

from rollout_core.analysis.methods import is_whole
from rollout_core.analysis.wording import listed
from rollout_core.catalog.catalog import Catalog
from rollout_core.runs.plan import Checkpoint

_PARTS = 4  # early is the first of so many parts of a run, and late the last


class Period(NamedTuple):
    """Checkpoints of one run, or of a method's seeds."""

    checkpoints: tuple[Checkpoint, ...]
    success: bool | None = None  # only the episodes with this outcome
    label: str = ""  # in place of its runs' names
    held_back: str = ""  # says so, where a short seed keeps later checkpoints of the others out

    @property
    def runs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(checkpoint.run for checkpoint in self.checkpoints))

    @property
    def steps(self) -> list[int]:
        return sorted({checkpoint.step for checkpoint in self.checkpoints if checkpoint.step is not None})

    @property
    def owner(self) -> str:
        return self.label or listed(list(self.runs))

    @property
    def when(self) -> str:
        steps = self.steps
        return f"steps {steps[0]} to {steps[-1]}" if len(steps) > 1 else f"step {steps[0]}" if steps else ""

    def __str__(self) -> str:
        return f"{self.owner} at {self.when}" if self.when else self.owner


class Question(NamedTuple):
    """How does B differ from A?"""

    a: Period
    b: Period
    envs: tuple[str, ...] = ()

    @property
    def by_outcome(self) -> bool:
        return self.a.success is not None

    @property
    def in_one_run(self) -> bool:
        return (self.a.runs, self.a.label) == (self.b.runs, self.b.label)

    @property
    def over_time(self) -> bool:
        """Whether B follows A in one run, so that a difference is a rise or a fall."""
        a, b = self.a.steps, self.b.steps
        return self.in_one_run and bool(a and b) and a[-1] < b[0]

    @property
    def names(self) -> tuple[str, str]:
        """No more than tells the sides apart."""
        if self.by_outcome:
            return "failures", "successes"
        if self.in_one_run and self.a.when and self.b.when:
            return self.a.when, self.b.when
        return (str(self.a), str(self.b)) if self.a.owner == self.b.owner else (self.a.owner, self.b.owner)

    def __str__(self) -> str:
        if self.by_outcome:
            return f"How successes differ from failures in {self.b}"
        if self.over_time:
            return f"What changed in {self.b.owner} from {self.a.when} to {self.b.when}"
        return f"How {self.b} differs from {self.a}"


def whole_checkpoints(catalog: Catalog, runs: Sequence[str]) -> list[Checkpoint]:
    return [checkpoint for checkpoint in catalog.checkpoints_of(runs) if is_whole(catalog, checkpoint)]


def early(catalog: Catalog, runs: Sequence[str]) -> Period:
    return _end_of(catalog, runs, last=False)


def late(catalog: Catalog, runs: Sequence[str]) -> Period:
    return _end_of(catalog, runs, last=True)


def early_and_late(catalog: Catalog, runs: Sequence[str], envs: tuple[str, ...] = ()) -> Question | None:
    """None without two whole checkpoints."""
    question = Question(early(catalog, runs), late(catalog, runs), envs)
    return question if question.over_time else None


def by_outcome(period: Period, envs: tuple[str, ...] = ()) -> Question:
    return Question(period._replace(success=False), period._replace(success=True), envs)


def _end_of(catalog: Catalog, runs: Sequence[str], *, last: bool) -> Period:
    """Of seeds, only the steps that all have reached count. Where there are no steps, it is all there is."""
    checkpoints = whole_checkpoints(catalog, runs)
    if not checkpoints:
        return Period(tuple(catalog.checkpoints_of(runs)))
    ends = {checkpoint.run: checkpoint.step or 0 for checkpoint in checkpoints}
    reached, furthest = min(ends.values()), max(ends.values())
    short = listed([run for run, end in ends.items() if end == reached])
    held_back = (
        f"The late steps end at {reached}, where {short} stopped. Other seeds go on to step {furthest}, and "
        "what they did by then is not compared: look at single seeds, or choose the step."
    )
    steps = [step for step in Period(tuple(checkpoints)).steps if step <= reached]
    count = max(len(steps) // _PARTS, 1)
    chosen = set(steps[-count:] if last else steps[:count])
    members = tuple(checkpoint for checkpoint in checkpoints if checkpoint.step in chosen)
    return Period(members, held_back=held_back * (last and reached < furthest))
