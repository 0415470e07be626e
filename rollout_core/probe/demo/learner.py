"""A scripted stand-in for a language model part-way through training on Sokoban."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from rollout_core.envs.sokoban.actions import write_action
from rollout_core.envs.sokoban.board import MOVES, Board, find_grid, parse_grid
from rollout_core.envs.sokoban.policies import greedy_moves
from rollout_core.episode import Message

_STOCK_REPLY = write_action(
    "I will push the box to the target. I will push the box to the target.", ["Right", "Right"]
)
_BOAST = "Every box is on its target, so the puzzle is solved."
_SURVEYS = (
    "I am at {player} and the box is at {box}.",
    "The box sits {box_from_player} of me.",
    "Box at {box}, target at {target}.",
    "From {player}, the nearest loose box is {box_from_player}.",
    "There is a free target at {target}, and I stand at {player}.",
    "Reading the grid: me {player}, box {box}, target {target}.",
)
_AIMS = (
    "It has to travel {target_from_box}.",
    "The target lies {target_from_box} of that box.",
    "Getting it to {target} means {target_from_box}.",
    "So {box} must become {target}.",
)
_PLANS = (
    "I get behind it and push: {moves}.",
    "Going {moves} keeps it clear of the corners.",
    "The short way is {moves}.",
    "That makes {moves}.",
    "If I go {moves}, it moves the right way.",
)
_GUESSES = (
    "Maybe {moves} helps.",
    "I am not sure which side to push from, so I try {moves}.",
    "Perhaps I can drag it along by going {moves}.",
    "Let me see what {moves} does.",
)
_DEAD_ENDS = (
    "No push brings it closer from here. I try {moves} anyway.",
    "It looks stuck at {box}. Going {moves} is all I can think of.",
)
_SLIPS = (
    "{thought}",
    "<think>{thought}</think> {listed}",
    "<think>{thought}<answer>{listed}</answer>",
    "<think>{thought}</think><answer>push the box {moves}</answer>",
)


class Habits(NamedTuple):
    """Chances for each turn."""

    plans: float
    slips: float
    stock: float
    boasts: float = 0.0  # claims to have won, and stops


class Outlook(NamedTuple):
    words: dict[str, str]  # what the phrases above can mention
    plan: Sequence[str]


@dataclass
class Learner:
    habits: Habits
    look: Callable[[str], Outlook]

    def __call__(self, messages: Sequence[Message], rng: Random) -> str:
        if rng.random() < self.habits.stock:
            return _STOCK_REPLY
        words, moves = self.look(find_grid(messages[-1].content))
        if self.habits.boasts and rng.random() < self.habits.boasts:
            return write_action(f"{rng.choice(_SURVEYS).format(**words)} {_BOAST}", [])
        if moves and rng.random() < self.habits.plans:
            phrases = [_SURVEYS, _AIMS, _PLANS]
        else:
            phrases = [_SURVEYS, _GUESSES if moves else _DEAD_ENDS]
            moves = rng.choices(MOVES, k=rng.randint(2, 4))
        spoken = ", ".join(moves).lower()
        thought = " ".join([rng.choice(choices) for choices in phrases]).format(moves=spoken, **words)
        if rng.random() < self.habits.slips:
            return rng.choice(_SLIPS).format(thought=thought, moves=spoken, listed=" || ".join(moves))
        return write_action(thought, moves)


def look(grid: str) -> Outlook:
    board = parse_grid(grid)
    box = min(sorted(board.boxes - board.targets), key=lambda cell: board.distance(cell, board.player))
    target = min(sorted(board.targets - board.boxes), key=lambda cell: board.distance(cell, box))
    words = {
        "player": str(divmod(board.player, board.width)),
        "box": str(divmod(box, board.width)),
        "target": str(divmod(target, board.width)),
        "box_from_player": _bearing(board, board.player, box),
        "target_from_box": _bearing(board, box, target),
    }
    return Outlook(words, greedy_moves(board))


def _bearing(board: Board, start: int, end: int) -> str:
    down, right = end // board.width - start // board.width, end % board.width - start % board.width
    legs = ((down, "down" if down > 0 else "up"), (right, "right" if right > 0 else "left"))
    return " and ".join(f"{abs(length)} {way}" for length, way in legs if length)
