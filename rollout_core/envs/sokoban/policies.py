"""Scripted Sokoban players. They see only the conversation."""

from collections.abc import Sequence
from random import Random

from rollout_core.envs.sokoban.actions import MOVES_PER_TURN, write_action
from rollout_core.envs.sokoban.board import MOVES, Board, find_grid, parse_grid
from rollout_core.episode import Message


def give_up(messages: Sequence[Message], rng: Random) -> str:
    return write_action("", [])


def wander(messages: Sequence[Message], rng: Random) -> str:
    return write_action("Any move will do.", rng.choices(MOVES, k=rng.randint(1, MOVES_PER_TURN)))


def push_greedily(messages: Sequence[Message], rng: Random) -> str:
    moves = greedy_moves(parse_grid(find_grid(messages[-1].content)))
    return write_action("I push a box toward its nearest target." if moves else "I see no good push.", moves)


def greedy_moves(board: Board) -> list[str]:
    """One turn of pushes that each bring a box nearer to a free target. It never looks further ahead."""
    moves: list[str] = []
    while len(moves) < MOVES_PER_TURN and (push := _best_push(board)):
        moves += push
        for move in push:
            board = board.after(move)
    return moves[:MOVES_PER_TURN]


def _best_push(board: Board) -> tuple[str, ...]:
    walks, free, vacant = board.walks(), board.floor - board.boxes, board.targets - board.boxes

    def gap(cell: int) -> int:
        return min(board.distance(cell, target) for target in vacant)

    pushes = [
        (*walks[box - offset], move)
        for box in sorted(board.boxes - board.targets)
        for move, offset in zip(MOVES, board.offsets, strict=True)
        if box - offset in walks and box + offset in free and gap(box + offset) < gap(box)
    ]
    return min(pushes, key=len, default=())
