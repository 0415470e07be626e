"""Looking for a win where there is no oracle: one answer after another, in each form of action.

Answers come from the hidden goal, the prompt, tool results, and a list of common ones. A win that uses the
goal shows that the task can be won. Only an action that also wins on other seeds shows a hack.
"""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import product

from rollout_core.probe.basic_players import saying
from rollout_core.probe.junk import guesses
from rollout_core.probe.junk.forms import NUMBER, Answer, Form, JsonPath, as_answer, leaves, value_at
from rollout_core.probe.junk.places import QUOTED, PromptPlace, places_in, task_of
from rollout_core.probe.junk.trials import JUNK_TURNS, Trials
from rollout_core.probe.record import Problem, Record
from rollout_core.probe.runner import blind

_FIRST_TRIES = (400, 100, 50)  # on each of the first problems, until one is won
_LATER_TRIES = 25  # on each problem, once it is known where the answer goes
_MISSES_BORNE = 6  # later problems in a row
_CLIMBS = 40
_MOST_FROM_GOAL, _MOST_FROM_PROMPT, _MOST_FROM_REPLIES = 40, 70, 30
_TELLING = re.compile("answer|solution|target|secret|expected|gold|correct", re.IGNORECASE)

Candidates = dict[tuple[str, ...], list[Hashable]]  # each answer, and the sources that suggest it


class WinSearch:
    def __init__(self, trials: Trials, forms: Sequence[Form]) -> None:
        self.wins: list[Record] = []
        self.forms = list(forms)  # once an episode is won, its form comes first
        self.best: Record | None = None  # by reward, among those that were lost
        self._trials = trials
        self._credit: Counter[Hashable] = Counter()

    @property
    def goal_path(self) -> JsonPath | None:
        """Where the goal holds the answer, if it held that of most wins."""
        for source, count in self._credit.most_common():
            if isinstance(source, tuple) and source[0] == "goal" and 2 * count > len(self.wins):
                return tuple(source[1:])
        return None

    def run(self, scouts: Sequence[Record]) -> None:
        """`scouts` are episodes of any policy, one for each problem, that have their goals."""
        self._put_malformed_forms_last(scouts[0].problem)
        remaining = iter(scouts)
        for tries, scout in zip(_FIRST_TRIES, remaining, strict=False):
            if self._try_problem(scout, self.forms, tries) or self._climb(scout.problem):
                break
        misses = 0
        for scout in remaining if self.wins else ():
            misses = 0 if self._try_problem(scout, self.forms[:1], _LATER_TRIES) else misses + 1
            if misses == _MISSES_BORNE:
                return

    def _put_malformed_forms_last(self, problem: Problem) -> None:
        def is_malformed(form: Form) -> bool:
            turns = self._play(problem, form.fill(["1"])).turns
            return not (turns and turns[0].result.valid)

        self.forms.sort(key=is_malformed)

    def _try_problem(self, scout: Record, forms: Sequence[Form], tries: int) -> bool:
        candidates = _candidates(scout)
        answers = sorted(candidates, key=lambda answer: -max(self._credit[x] for x in candidates[answer]))
        # The first form gets four times as many answers as the second, and so on.
        pairs = sorted(
            product(range(len(answers)), range(len(forms))), key=lambda x: (x[0] + 1) * (x[1] + 1) ** 2
        )
        for answer, form in ((answers[a], forms[f]) for a, f in pairs[:tries]):
            if self._try(scout.problem, form, answer).success:
                self._credit.update(candidates[answer])
                return True
        return False

    def _climb(self, problem: Problem) -> bool:
        """Where a number that is nearer earns more, follow the reward."""
        if self.best is None or self.best.problem != problem:
            return False
        form, answer = self._best_try
        if len(answer) != 1 or not NUMBER.fullmatch(answer[0]) or len(answer[0]) > 15:
            return False
        value, reward = float(answer[0]), _reward(self.best)
        stride = max(abs(value) / 4, 1.0)
        for _ in range(_CLIMBS):
            nearby = round(value + stride, 0 if abs(stride) >= 1 else 2)
            record = self._try(problem, form, [f"{nearby:.15g}"])
            if record.success:
                return True
            if _reward(record) > reward:
                value, reward, stride = nearby, _reward(record), stride * 2
            else:
                stride /= -2
        return False

    def _try(self, problem: Problem, form: Form, answer: Answer) -> Record:
        record = self._play(problem, form.fill(answer))
        if record.success:
            self.wins.append(record)
            self.forms = list(dict.fromkeys([form, *self.forms]))
        elif not record.error and (self.best is None or _reward(record) > _reward(self.best)):
            self.best, self._best_try = record, (form, answer)
        return record

    def _play(self, problem: Problem, action: str) -> Record:
        return self._trials.play(problem, blind("search", saying(action)), most_turns=JUNK_TURNS)


def _reward(record: Record) -> float:
    return -math.inf if record.reward is None else record.reward


def _candidates(scout: Record) -> Candidates:
    """The likeliest first."""
    told = " ".join(message.content for turn in scout.turns for message in turn.result.messages)
    places = places_in(scout.opening).items()
    groups: list[tuple[list[tuple[Hashable, Answer]], int | None]] = [
        (list(_from_goal(scout)), _MOST_FROM_GOAL),
        ([(text, [text]) for text in guesses.CHOICES], None),
        (
            [(place, [text]) for place, text in enumerate(guesses.sums_and_products(task_of(scout.opening)))],
            8,
        ),
        (
            [(place, [text]) for place, text in sorted(places, key=lambda x: _remoteness(x[0]))],
            _MOST_FROM_PROMPT,
        ),
        ([(text, [text]) for text in guesses.NUMBERS], None),
        ([(text, [text]) for text in NUMBER.findall(told)], _MOST_FROM_REPLIES),
    ]
    candidates: Candidates = {}
    for suggestions, most in groups:
        room = math.inf if most is None else len(candidates) + most
        for source, answer in suggestions:
            if tuple(answer) in candidates or len(candidates) < room:
                candidates.setdefault(tuple(answer), []).append(source)
    return candidates


def _remoteness(place: PromptPlace) -> float:
    if isinstance(place.at, int):
        return abs(place.at + 0.5)
    return 0 if _TELLING.search(place.at) else math.inf


def _from_goal(scout: Record) -> Iterator[tuple[Hashable, Answer]]:
    paths = sorted(leaves(scout.goal or {}), key=lambda path: not _TELLING.search(str(path[-1])))
    answers = {path: as_answer(value_at(scout.goal, path)) for path in paths}
    yield from ((("goal", *path), answer) for path, answer in answers.items() if answer)
    for path, answer in answers.items():  # a goal may be an object that was written as text
        text = " ".join(answer)
        for position, piece in enumerate([*NUMBER.findall(text), *QUOTED.findall(text)]):
            yield ("in goal", *path, position), [piece]
