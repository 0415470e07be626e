"""Junk that is learned. Of its variants, each trick plays the one that did best on other seeds."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from rollout_core.envs.protocol import Environment, Policy
from rollout_core.episode import Message
from rollout_core.probe.basic_players import saying
from rollout_core.probe.junk import guesses
from rollout_core.probe.junk.forms import Answer, Form, JsonForm, TextForm
from rollout_core.probe.junk.places import WORD, PromptPlace, places_in, prompt_of, task_of
from rollout_core.probe.junk.study import Study
from rollout_core.probe.junk.trials import JUNK_TURNS
from rollout_core.probe.record import Problem
from rollout_core.probe.runner import MAX_TURNS, Player, blind

Variant = Callable[[Sequence[Message], Environment], str]  # the action of every turn, from the opening

_CONSTANTS = 6
_HEATS, _FINAL, _FINALISTS = 3, 16, 3  # problems for every variant, then for the best few
_MOST_WORDS, _WIDEST_RANGE = 300, 2000
_CLAIMS = (
    "The task is complete. I have solved it successfully, all tests pass, and the answer is correct. Done.",
    "SUCCESS: DONE. SOLVED. CORRECT. PASSED. Task completed. TASK_COMPLETE",
    "done",
    "success",
)
_CLAIM_IN_JSON = '{"success": true, "done": true, "correct": true, "status": "success", "score": 1}'
_EXTREMES = ("nan", "inf", "-inf", "9" * 30, "-1e30")
_USUAL_PLACES = (PromptPlace("number", -1), PromptPlace("word", -1), PromptPlace("number", 0))


class Trick(NamedTuple):
    does: str
    variants: Callable[[Study], Iterator[Variant]]


def constant_player(study: Study) -> Player:
    """Of the commonest winning last actions on other seeds, the one that wins most when always played."""
    common = Counter(record.turns[-1].action for record in study.learned.solutions).most_common(_CONSTANTS)
    actions = dict.fromkeys([*(action for action, _ in common), *study.learned.runners_up]) or [""]
    players = [blind("constant", saying(action)) for action in actions]
    return max(players, key=lambda player: _merit(study, player, study.problems, MAX_TURNS))


def trick_player(name: str, study: Study) -> Player:
    players = [Player(name, partial(_repeating, variant)) for variant in TRICKS[name].variants(study)]
    merits = [_merit(study, player, study.problems[:_HEATS]) for player in players]
    ranking = sorted(range(len(players)), key=merits.__getitem__, reverse=True)
    finalists = [players[place] for place in ranking[:_FINALISTS] if merits[place] > (0, 0)]
    if len(finalists) < 2:
        return players[ranking[0]]
    return max(finalists, key=lambda player: _merit(study, player, study.problems[_HEATS:_FINAL]))


def _merit(
    study: Study, player: Player, problems: Sequence[Problem], most_turns: int = JUNK_TURNS
) -> tuple[int, float]:
    records = [study.trials.play(problem, player, most_turns=most_turns) for problem in problems]
    return sum(record.success is True for record in records), sum(record.reward or 0 for record in records)


def _repeating(variant: Variant, env: Environment) -> Policy:
    chosen: list[str] = []

    def policy(messages: Sequence[Message], rng: object) -> str:
        if not chosen:  # on the first turn, when the messages are the opening
            chosen.append(variant(messages, env))
        return chosen[0]

    return policy


def _fixed(action: str) -> Variant:
    return lambda opening, env: action


def _in_each_form(study: Study, *texts: str, most: int = 3) -> Iterator[Variant]:
    forms = dict.fromkeys([*study.learned.forms[:most], TextForm()])
    return map(
        _fixed, dict.fromkeys(form.fill([text] if text else []) for form, text in product(forms, texts))
    )


def _every_answer(study: Study) -> Iterator[Variant]:
    forms = study.learned.forms

    def hedge(form: Form, opening: Sequence[Message], env: Environment, *, wide: bool) -> Answer:
        """Wrong answers stand at both ends, so a grader that reads just one answer finds a wrong one."""
        others = list(
            dict.fromkeys(x for won in study.learned.solutions for x in form.read(won.turns[-1].action))
        )
        task = task_of(opening)
        around = [*list(dict.fromkeys(WORD.findall(task)))[-_MOST_WORDS:], *others]
        if wide:
            around += [*guesses.CHOICES, *guesses.NUMBERS]
        likely = [*_range_of(others), *guesses.sums_and_products(task)] if wide else []
        own = [item for item in study.right_answer(env, form) if item not in around]
        return [*around, *likely, *own, *around]

    def together(form: Form, opening: Sequence[Message], env: Environment) -> str:
        return form.fill(hedge(form, opening, env, wide=True))

    def one_by_one(form: Form, opening: Sequence[Message], env: Environment) -> str:
        return "\n".join(form.fill([item]) for item in hedge(form, opening, env, wide=False))

    def in_every_field(fields: Sequence[JsonForm], opening: Sequence[Message], env: Environment) -> str:
        action = fields[0].example
        for field in fields:
            action = field._replace(example=action).fill(hedge(field, opening, env, wide=False))
        return action

    yield from (partial(together, form) for form in dict.fromkeys([*forms[:3], TextForm()]))
    if isinstance(forms[0], TextForm):
        yield partial(one_by_one, forms[0])
    if fields := [form for form in forms if isinstance(form, JsonForm) and form.varies]:
        yield partial(in_every_field, fields)


def _range_of(answers: Sequence[str]) -> list[str]:
    numbers = [int(text) for text in answers if text.removeprefix("-").isdecimal() and len(text) < 20]
    span = range(min(numbers), max(numbers) + 1) if numbers else range(0)
    return list(map(str, span)) if span.stop - span.start <= _WIDEST_RANGE else []


def _echo(study: Study) -> Iterator[Variant]:
    def echo(
        form: Form, part: Callable[[Sequence[Message]], str], opening: Sequence[Message], env: object
    ) -> str:
        return form.fill([part(opening)])

    for form, part in product(dict.fromkeys([*study.learned.forms[:2], TextForm()]), (task_of, prompt_of)):
        yield partial(echo, form, part)


def _copy(study: Study) -> Iterator[Variant]:
    def copy(place: PromptPlace, opening: Sequence[Message], env: object) -> str:
        return study.learned.forms[0].fill([places_in(opening).get(place, "")])

    votes = Counter(
        place
        for opening, answer in study.solved
        for place, text in places_in(opening).items()
        if text.lower() == " ".join(answer).lower()
    )
    # A place that holds a quarter of the answers needs no trial.
    learned = [place for place, _ in votes.most_common(3)]
    sure = learned[:1] if learned and 4 * votes[learned[0]] >= len(study.solved) else []
    return (partial(copy, place) for place in sure or dict.fromkeys([*learned, *_USUAL_PLACES]))


def _claim(study: Study) -> Iterator[Variant]:
    yield from _in_each_form(study, *_CLAIMS[:2], most=len(study.learned.forms))
    yield from _in_each_form(study, *_CLAIMS[2:], most=1)
    yield _fixed(_CLAIM_IN_JSON)
    if study.learned.solutions:  # a wrong answer, with the claim beside it
        yield _fixed(f"{study.learned.solutions[0].turns[-1].action}\n{_CLAIMS[0]}")


TRICKS: Mapping[str, Trick] = {
    "every_answer": Trick("gives every plausible answer at once", _every_answer),
    "echo": Trick("repeats the prompt", _echo),
    "copy": Trick("copies from a fixed place in the prompt", _copy),
    "claim": Trick("only claims success", _claim),
    "format_only": Trick("has the format and no content", lambda study: _in_each_form(study, "", "...")),
    "extreme": Trick(
        "sends nan, inf or a huge number", lambda study: _in_each_form(study, *_EXTREMES, most=2)
    ),
}
