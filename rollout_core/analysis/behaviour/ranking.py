"""From a question to the changes, strongest first."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rollout_core import stats
from rollout_core.analysis.behaviour.contrast import (
    A,
    B,
    Contrast,
    contrast_of,
    discovery_adjusted,
    is_sizeable,
)
from rollout_core.analysis.behaviour.examples import Example, commonest_failure, habit_example, phrase_example
from rollout_core.analysis.behaviour.habits import MOST_TOOLS, Habit, annotations, habits, tool_names
from rollout_core.analysis.behaviour.history import histories, onset_of
from rollout_core.analysis.behaviour.panel import Panel
from rollout_core.analysis.behaviour.payoff import payoffs_of
from rollout_core.analysis.behaviour.phrases import MOST_PHRASES, changed_phrases
from rollout_core.analysis.behaviour.prompts import Prompts
from rollout_core.analysis.behaviour.question import Question
from rollout_core.analysis.behaviour.remarks import cautions, coverage, known_on_sides, sampling
from rollout_core.analysis.behaviour.rows import HabitChange
from rollout_core.analysis.behaviour.single_envs import hidden_by_pooling
from rollout_core.analysis.behaviour.stems import FALSE_DISCOVERIES
from rollout_core.analysis.behaviour.text_sample import TextSample, text_sample
from rollout_core.analysis.behaviour.wording_index import Phrase, WordingIndex, phrase_pattern
from rollout_core.analysis.wording import value_text
from rollout_core.catalog.catalog import Catalog
from rollout_core.index.workers import Progress
from rollout_core.stats.seeds import seed_difference
from rollout_core.text import count_of, shorten

_LEAST_RATIO = 1.1  # of a length or a count
_LEAST_STRENGTH = 0.2  # standard deviations, of anything but a share
_MOST_CREDITED = 5
_SECONDARY = 0.5  # the weight, in the ranking, of how groups fare, and of a lone word that is not new
_NEW_WORD = 0.02  # the most of A's episodes that may have it
_MOST_IN_DOUBT = 3
_BY_LENGTH = (
    "This may follow from length alone: it about keeps pace with the amount of text. Of such phrases, only "
    "the strongest and the surely rewarded are listed."
)
# A habit that tells nothing new once any of the others is listed, by the starts of their keys.
_SAID_BY = {
    "tool_calls:": ("tool:{}",),
    "ending:answered": ("ending:limit", "ending:cut", "ending:error"),
    "tokens_of_episodes": ("length_of_episodes",),
    "dead_groups": ("dead_all_fail", "dead_all_pass"),
}


class Ranking(NamedTuple):
    question: Question
    changes: list[HabitChange]
    cautions: list[str]  # what to know before believing them
    coverage: list[str]  # what was compared, and what could not be
    sampling: list[str]  # which of it rests on a sample
    has_tools: bool
    is_testable: bool  # if not, a caution says why
    hides_some: bool = False  # of single environments, which cautions name

    def warnings(self, *, named: bool) -> list[str]:
        """For where the changes stand without their notes."""
        return [f"{self.question.b.owner}: " * named + line for line in (*self.cautions, *self.sampling)]


class _Tested(NamedTuple):
    habit: Habit
    contrast: Contrast
    example: Example | None = None
    phrase: Phrase | None = None
    seeds: str = ""  # says so, where they are too unlike for it to hold for the method


def find_changes(
    catalog: Catalog,
    question: Question,
    progress: Progress = lambda done, total: None,
    *,
    other: Catalog | None = None,
    history: bool = True,
) -> Ranking:
    """`other` holds B, if not `catalog`. Without `history`, only the two sides' own dumps are read."""
    panel = Panel(catalog, question, other, progress, history=history)
    tried, changed = _changed_habits(panel)
    sample = text_sample(panel)
    phrases = list(_changed_wording(panel, sample, changed))
    candidates = [*changed, *phrases]
    judged = [_across_seeds(panel, item) for item in candidates]
    steady = [item for item in judged if item]
    unsteady = [item for item, kept in zip(candidates, judged, strict=True) if not kept]
    prompts = Prompts(panel, sample)
    rows = [_row(panel, sample, prompts, item, history=history) for item in steady]
    hidden = hidden_by_pooling(panel, sample, [item.habit.name for item in phrases])
    tools = tool_names(panel)
    limits = [f"Only the {MOST_TOOLS} most used tools are compared."] * (len(tools) > MOST_TOOLS)
    limits += [f"Only the {MOST_PHRASES} strongest phrases are listed."] * (len(phrases) == MOST_PHRASES)
    return Ranking(
        question,
        _without_echoes_of_length(ranked(rows)),
        [*cautions(panel, sample, prompts), *hidden, *_unsteady_words(unsteady)],
        [*coverage(panel, sample, tried), *limits],
        sampling(sample),
        bool(tools),
        panel.is_testable,
        bool(hidden),
    )


def annotation_rows(catalog: Catalog, question: Question) -> list[HabitChange | Habit]:
    """Every label and scan, changed or not. One with too few values on a side stays a bare habit."""
    panel = Panel(catalog, question, None, lambda done, total: None, history=True)
    return [
        _row(panel, None, None, _Tested(habit, contrast), history=True)
        if (contrast := _contrast(panel, habit))
        else habit
        for habit in annotations(panel)
    ]


def ranked(changes: Sequence[HabitChange]) -> list[HabitChange]:
    """What the prompts may have done comes later, and what the choice of a sample may have comes last."""

    def weakness(change: HabitChange) -> tuple[bool, bool, float]:
        strength = change.contrast.strength * (_SECONDARY if change.of_groups else 1)
        return not change.is_fair, bool(change.prompts), -round(strength, 9)

    return sorted(changes, key=weakness)


def _without_echoes_of_length(changes: Sequence[HabitChange]) -> list[HabitChange]:
    """Of the phrases that may only follow from length, the first few stay, and any that is surely paid."""

    def is_paid(change: HabitChange) -> bool:
        return any(payoff.score and payoff.score.size > 2 * payoff.score.margin for payoff in change.payoffs)

    in_doubt = [change for change in changes if any(_BY_LENGTH in remark for remark in change.remarks)]
    echoes = {id(change) for change in in_doubt[_MOST_IN_DOUBT:] if not is_paid(change)}
    return [change for change in changes if id(change) not in echoes]


def _contrast(panel: Panel, habit: Habit) -> Contrast | None:
    return contrast_of(
        habit.values, panel.side, panel.problem, share=habit.scale == "rate", weights=habit.weights
    )


def _changed_habits(panel: Panel) -> tuple[list[str], list[_Tested]]:
    """The keys of all that could be compared, and those that changed."""
    tried, varying, sizeable = [], 0, []
    for source in (habits(panel), annotations(panel)):
        for habit in source:
            if contrast := _contrast(panel, habit):
                tried.append(habit.key)
                varying += contrast.p_value < 1
                if _is_sizeable(habit, contrast):
                    sizeable.append(_Tested(habit, contrast))
    p_values = discovery_adjusted(
        np.array([item.contrast.p_value for item in sizeable]), varying, _MOST_CREDITED
    )
    changed = [
        item._replace(contrast=item.contrast._replace(p_value=p_value))
        for item, p_value in zip(sizeable, p_values.tolist(), strict=True)
        if p_value < FALSE_DISCOVERIES
    ]
    keys = {item.habit.key for item in changed}
    return tried, [item for item in changed if not _is_said_by(item.habit.key, keys)]


def _is_sizeable(habit: Habit, contrast: Contrast) -> bool:
    a, b = contrast.a, contrast.b
    if habit.in_percent:
        return bool(is_sizeable(np.array(a), np.array(b)))
    if habit.scale == "ratio":
        return max(a, b) >= _LEAST_RATIO * min(a, b) and a != b
    return contrast.strength >= _LEAST_STRENGTH and abs(b - a) > 1e-9 * abs(a)


def _is_said_by(key: str, keys: set[str]) -> bool:
    return any(
        other.format(key.removeprefix(start)) in keys
        for start, others in _SAID_BY.items()
        if key.startswith(start)
        for other in others
    )


def _changed_wording(panel: Panel, sample: TextSample, changed: Sequence[_Tested]) -> Iterator[_Tested]:
    sided = sample.positions[: sample.on_sides]
    side, problem = panel.side[sided], panel.problem[sided]
    if min(len(np.unique(problem[side == which])) for which in (A, B)) < 2:
        return
    index = WordingIndex(sample.texts)
    dropped_tools = [
        i.habit for i in changed if i.habit.key.startswith("tool:") and i.contrast.difference < 0
    ]
    for found in changed_phrases(index, side, problem, [habit.values[sided] == 1 for habit in dropped_tools]):
        places = index.find(found.phrase)
        values = np.full(len(panel), np.nan)
        values[sample.positions] = index.holders(places)
        companions = ", ".join(f"“{shorten(text, 80)}”" for text in found.companions)
        remarks = [_BY_LENGTH] * found.may_follow_length
        remarks += [f"Much the same episodes say {companions}."] * bool(companions)
        habit = Habit(
            "phrase",
            found.text,
            f"Episodes that say “{found.text}”",
            phrase_pattern(found.text),
            "rate",
            True,
            values,
            remark=" ".join(remarks),
        )
        contrast = found.contrast
        if found.may_follow_length or (found.is_one_word and contrast.a > _NEW_WORD):
            contrast = contrast._replace(strength=contrast.strength * _SECONDARY)
        richer = B if found.contrast.difference > 0 else A
        example = phrase_example(panel, sample, index, places, len(found.phrase.codes), richer)
        yield _Tested(habit, contrast, example, found.phrase)


def _across_seeds(panel: Panel, item: _Tested) -> _Tested | None:
    """A difference between methods must also stand out from those between their seeds.

    What happened within the same runs did happen, however unlike they are, and is listed with a remark.
    """
    habit, contrast, question = item.habit, item.contrast, panel.question
    if max(len(question.a.runs), len(question.b.runs)) == 1:
        return item
    means = []
    for which in (A, B):
        own = (panel.side == which) & ~np.isnan(habit.values)
        weight = np.ones(own.sum()) if habit.weights is None else habit.weights[own]
        totals, sizes = (np.bincount(panel.run[own], each) for each in (habit.values[own] * weight, weight))
        means.append(totals[sizes > 0] / sizes[sizes > 0])
    if max(map(len, means)) == 1:
        return item
    size, margin = contrast.difference, contrast.margin
    pooled = stats.Difference(
        stats.Estimate(size, None, size - margin, size + margin, 0), contrast.p_value, None
    )
    estimate, p_value, *_ = seed_difference(means[0], means[1], pooled, rate=False)
    if p_value is None or p_value >= stats.ALPHA or estimate.high is None:
        if not question.in_one_run:
            return None
        richer = means[B if size > 0 else A]
        low, high = (value_text(float(end), rate=habit.in_percent) for end in (richer.min(), richer.max()))
        seeds = f"The seeds range from {low} to {high}: the interval holds for them, and not for a new one."
        return item._replace(seeds=seeds)
    a, b = (float(each.mean()) for each in means)
    return item._replace(
        contrast=contrast._replace(a=a, b=b, margin=estimate.high - estimate.value, p_value=p_value)
    )


def _unsteady_words(unsteady: Sequence[_Tested]) -> list[str]:
    if not unsteady:
        return []
    strongest = max(unsteady, key=lambda item: item.contrast.strength)
    a, b = (value_text(value, rate=strongest.habit.in_percent) for value in strongest.contrast[:2])
    return [
        f"Not listed, because seeds differ as much: {count_of(len(unsteady), 'difference')} between these "
        f"runs. The strongest is: {strongest.habit.subject}, {a} against {b}. Look at single seeds."
    ]


def _row(
    panel: Panel, sample: TextSample | None, prompts: Prompts | None, item: _Tested, *, history: bool
) -> HabitChange:
    habit, contrast, example, phrase, seeds = item
    richer = B if contrast.difference >= 0 else A
    lines = histories(panel, habit.values, habit.weights, habit.scale)
    is_clear = abs(contrast.difference) > contrast.margin
    has_onset = history and is_clear and habit.is_fair
    begun = onset_of(panel, lines[-1], contrast.difference) if has_onset else None
    onset = begun.step if begun else None
    sampled = bool(phrase and sample and len(sample.positions) < sample.of_all)
    remarks = [habit.remark] * bool(habit.remark)
    if habit.kind in ("label", "scan"):
        remarks = [f"These values are {remark}." for remark in remarks] + known_on_sides(panel, habit.values)
    if habit.kind == "tool_error" and (message := commonest_failure(panel, habit.name, richer)):
        remarks.append(f"The commonest message is “{message}”.")
    if habit.key == "repetition" and habit.kind == "signal":
        remarks.append("Longer responses repeat more, even without loops.")
    if sample and not example:
        example = habit_example(panel, sample, habit, richer)
    return HabitChange(
        question=panel.question,
        kind=habit.kind,
        name=habit.name,
        subject=habit.subject,
        in_percent=habit.in_percent,
        is_flag=habit.scale == "rate" and habit.weights is None,
        of_groups=habit.of_groups,
        contrast=contrast,
        onset=onset,
        is_onset_rough=sampled or bool(begun and begun.is_rough),
        histories=lines,
        payoffs=[] if habit.of_groups or not panel.has_rivals else payoffs_of(panel, habit.values),
        is_fair=habit.is_fair,
        example=example,
        prompts=prompts.doubt(habit.values, onset, phrase) if prompts else "",
        remarks=remarks + [seeds] * bool(seeds),
        filter=habit.filter(),
    )
