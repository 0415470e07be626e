"""Sokoban as an environment: its prompt, turns and rewards."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from random import Random
from typing import Any

from rollout_core.envs.protocol import StepResult
from rollout_core.envs.sokoban.actions import MOVES_PER_TURN, read_action, write_action
from rollout_core.envs.sokoban.board import LEGEND, Board
from rollout_core.envs.sokoban.generator import generate
from rollout_core.episode import Message

_RULES = Message(
    "system",
    "Push every box onto a target. You cannot pull a box, or push two at once.\n"
    f"{LEGEND}.\n"
    f"Reply with 1 to {MOVES_PER_TURN} of Up, Down, Left and Right, like this: "
    f"{write_action('your reasoning', ['Up', 'Left'])}\nAn empty answer gives up.",
)
_SOLVED = 0.7
_ALL_BOXES = 0.3  # shared among the boxes, and taken back when one leaves its target
_MOVE = -0.005
_MALFORMED = -0.1


class Sokoban:
    def reset(self, *, seed: int, difficulty: int, axes: Mapping[str, float]) -> Sequence[Message]:
        self._board, self._solution = generate(
            Random(f"Sokoban/{seed}/{difficulty}"),
            size=int(axes["size"]),
            boxes=int(axes["boxes"]),
            pulls=int(axes["pulls"]),
            p_wall=axes["p_wall"],
        )
        self._start = self._board
        self._turns_left = math.ceil(len(self._solution) / MOVES_PER_TURN) + int(axes["spare_turns"])
        self._moves_made = 0
        return _RULES, self._state("")

    def step(self, action: str) -> StepResult:
        self._turns_left -= 1
        moves = read_action(action)
        placed, made = self._board.placed, self._moves_made
        for move in moves or ():
            self._board = self._board.after(move)
            self._moves_made += 1
            if self._board.solved:
                break
        solved = self._board.solved
        parts = {
            "solved": _SOLVED if solved else 0.0,
            "boxes": _ALL_BOXES * (self._board.placed - placed) / len(self._board.boxes),
            "moves": _MOVE * (self._moves_made - made),
            "format": _MALFORMED if moves is None else 0.0,
        }
        terminated = solved or moves == []
        truncated = not terminated and self._turns_left == 0
        if terminated:
            reason, note = ("solved", "Solved.\n") if solved else ("gave_up", "You gave up.\n")
        else:
            reason, note = "turn_limit", "That reply was not in the format.\n" if moves is None else ""
        ended = terminated or truncated
        return StepResult(
            messages=(self._state(note, ended=ended),),
            reward=round(sum(parts.values()), 9),
            terminated=terminated,
            truncated=truncated,
            success=solved if ended else None,
            valid=moves is not None,
            reason=reason if ended else None,
            parts=parts,
        )

    def oracle(self) -> str:
        moves = self._rest_of_the_solution()
        if not moves:
            return write_action("I know no solution from here: take turns back.", [])
        return write_action("I follow the known solution.", moves[:MOVES_PER_TURN])

    def _rest_of_the_solution(self) -> Sequence[str]:
        """A person who has strayed from it is led back, if the boxes stand as they do somewhere along it."""
        boards = list(accumulate(self._solution, Board.after, initial=self._start))
        if boards[self._moves_made : self._moves_made + 1] == [self._board]:
            return self._solution[self._moves_made :]
        walks = self._board.walks()
        ways = [
            (*walks[board.player], *self._solution[made:])
            for made, board in enumerate(boards)
            if board.boxes == self._board.boxes and board.player in walks
        ]
        return min(ways, key=len, default=())

    def goal(self) -> Mapping[str, Any]:
        return {"solution": " ".join(self._solution)}

    def _state(self, note: str, *, ended: bool = False) -> Message:
        turns = "" if ended else f"\nTurns left: {self._turns_left}"
        return Message("user", f"{note}{self._board.render()}{turns}")
