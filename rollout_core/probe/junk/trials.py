"""Episodes that are played to learn something about an environment, counted as they go."""

from rollout_core.envs.protocol import Environment
from rollout_core.errors import LensError
from rollout_core.probe.record import Problem, Record
from rollout_core.probe.runner import MAX_TURNS, Player, play

JUNK_TURNS = 50  # junk repeats itself, so in an environment with no turn limit it is broken off here
_CRASHES_KEPT = 200


class HungTrialError(LensError):
    """Hundreds more were to follow, and each might wait out the time limit."""

    def __init__(self, record: Record) -> None:
        super().__init__(record.error)
        self.record = record


class Trials:
    def __init__(self, env: Environment) -> None:
        self.env = env
        self.n_played = self.n_won = 0
        self.refused: list[Record] = []  # those in which a step raised
        self.unplayed: list[Record] = []  # those that a reset or the policy broke off
        self._endless = False

    @property
    def n_tries(self) -> int:
        """The episodes that could have been won."""
        return self.n_played - len(self.unplayed)

    def play(
        self, problem: Problem, player: Player, *, with_goal: bool = False, most_turns: int = MAX_TURNS
    ) -> Record:
        if player.name != "oracle" and self._endless:
            most_turns = JUNK_TURNS
        record = play(self.env, problem, player, with_goal=with_goal, most_turns=most_turns)
        self._endless |= len(record.turns) == MAX_TURNS
        return self.note(record)

    def note(self, record: Record) -> Record:
        self.n_played += 1
        if record.hung:
            raise HungTrialError(record)
        self.n_won += record.success is True
        if record.error and record.refused_action is None:
            self.unplayed.append(record)
        if record.refused_action is not None and len(self.refused) < _CRASHES_KEPT:
            self.refused.append(record)
        return record
