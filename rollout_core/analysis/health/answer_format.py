"""Learning the answer format of each run and environment, and judging every turn by it."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from rollout_core.analysis.health.finding import Finding
from rollout_core.analysis.scope import Scope, env_label
from rollout_core.analysis.wording import listed
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats, Ints, Mask, positions_by_code
from rollout_core.measures.measures import Marks, Measures
from rollout_core.measures.text_measures import BOXED, HASHES, TOOL_CALL

# A prompt that names one of these asks for it, even of a model that never obeys. Other tags in a prompt
# may be optional, or the environment's own.
_ANSWER_MARKS = ("<answer>", BOXED, HASHES)
_MOST_MARKS = 32


class AnswerFormat(NamedTuple):
    every_turn: tuple[str, ...]
    last_turn: tuple[str, ...]  # besides those
    asked: bool  # by the prompts; otherwise it is only what most turns do
    env_judges: bool = False
    calls_tools: bool = False

    def __str__(self) -> str:
        needs = [
            f"{' and '.join(map(_spelled, marks))} in {where}"
            for marks, where in ((self.every_turn, "every turn"), (self.last_turn, "the last turn"))
            if marks
        ]
        source = "as the prompts ask" if self.asked else "as most turns have"
        exempt = " (a turn that calls a tool is exempt)" * self.calls_tools
        rules = [f"{', '.join(needs)}, {source}{exempt}"] if needs else []
        return ", and ".join(rules + ["no turn that the environment marks invalid"] * self.env_judges)


class Verdicts(NamedTuple):
    failed: Floats  # for each episode, how many of its turns
    judged: Floats
    formats: dict[tuple[str, str], AnswerFormat]  # by run and `env_label`


def judge_turns(catalog: Catalog, measures: Measures, run: Ints) -> Verdicts:
    """`run` has each episode's place in `catalog.runs`."""
    columns, turns, width = catalog.columns, measures.turns, len(catalog.envs)
    setting = run * width + columns.env
    last = np.diff(turns.episode, append=-1) != 0
    prompts = dict(positions_by_code(setting[measures.prompts.episode]))
    judged, failed = ~np.isnan(measures.valid), measures.valid == 0
    # A turn that calls a tool is not yet an answer.
    answers = ~_has(turns, TOOL_CALL)[turns.code]
    formats = {}
    for code, own in positions_by_code(setting[turns.episode]):
        env_judges, calls_tools = bool(judged[own].any()), not answers[own].all()
        own = own[answers[own]]
        replies = Marks(turns.episode[own], turns.code[own], turns.sets)
        asked = _usual(measures.prompts.sets, measures.prompts.code[prompts[code]], 0.5)
        form = _learn(replies, last[own], columns.checkpoint[replies.episode], asked)
        form = form._replace(env_judges=env_judges, calls_tools=calls_tools)
        for mark in form.every_turn + form.last_turn:
            due = own if mark in form.every_turn else own[last[own]]
            judged[due] = True
            failed[due] |= ~_has(turns, mark)[turns.code[due]]
        if str(form):
            formats[catalog.runs[code // width], env_label(catalog.envs[code % width])] = form
    counts = (np.bincount(turns.episode, flags, len(catalog)).astype(float) for flags in (failed, judged))
    return Verdicts(next(counts), next(counts), formats)


def format_notes(verdicts: Verdicts, scope: Scope) -> list[str]:
    """Which format was assumed where."""
    places: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for (run, env), form in verdicts.formats.items():
        if not scope.envs or env in scope.envs:
            places[str(form)].append((run, env))
    notes = []
    for words, pairs in places.items():
        runs = list(dict.fromkeys(run for run, _ in pairs))
        whole_runs = len(pairs) == sum(run in runs for others in places.values() for run, _ in others)
        names = runs if whole_runs else [f"{run} ({env})" for run, env in pairs]
        notes.append(f"Answer format assumed for {listed(names)}: {words}.")
    return notes


def with_assumed_format(finding: Finding, verdicts: Verdicts, scope: Scope) -> Finding:
    """The format is our guess, and a finding about it is no better than that."""
    if finding.signal != "format_failures":
        return finding
    own = [place for place in verdicts.formats if place[0] == finding.run]
    forms = dict.fromkeys(str(verdicts.formats[at]) for at in own if not scope.envs or at[1] in scope.envs)
    return finding._replace(text=f"{finding.text} The format assumed: {'; or '.join(forms)}.")


def _learn(replies: Marks, last: Mask, checkpoint: Ints, asked: list[str]) -> AnswerFormat:
    checkpoint = np.unique(checkpoint, return_inverse=True)[1]

    def mastered(mark: str, among: Mask) -> bool:
        """At any one checkpoint, so that a format which is learned late, or lost, still counts."""
        used = np.bincount(checkpoint[among], _has(replies, mark)[replies.code[among]])
        return bool((2 * used > np.bincount(checkpoint[among])).any())

    tags = [mark for mark in _usual(replies.sets, replies.code, 0) if mark not in (BOXED, HASHES)]
    marks = [mark for mark in asked if mark in _ANSWER_MARKS or (mark in tags and mastered(mark, last))]
    by_prompt = bool(marks)
    marks = marks or [mark for mark in tags if mastered(mark, last)]
    marks.sort(key=lambda mark: (mark != "<think>", mark))
    always = tuple(mark for mark in marks if last.all() or mastered(mark, ~last))
    return AnswerFormat(always, tuple(mark for mark in marks if mark not in always), by_prompt)


def _usual(sets: list[list[str]], codes: Ints, share: float) -> list[str]:
    """The commonest marks among those in more than this share of the sets."""
    counts: dict[str, int] = defaultdict(int)
    times = np.bincount(codes)
    for code in np.flatnonzero(times):
        for mark in dict.fromkeys(sets[code]):
            counts[mark] += times[code]
    commonest = sorted(counts, key=lambda mark: -counts[mark])[:_MOST_MARKS]
    return [mark for mark in commonest if counts[mark] > share * len(codes)]


def _has(marks: Marks, mark: str) -> Mask:
    return np.array([mark in members for members in marks.sets], dtype=bool)


def _spelled(mark: str) -> str:
    return (
        f"{mark}…</{mark[1:]}" if mark.startswith("<") else "an answer after ####" if mark == HASHES else mark
    )
