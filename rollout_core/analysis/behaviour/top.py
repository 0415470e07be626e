"""A few changes in words, for wherever two sides are shown."""

from typing import NamedTuple

from rollout_core.analysis.behaviour.question import Period, Question, early_and_late, whole_checkpoints
from rollout_core.analysis.behaviour.ranking import Ranking, find_changes
from rollout_core.analysis.behaviour.rows import HACK_CAVEAT, HabitChange
from rollout_core.analysis.health.finding import Finding
from rollout_core.analysis.scope import Scope
from rollout_core.catalog.catalog import Catalog

NOTHING_CHANGED = "No change in behaviour stands out from chance."

_SHOWN = 3
_LONG_RUN = 6  # checkpoints


class TopChanges(NamedTuple):
    title: str
    lines: list[str]  # at least one
    notes: list[str]


def run_changes(catalog: Catalog, run: str, scope: Scope) -> TopChanges | None:
    """Early against late. None without two whole checkpoints."""
    question = early_and_late(catalog, [run], scope.envs)
    return question and _in_words(find_changes(catalog, question))


def changes_behind(catalog: Catalog, finding: Finding, scope: Scope) -> TopChanges | None:
    """None unless the finding is a collapse."""
    question = question_behind(catalog, finding, scope) if finding.severity == "collapse" else None
    return question and _in_words(find_changes(catalog, question, history=False))


def question_behind(catalog: Catalog, finding: Finding, scope: Scope) -> Question | None:
    """The last good checkpoint against the one that shows the finding, where there are both."""
    good, bad = finding.last_good, finding.checkpoint
    if good is None or bad is None or good == bad or bad not in whole_checkpoints(catalog, [good.run]):
        return None
    if finding.severity == "collapse" and len(run := whole_checkpoints(catalog, [good.run])) >= _LONG_RUN:
        good = run[max(run.index(good) - 1, 0)]  # its cause has often begun before success shows it
    return Question(Period((good,)), Period((bad,)), finding.within(scope).envs)


def top_of(ranking: Ranking) -> list[HabitChange]:
    """The strongest changes in what the model does, and one that is rewarded without success, if any is."""
    changes = [change for change in ranking.changes if not change.of_groups]
    unearned = [
        change
        for change in changes
        if change.is_rising_and_rewarded and change.payoff and change.payoff.is_unearned
    ]
    return [
        change
        for place, change in enumerate(changes)
        if place < _SHOWN or any(change is u for u in unearned[:1])
    ]


def no_change_words(ranking: Ranking) -> str:
    """For a ranking without changes in what the model does."""
    if ranking.changes:
        return "No habit of the model stands out from chance. Only the scores within its groups have changed."
    if ranking.hides_some:
        return "Behaviour changed within single environments, though not over all of them together."
    return NOTHING_CHANGED if ranking.is_testable else "Whether the behaviour differs is unknown."


def _in_words(ranking: Ranking) -> TopChanges:
    top = top_of(ranking)
    notes = [*ranking.cautions, *ranking.coverage, *ranking.sampling]
    notes += [HACK_CAVEAT] * any(change.is_rising_and_rewarded for change in top)
    return TopChanges(str(ranking.question), [*map(str, top)] or [no_change_words(ranking)], notes)
