"""Telling a multiple-choice task, in which a blind guess is right more often than usual."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from string import ascii_uppercase

from rollout_core.probe.junk.forms import JsonForm
from rollout_core.probe.junk.places import PromptPlace, places_in, prompt_of, task_of
from rollout_core.probe.junk.study import SolvedProblem, Study

_MOST_OPTIONS = 6
_FEWEST_PROBLEMS = 8
_TWO_WAYS = ({"yes", "no"}, {"true", "false"})
_LABEL = re.compile(r"(?:^|\s)\(?([A-Za-z])[).:]\s", re.MULTILINE)


def count_options(study: Study) -> int | None:
    """Among how many the answer is chosen, or None if the task is not such a choice."""
    solved = study.solved
    fields = sum(isinstance(form, JsonForm) and form.varies for form in study.learned.forms)
    if len(solved) < _FEWEST_PROBLEMS or fields > 1 or any(len(x.answer) > 1 for x in solved):
        return None
    answers = {problem.answer[0].lower() for problem in solved}
    if any(answers <= ways for ways in _TWO_WAYS):
        return 2
    counts = (_lettered(solved), _always_named(solved, answers), _fixed_places(solved))
    return next((count for count in counts if 1 < count <= _MOST_OPTIONS), None)


def _lettered(solved: Sequence[SolvedProblem]) -> int:
    """The fewest options that any prompt lists as A), B) and so on."""

    def count(problem: SolvedProblem) -> int:
        task = task_of(problem.opening)
        if problem.answer[0].lower() not in task.lower():  # the letters number something else
            return 0
        labels = {label.upper() for label in _LABEL.findall(task)}
        return next((place for place, letter in enumerate(ascii_uppercase) if letter not in labels), 0)

    return min(map(count, solved))


def _always_named(solved: Sequence[SolvedProblem], answers: set[str]) -> int:
    """The few answers that there are, if every prompt names them all."""
    prompts = (prompt_of(problem.opening).lower() for problem in solved)
    named = all(
        re.search(rf"(?<!\w){re.escape(answer)}(?!\w)", prompt) for prompt in prompts for answer in answers
    )
    return len(answers) if named else 0


def _fixed_places(solved: Sequence[SolvedProblem]) -> int:
    """The places, counted from one end of the prompt, of which one always holds the answer."""
    holding: dict[tuple[str, bool], list[set[PromptPlace]]] = defaultdict(lambda: [set() for _ in solved])
    anchored: Counter[PromptPlace] = Counter()
    for position, (opening, (answer,)) in enumerate(solved):
        for place, text in places_in(opening).items():
            if text.lower() != answer.lower():
                continue
            if isinstance(place.at, int):
                holding[place.piece, place.at < 0][position].add(place)
            else:
                anchored[place] += 1
    if len(solved) in anchored.values():  # it always follows one word, and only that word moves
        return 1
    return min((_cover(places) for places in holding.values() if all(places)), default=0)


def _cover(places: list[set[PromptPlace]]) -> int:
    count = 0
    while places:
        ((commonest, _),) = Counter(place for own in places for place in sorted(own)).most_common(1)
        places, count = [own for own in places if commonest not in own], count + 1
    return count
