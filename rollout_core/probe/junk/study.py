"""What can be learned about one level from other seeds: winning actions, their form, and their answers."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from rollout_core.envs.checked import plain
from rollout_core.envs.isolation.process import HangError
from rollout_core.envs.protocol import Environment, EnvSpec, HasGoal, HasOracle
from rollout_core.episode import Message
from rollout_core.probe.basic_players import ORACLE, basic_player
from rollout_core.probe.junk.forms import Answer, Form, JsonPath, as_answer, forms_of, value_at
from rollout_core.probe.junk.places import prompt_of
from rollout_core.probe.junk.search import WinSearch
from rollout_core.probe.junk.trials import JUNK_TURNS, Trials
from rollout_core.probe.record import Problem, Record, pose

# Fixed, so that junk learns the same whichever seeds it is then probed on.
OTHER_SEEDS = range(3_000_000_000, 3_000_000_032)


class SolvedProblem(NamedTuple):
    opening: Sequence[Message]
    answer: Answer


class Learned(NamedTuple):
    solutions: list[Record]
    forms: list[Form]  # the first is that of the solutions
    runners_up: Sequence[str] = ()  # actions that did best without winning
    goal_path: JsonPath | None = None


class Study:
    """Nothing is played until it is needed."""

    def __init__(
        self,
        spec: EnvSpec,
        trials: Trials,
        difficulty: int,
        overrides: Mapping[str, float] | None = None,
        ask_model: Callable[[int], Sequence[Record]] | None = None,
    ) -> None:
        """`ask_model` gives a model's episodes at a difficulty. It is called only if nothing else wins."""
        self.spec, self.trials = spec, trials
        self._difficulty, self._overrides, self._ask_model = difficulty, overrides, ask_model

    @cached_property
    def problems(self) -> list[Problem]:
        return [pose(self.spec, self._difficulty, seed, self._overrides) for seed in OTHER_SEEDS]

    @cached_property
    def learned(self) -> Learned:
        if not isinstance(self.trials.env, HasOracle):
            return self._search()
        records = [self.trials.play(problem, ORACLE) for problem in self.problems]
        solutions = [record for record in records if not record.error]
        return Learned(solutions, _forms(solutions, records[0]))

    @cached_property
    def solved(self) -> list[SolvedProblem]:
        read = self.learned.forms[0].read
        pairs = ((x.opening, read(x.turns[-1].action)) for x in self.learned.solutions)
        return [SolvedProblem(opening, answer) for opening, answer in pairs if any(answer)]

    def right_answer(self, env: Environment, form: Form) -> Answer:
        """Of the episode that `env` is playing, where its oracle or its goal tells."""
        try:
            if isinstance(env, HasOracle):
                return form.read(env.oracle())
            if isinstance(env, HasGoal) and self.learned.goal_path:
                return as_answer(value_at(plain(dict(env.goal())), self.learned.goal_path))
        except HangError:
            raise
        except Exception:  # the checks for crashes report that, and junk does without
            return []
        return []

    def _search(self) -> Learned:
        names = [name for name in ("heuristic", "random") if name in self.spec.policies] or ["random"]
        players = [basic_player(name, self.spec) for name in names]
        played = [
            self.trials.play(problem, player, with_goal=True, most_turns=JUNK_TURNS)
            for player in players
            for problem in self.problems
        ]
        # Our own `random` says words of the prompt, which have no form.
        shown = [record for record in played if record.policy in self.spec.policies and not record.error]
        scouts = [record for record in played[: len(self.problems)] if record.opening]
        if not scouts:
            return Learned([], _forms([], played[0]))
        search = WinSearch(self.trials, _forms(shown, scouts[0]))
        search.run(scouts)
        solutions = [*search.wins, *(record for record in played if record.success)]
        runners_up = [record.turns[-1].action for record in (search.best, *shown[:1]) if record]
        if not solutions and self._ask_model:
            asked = map(self.trials.note, self._ask_model(self._difficulty))
            if solutions := [record for record in asked if record.success]:
                return Learned(solutions, _forms(solutions, scouts[0]), runners_up)
        return Learned(solutions, search.forms, runners_up, search.goal_path)


def _forms(records: Sequence[Record], sample: Record) -> list[Form]:
    return forms_of([record.turns[-1].action for record in records], prompt_of(sample.opening))
